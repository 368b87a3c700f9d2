/* Multi-event packets. Besides being read, the events are packed again as `rossi feed` does it, and
 * must come back the same. */
#include "host/io/output.h"
#include "host/io/reader.h"
#include "host/io/repack.h"
#include "test/fuzz/raw.h"

static void check_packing(const uint8_t *data, size_t size, Contents contents) {
  Reader *reader = reader_open_memory(data, size, "input");
  Batch *batch = batch_create();
  Repacked packet = {0};
  Buffer packets = {0};
  Error error;
  while (reader_next(reader, batch, 3)) {
    REQUIRE(repack_as_packet(&packet, batch, &error));
    buffer_append(&packets, packet.bytes, packet.size);
  }
  if (packets.size) {
    const Contents again = contents_of(packets.data, packets.size);
    REQUIRE(again.n_faults == 0 && again.n_events == contents.n_events);
    REQUIRE(again.hash == contents.hash);
  }
  REQUIRE(packets.size || contents.n_events == 0);
  buffer_free(&packets);
  repacked_free(&packet);
  batch_destroy(batch);
  reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  check_packing(data, size, read_and_check(data, size));
  return 0;
}

static void add_prototype_seeds(Seeds *seeds) {
  Buffer plain = {0}, compressed = {0};
  Error error;
  add_prototype_packet(&plain, 3);
  seeds_add(seeds, plain.data, plain.size);
  records_compress(&plain, codec_find("zlib", &error), &compressed);
  seeds_add(seeds, compressed.data, compressed.size);
  records_add_checksums(&plain);
  for (unsigned i = 0; i < 4; i++) add_event(&plain, (Odin){.run = 1});
  seeds_add(seeds, plain.data, plain.size);
  buffer_free(&compressed);
  buffer_free(&plain);
}

/* Events that a packet could lose: one without banks, and one numbered like the end of a run. */
static void add_awkward_seeds(Seeds *seeds) {
  Buffer record = {0};
  record_finish(&record, record_begin(&record, &(Odin){0}, NULL));
  seeds_add(seeds, record.data, record.size);
  record.size = 0;
  add_event(&record, (Odin){.event_number = UINT64_MAX});
  seeds_add(seeds, record.data, record.size);
  buffer_free(&record);
}

/* Two packets, with a train across them. */
void fuzz_make_seeds(Seeds *seeds) {
  Buffer records = {0}, packets = {0};
  add_event(&records, (Odin){.run = 1, .event_number = 9});
  add_event(&records, train_crossing(0));
  add_packet(&packets, &records);
  seeds_add(seeds, packets.data, packets.size);
  records.size = 0;
  add_event(&records, train_crossing(1));
  add_event(&records, train_crossing(2));
  add_event(&records, (Odin){.run = 1, .event_number = 3});
  add_packet(&packets, &records);
  seeds_add(seeds, packets.data, packets.size);
  add_prototype_seeds(seeds);
  add_awkward_seeds(seeds);
  buffer_free(&packets);
  buffer_free(&records);
}
