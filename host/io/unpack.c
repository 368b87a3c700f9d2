/* Turns the records of a batch into events. */
#include "host/io/batch_layout.h"
#include "host/io/compression.h"
#include "host/io/odin.h"
#include "host/io/record.h"
#include "host/io/trains.h"

/* LHCb's software can leave its copy of the record header in a first bank of this version. */
enum { DAQ_HEADER_COPY_VERSION = 16 };

static Record record_of(const Batch *batch, const Event *stored) {
  Record record = {0};
  Error ignored; /* the reader has accepted this header */
  record_parse(batch->bytes + stored->offset, &record, &ignored);
  return record;
}

/* Makes an event of each crossing of a time-alignment train that is stored as one record. */
static bool add_train(Batch *batch, Event train, const Bank *header, Error *error) {
  const size_t size_before = batch->events.size, length = header->size / sizeof(TrainEntry);
  if (length > MAX_TRAIN_LENGTH)
    return FAIL(error, "a train of %zu crossings is above the limit of %d", length,
                MAX_TRAIN_LENGTH);
  size_t used = 0, read = 0;
  for (TrainEntry entry; read + sizeof entry <= header->size; read += sizeof entry) {
    memcpy(&entry, header->payload + read, sizeof entry);
    if (entry.offset != used) break;
    const Event event = {.offset = train.offset + used, .size = entry.size, .origin = train.origin};
    buffer_append(&batch->events, &event, sizeof event);
    used += entry.size;
  }
  if (read > 0 && read == header->size && used == train.size) return true;
  batch->events.size = size_before;
  return FAIL(error, "the crossings that the TAEHeader bank lists do not fill the record");
}

static bool add_events(Batch *batch, const uint8_t *bytes, Event body, Error *error) {
  size_t first_size = 0;
  for (Bank first; bank_next(bytes + body.offset, body.size, &first_size, &first); first_size = 0) {
    const bool is_copy = first.type == BANK_DAQ && first.version == DAQ_HEADER_COPY_VERSION;
    if (!is_copy && first.type != BANK_TAE_HEADER) break;
    body.offset += first_size;
    body.size -= first_size;
    if (!is_copy) return add_train(batch, body, &first, error);
  }
  buffer_append(&batch->events, &body, sizeof body);
  return true;
}

/* Kernels need one base address, so if any record is compressed then all move to `expanded`. */
static bool add_record(Batch *batch, const Event *stored, bool expand, Error *error) {
  const Record record = record_of(batch, stored);
  Event body = {.offset = stored->offset + record.header_size,
                .size = record.size - record.header_size,
                .origin = stored->origin};
  if (!expand) return add_events(batch, batch->bytes, body, error);
  const uint8_t *bytes = batch->bytes + body.offset;
  body.offset = batch->expanded.size;
  if (!record.compressed)
    buffer_append(&batch->expanded, bytes, body.size);
  else if (!decompress(bytes, body.size, MAX_EVENT_SIZE, &batch->expanded, error))
    return false;
  body.size = batch->expanded.size - body.offset;
  return add_events(batch, batch->expanded.data, body, error);
}

void batch_verify_checksums(Batch *batch) {
  const size_t count = batch_size(batch);
  Event *stored = batch_events(batch);
  ChecksumJob *jobs = buffer_resize(&batch->scratch, count * sizeof *jobs);
  size_t n_jobs = 0, kept = 0;
  for (size_t i = 0; i < count; i++)
    if (record_of(batch, &stored[i]).checksum)
      jobs[n_jobs++] = record_checksum_job(batch->bytes + stored[i].offset, stored[i].size);
  checksums_of(jobs, n_jobs);
  for (size_t i = 0; i < count; i++) {
    const Record record = record_of(batch, &stored[i]);
    Error error;
    if (!record.checksum || record_check_checksum(&record, jobs++->result, &error))
      stored[kept++] = stored[i];
    else
      batch_add_damage(batch, stored[i].origin, error.message);
  }
  batch->events.size = kept * sizeof *stored;
}

static void unpack_records(Batch *batch) {
  batch_verify_checksums(batch);
  const size_t count = batch_size(batch);
  Event *stored = buffer_resize(&batch->scratch, count * sizeof *stored);
  bool expand = false;
  for (size_t i = 0; i < count; i++) {
    stored[i] = batch_events(batch)[i];
    expand |= record_of(batch, &stored[i]).compressed;
  }
  batch->events.size = 0;
  buffer_reserve(&batch->expanded, 0);
  for (size_t i = 0; i < count; i++) {
    Error error;
    if (!add_record(batch, &stored[i], expand, &error))
      batch_add_damage(batch, stored[i].origin, error.message);
  }
  if (expand) batch->bytes = batch->expanded.data;
}

void batch_unpack(Batch *batch) {
  if (batch->unpacked) return;
  batch->unpacked = true;
  if (batch->packet)
    measure_fragments(batch);
  else
    unpack_records(batch);
}
