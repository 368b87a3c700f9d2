/* MDF records. A mutation seldom leaves a checksum or compressed data sound, so the spare byte of
 * the first header can ask for them to be added: the events must then stay the same. */
#include "host/io/output.h"
#include "host/io/record.h"
#include "host/io/trains.h"
#include "test/fuzz/raw.h"

#include <stdlib.h>

enum { ADD_CHECKSUMS = 8, CODEC_BITS = 7, TRAIN_LENGTH = 3 };
static const char *const CODECS[CODEC_BITS + 1] = {NULL, "zlib", "lz4", "zstd", "lzma"};

/* Whether these are whole records as Rossi's writers take them. */
static bool is_plain(const uint8_t *bytes, size_t size) {
  RecordHeader header;
  size_t at = 0;
  for (; at + sizeof header <= size; at += header.size[0]) {
    memcpy(&header, bytes + at, sizeof header);
    if (!record_starts_here(bytes + at) || header.layout != LAYOUT_VERSION_3 ||
        header.compression || header.checksum)
      return false;
  }
  return at == size && size > 0;
}

static Buffer dressed(const Buffer *plain, unsigned wishes) {
  Buffer out = {0};
  Error error;
  const char *codec = CODECS[wishes & CODEC_BITS];
  if (codec)
    records_compress(plain, codec_find(codec, &error), &out);
  else
    buffer_append(&out, plain->data, plain->size);
  if (wishes & ADD_CHECKSUMS) records_add_checksums(&out);
  return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const Contents contents = read_and_check(data, size);
  const unsigned wishes = is_plain(data, size) ? data[offsetof(RecordHeader, spare)] : 0;
  if (wishes == 0 || wishes > (ADD_CHECKSUMS | CODEC_BITS)) return 0;
  Buffer records = dressed(&(Buffer){(uint8_t *)data, size, size, NULL}, wishes);
  uint8_t *exact = fuzz_copy(records.data, records.size);
  const Contents again = contents_of(exact, records.size);
  REQUIRE(memcmp(&again, &contents, sizeof contents) == 0);
  free(exact);
  buffer_free(&records);
  return 0;
}

static void add_dressed_seeds(Seeds *seeds, unsigned n_events, unsigned wishes) {
  Buffer plain = {0};
  for (unsigned i = 0; i < n_events; i++)
    add_event(&plain, (Odin){.run = 1 + i / 5, .event_number = i});
  if (wishes & CODEC_BITS) { /* something that every codec can shrink */
    static const uint8_t zeros[160];
    bank_append(&plain, &(Bank){.payload = zeros, .size = sizeof zeros, .type = BANK_UT});
    record_finish(&plain, 0);
  }
  Buffer records = dressed(&plain, wishes);
  seeds_add(seeds, records.data, records.size);
  plain.data[offsetof(RecordHeader, spare)] = wishes;
  seeds_add(seeds, plain.data, plain.size);
  buffer_free(&records);
  buffer_free(&plain);
}

static void add_train_seeds(Seeds *seeds) {
  Buffer records = {0}, joined = {0};
  TrainMember members[TRAIN_LENGTH];
  for (unsigned i = 0; i < TRAIN_LENGTH; i++) {
    members[i] = (TrainMember){records.size, i, i == 0, i == 1, true};
    add_event(&records, train_crossing(i));
  }
  records_join_trains(&records, members, TRAIN_LENGTH, &joined);
  seeds_add(seeds, records.data, records.size);
  seeds_add(seeds, joined.data, joined.size);

  /* Packets among records, with a train that goes on from one to the next. */
  joined.size = records.size = 0;
  add_event(&records, train_crossing(1));
  add_prototype_packet(&joined, 1);
  add_packet(&joined, &records);
  add_event(&joined, train_crossing(2));
  seeds_add(seeds, joined.data, joined.size);
  buffer_free(&joined);
  buffer_free(&records);
}

void fuzz_make_seeds(Seeds *seeds) {
  add_dressed_seeds(seeds, 2, 0);
  add_dressed_seeds(seeds, 6, ADD_CHECKSUMS);
  for (unsigned codec = 1; CODECS[codec]; codec++) add_dressed_seeds(seeds, 1, codec);
  add_train_seeds(seeds);
  seeds_add(seeds, "root\0\0\0", 8);
}
