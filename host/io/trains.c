#include "host/io/trains.h"

#include "host/io/odin.h"
#include "host/io/output.h"
#include "host/io/record.h"

static RecordHeader header_of(const Buffer *records, const TrainMember *crossing) {
  RecordHeader header;
  memcpy(&header, records->data + crossing->record, sizeof header);
  return header;
}

/* The length of the whole train that starts here, or 0. As many follow the centre as precede it. */
static size_t train_length(const TrainMember *crossings, size_t available) {
  size_t length = 0;
  for (size_t c = 0; c < available && c < MAX_TRAIN_LENGTH; c++) {
    if (crossings[c].first != (c == 0) || crossings[c].position != crossings[0].position + c ||
        (crossings[c].central && length))
      return 0;
    if (crossings[c].central) length = 2 * c + 1;
    if (c + 1 == length) return length;
  }
  return 0;
}

static bool is_worth_joining(const Buffer *records, const TrainMember *train, size_t length) {
  bool kept = false;
  size_t size = BANK_HEADER_SIZE;
  for (size_t c = 0; c < length; c++) {
    kept |= train[c].kept;
    size += header_of(records, &train[c]).size[0] + sizeof(TrainEntry);
  }
  return kept && size <= MAX_EVENT_SIZE;
}

/* The header is the central event's, with the routing bits of all, so that none loses its route. */
static void append_train(const Buffer *records, const TrainMember *train, size_t length,
                         Buffer *out) {
  RecordHeader header = header_of(records, &train[length / 2]);
  TrainEntry entries[MAX_TRAIN_LENGTH];
  uint32_t offset = 0;
  for (size_t c = 0; c < length; c++) {
    const RecordHeader own = header_of(records, &train[c]);
    entries[c] = (TrainEntry){(int32_t)c - (int32_t)(length / 2), offset, own.size[0] - sizeof own};
    offset += entries[c].size;
    for (int word = 0; word < ROUTING_WORDS; word++)
      header.trigger_mask[word] |= own.trigger_mask[word];
  }
  const size_t record = out->size;
  buffer_append(out, &header, sizeof header);
  bank_append(out, &(Bank){.payload = (const uint8_t *)entries,
                           .size = (uint16_t)(length * sizeof *entries),
                           .type = BANK_TAE_HEADER});
  for (size_t c = 0; c < length; c++)
    buffer_append(out, records->data + train[c].record + sizeof header, entries[c].size);
  record_finish(out, record);
}

void records_join_trains(const Buffer *records, const TrainMember *crossings, size_t n_crossings,
                         Buffer *out) {
  size_t copied = 0;
  for (size_t c = 0; c < n_crossings; c++) {
    const size_t length = train_length(crossings + c, n_crossings - c);
    const bool joined = is_worth_joining(records, crossings + c, length);
    if (!joined && crossings[c].kept) continue;
    buffer_append(out, records->data + copied, crossings[c].record - copied);
    if (joined) {
      append_train(records, crossings + c, length, out);
      c += length - 1;
    }
    copied = crossings[c].record + header_of(records, &crossings[c]).size[0];
  }
  buffer_append(out, records->data + copied, records->size - copied);
}
