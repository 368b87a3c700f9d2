#include "test/unit/io/events.h"

#include "host/io/record.h"

typedef struct {
  const BankIndex *index;
  uint32_t next[RAW_KINDS];
} Comparison;

static bool expect_next_entry(const Bank *bank, void *context) {
  Comparison *comparison = context;
  const unsigned kind = bank_role(bank->type, bank->source);
  if (kind >= RAW_KINDS) return true;
  const RawBanks *raw = &comparison->index->raw[kind];
  const RawBank *entry = &raw->banks[comparison->next[kind]++];
  assert_ptr_equal(raw->bytes + entry->offset, bank->payload);
  assert_true(entry->size == bank->size && entry->source == bank->source &&
              entry->type == bank->type && entry->version == bank->version);
  return true;
}

/* The index must hold what a plain walk over each event finds. */
static void expect_same_as_walk(const Batch *batch, const BankIndex *index) {
  Comparison comparison = {.index = index};
  for (uint32_t event = 0; event < index->n_events; event++) {
    assert_true(batch_visit_banks(batch, index->position[event], expect_next_entry, &comparison));
    for (size_t kind = 0; kind < RAW_KINDS; kind++)
      assert_int_equal(index->raw[kind].first[event + 1], comparison.next[kind]);
  }
}

static void every_container_gives_the_sample_s_banks(UNUSED void **state) {
  const char *samples[] = {"minbias.mdf", "minbias_zlib.mdf", "minbias.mep"};
  BankIndex index = {0};
  for (size_t s = 0; s < COUNT_OF(samples); s++) {
    Batch *batch = batch_from_sample(samples[s]);
    batch_index(batch, 1, 9, ALL_KINDS, &index);
    assert_int_equal(batch_damage_count(batch), 0);
    assert_int_equal(index.n_events, 9);
    assert_int_equal(index.odin[8].event_number, 6010);
    assert_int_equal(index.raw[RAW_SCIFI].first[9], 9 * 240);
    assert_int_equal(index.raw[RAW_ECAL].first[9], 9 * 28);
    expect_same_as_walk(batch, &index);
    batch_destroy(batch);
  }
  bank_index_free(&index);
}

static void shuffled_and_damaged_banks_index_as_they_walk(UNUSED void **state) {
  enum { N_EVENTS = 403 };
  const uint8_t types[] = {BANK_SCIFI, BANK_UT, BANK_CALO, BANK_RICH, 92, 200};
  unsigned seed = 2;
  Buffer file = {0};
  for (uint64_t event = 0; event < N_EVENTS; event++) {
    const size_t record = begin_event(&file, (Odin){.event_number = event});
    for (uint32_t n = random_below(&seed, 40); n > 0; n--)
      add_filled_bank(&file, types[random_below(&seed, 1 + event % COUNT_OF(types))],
                      (SUBSYSTEM_ECAL + random_below(&seed, 2)) << SUBSYSTEM_SHIFT,
                      random_below(&seed, 9));
    /* Another run or TCK would end the batch. */
    const size_t after_tck =
        record + sizeof(RecordHeader) + BANK_HEADER_SIZE + 5 * sizeof(uint32_t);
    if (event % 3 == 0) file.data[after_tck + random_below(&seed, file.size - after_tck)] = 4;
    record_finish(&file, record);
  }
  Batch *batch = batch_from(&file);
  BankIndex index = {0};
  for (int pass = 0; pass < 2; pass++) batch_index(batch, 0, N_EVENTS, ALL_KINDS, &index);
  expect_same_as_walk(batch, &index);
  assert_in_range(batch_damage_count(batch), 10, N_EVENTS / 3);
  assert_int_equal(index.n_events + batch_damage_count(batch), N_EVENTS);
  for (uint32_t i = 0; i < batch_damage_count(batch); i++)
    assert_non_null(strstr(batch_damage(batch, i), ": bank "));
  bank_index_free(&index);
  batch_destroy(batch);
  buffer_free(&file);
}

static void faults_of_the_container_are_flagged_and_counted(UNUSED void **state) {
  enum { FRAGMENT_MISSING = 92, UT_NO_SUPPRESSION = 98, UNKNOWN = 200, SUBSYSTEM_HCAL = 12 };
  Buffer file = {0};
  size_t record = begin_event(&file, (Odin){.run = 1});
  add_filled_bank(&file, FRAGMENT_MISSING, 0, 0);
  add_filled_bank(&file, BANK_MUON, 0, 0);
  add_filled_bank(&file, BANK_CALO, SUBSYSTEM_HCAL << SUBSYSTEM_SHIFT, 4);
  record_finish(&file, record);
  record = begin_event(&file, (Odin){.run = 1});
  add_filled_bank(&file, UT_NO_SUPPRESSION, 0, 4);
  add_filled_bank(&file, UNKNOWN, 0, 4);
  add_filled_bank(&file, BANK_ODIN, 0, ODIN_SIZE);
  record_finish(&file, record);
  record_finish(&file, record_begin(&file, &(Odin){0}, NULL));

  Batch *batch = batch_from(&file);
  BankIndex index = {0};
  batch_index(batch, 0, 3, 0, &index);
  assert_int_equal(index.n_events, 3);
  assert_memory_equal(index.flags, ((uint32_t[]){FLAG_ERROR_BANK, FLAG_BAD_ODIN, FLAG_BAD_ODIN}),
                      3 * sizeof(uint32_t));
  assert_int_equal(index.present[0], 1 << RAW_MUON);
  assert_int_equal(index.raw[RAW_MUON].first[3], 0);
  assert_int_equal(index.odin[1].run, 0);
  assert_int_equal(index.errors.first[index.n_events], 1);
  assert_int_equal(index.unknown_banks, 1);
  bank_index_free(&index);
  batch_destroy(batch);
  buffer_free(&file);
}

static void copied_events_keep_their_banks_and_origin(UNUSED void **state) {
  Batch *packet = batch_from_sample("minbias.mep"), *copy = batch_create();
  for (uint32_t i = 0; i < 5; i++) batch_copy_event(copy, packet, 9 - i);
  batch_destroy(packet);
  BankIndex index = {0};
  batch_index(copy, 0, 5, ALL_KINDS, &index);
  assert_int_equal(index.odin[4].event_number, 6006);
  expect_same_as_walk(copy, &index);
  char text[sizeof(Path)];
  batch_describe_event(copy, 4, text, sizeof text);
  assert_non_null(strstr(text, "minbias.mep, byte 0, event 5 of the packet"));
  bank_index_free(&index);
  batch_destroy(copy);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_container_gives_the_sample_s_banks),
      cmocka_unit_test(shuffled_and_damaged_banks_index_as_they_walk),
      cmocka_unit_test(faults_of_the_container_are_flagged_and_counted),
      cmocka_unit_test(copied_events_keep_their_banks_and_origin),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
