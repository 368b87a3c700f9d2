#include "main/bench/preload.h"

#include "host/io/reader.h"
#include "host/io/repack.h"

#include <stdlib.h>

size_t preloaded_batches(const Preloaded *preloaded) {
  return preloaded->batches.size / sizeof(Batch *);
}

static Batch *batch_at(const Preloaded *preloaded, size_t i) {
  return ((Batch **)preloaded->batches.data)[i];
}

static SourceState next_batch(Source *source, Job *job) {
  Preloaded *preloaded = (Preloaded *)source;
  if (preloaded->next == preloaded->end) return SOURCE_ENDED;
  job->batch = batch_at(preloaded, preloaded->next++ % preloaded_batches(preloaded));
  job->profile = preloaded->profile;
  job->tracer = preloaded->tracer;
  return SOURCE_FILLED;
}

void preloaded_rewind(Preloaded *preloaded, uint64_t passes) {
  preloaded->next = 0;
  preloaded->end = passes * preloaded_batches(preloaded);
}

static bool count_bytes(const Bank *bank, void *bytes) {
  *(uint64_t *)bytes += BANK_HEADER_SIZE + (bank->size + 3u) / 4 * 4;
  return true;
}

/* Adds a copy of an event, in a new batch if the last is full. */
static void add_event(Preloaded *preloaded, const Batch *from, uint32_t event, uint32_t full) {
  Batch *last =
      preloaded_batches(preloaded) ? batch_at(preloaded, preloaded_batches(preloaded) - 1) : NULL;
  if (!last || batch_size(last) == full) {
    last = batch_create();
    buffer_append(&preloaded->batches, &last, sizeof(Batch *));
  }
  batch_copy_event(last, from, event);
  batch_visit_banks(from, event, count_bytes, &preloaded->bytes);
}

/* Returns the number of events added. */
static uint64_t read_sound_events(Preloaded *preloaded, Reader *reader, uint64_t most,
                                  uint32_t full) {
  Batch *batch = batch_create();
  BankIndex index = {0};
  uint64_t count = 0;
  while (count < most && reader_next(reader, batch, most - count < full ? most - count : full)) {
    batch_unpack(batch);
    batch_index(batch, 0, batch_size(batch), 0, &index);
    for (uint32_t e = 0; e < index.n_events && count < most; e++, count++)
      add_event(preloaded, batch, index.position[e], full);
    for (uint32_t i = 0; i < batch_damage_count(batch); i++, preloaded->damage++)
      complain("%s", batch_damage(batch, i));
  }
  bank_index_free(&index);
  batch_destroy(batch);
  return count;
}

bool preloaded_open(Preloaded *preloaded, Texts paths, uint64_t n_events, uint32_t batch_size,
                    Error *error) {
  *preloaded = (Preloaded){.source = {.next = next_batch}};
  Reader *reader = reader_open(paths.items, paths.count, error);
  if (!reader) return false;
  const uint64_t distinct =
      read_sound_events(preloaded, reader, n_events ? n_events : UINT64_MAX, batch_size);
  preloaded->from_packets = reader_counts(reader).packets > 0;
  reader_close(reader);
  if (!distinct) return FAIL(error, "the input has no sound event to benchmark");

  Batch *original = batch_create(); /* an event cannot be copied into the batch that holds it */
  for (uint64_t e = distinct; e < n_events; e++) {
    const uint64_t source = e % distinct;
    batch_clear(original);
    batch_copy_event(original, batch_at(preloaded, source / batch_size), source % batch_size);
    add_event(preloaded, original, 0, batch_size);
  }
  batch_destroy(original);
  return true;
}

/* A batch stays as it is if one packet cannot hold it, or would not come back as one batch. */
static void pack_batch(Batch *batch, Repacked *packet) {
  if (!repack_as_packet(packet, batch, &(Error){0})) return;
  Reader *reader = reader_open_memory(packet->bytes, packet->size, "the preloaded events");
  Batch *packed = batch_create();
  reader_next(reader, packed, batch_size(batch));
  batch_unpack(packed);
  batch_set_lender(packed, buffer_pinnable(&packet->storage));
  if (batch_size(packed) == batch_size(batch)) batch_swap(batch, packed);
  batch_destroy(packed);
  reader_close(reader);
}

void preloaded_restore_packets(Preloaded *preloaded) {
  if (!preloaded->from_packets) return;
  preloaded->packets = allocate(preloaded_batches(preloaded), sizeof(Repacked));
  for (size_t i = 0; i < preloaded_batches(preloaded); i++)
    pack_batch(batch_at(preloaded, i), &preloaded->packets[i]);
}

void preloaded_close(Preloaded *preloaded) {
  for (size_t i = 0; i < preloaded_batches(preloaded); i++) batch_destroy(batch_at(preloaded, i));
  for (size_t i = 0; preloaded->packets && i < preloaded_batches(preloaded); i++)
    repacked_free(&preloaded->packets[i]);
  free(preloaded->packets);
  buffer_free(&preloaded->batches);
}
