/* A batch ends early at each of its limits, and the next has the rest. */
#include "test/unit/io/events.h"

#include "host/io/packet.h"
#include "host/io/record.h"

/* Frees the file. The batches are not unpacked. */
static void expect_two_batches(Buffer *file, uint32_t (*count)(const Batch *), uint32_t first,
                               uint32_t second) {
  Reader *reader = reader_open_memory(file->data, file->size, "memory");
  Batch *batch = batch_create();
  assert_true(reader_next(reader, batch, UINT32_MAX));
  assert_int_equal(count(batch), first);
  assert_true(reader_next(reader, batch, UINT32_MAX));
  assert_int_equal(count(batch), second);
  assert_false(reader_next(reader, batch, UINT32_MAX));
  batch_destroy(batch);
  reader_close(reader);
  buffer_free(file);
}

static void a_batch_ends_at_a_gibibyte_once_decompressed(UNUSED void **state) {
  static const char claims_8_mib[] = "ZL\x08\0\0\0\0\0\x80";
  Buffer file = {0};
  for (int i = 0; i < 130; i++) {
    const size_t record = record_begin(&file, &(Odin){.run = 1}, NULL);
    file.data[record + offsetof(RecordHeader, compression)] = COMPRESSION_LEVEL;
    buffer_append(&file, claims_8_mib, sizeof claims_8_mib - 1);
    record_finish(&file, record);
  }
  expect_two_batches(&file, batch_size, 128, 2);
}

static void a_batch_ends_at_its_limit_of_fragments(UNUSED void **state) {
  enum { N_BLOCKS = 1 << 10, N_EVENTS = 1 << 15 };
  BlockPlan plans[N_BLOCKS] = {{0}}, *blocks[N_BLOCKS];
  for (int b = 0; b < N_BLOCKS; b++) blocks[b] = &plans[b];
  Buffer file = {0};
  assert_true(packet_begin(&file, blocks, N_BLOCKS, N_EVENTS + 2, 0, &(Error){0}));
  expect_two_batches(&file, batch_size, N_EVENTS, 2);
}

static void a_batch_ends_at_a_thousand_faults(UNUSED void **state) {
  Buffer file = {0};
  for (int i = 0; i < 1002; i++) {
    add_event(&file, (Odin){.run = 1});
    buffer_append(&file, "junk", 4);
  }
  expect_two_batches(&file, batch_damage_count, 1000, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_batch_ends_at_a_gibibyte_once_decompressed),
      cmocka_unit_test(a_batch_ends_at_its_limit_of_fragments),
      cmocka_unit_test(a_batch_ends_at_a_thousand_faults),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
