/* HltSelReports, against the documented layout and the banks that Allen wrote. */
#include "test/unit/testing.h"

#include "host/io/reader.h"
#include "host/io/selections.h"

static const float VALUES[MAX_OBJECT_VALUES] = {1, 2, 4, 8, 16, 32, 64, 128};

static void expect_payload(Selections *selections, const uint32_t *words, size_t size) {
  assert_true(selections_encode(selections));
  assert_int_equal(selections->payload.size, size);
  assert_memory_equal(selections->payload.data, words, size);
}

static void add_tracks(Selections *selections, uint32_t count) {
  uint32_t hits[20];
  for (uint32_t t = 0; t < count; t++) {
    for (uint32_t h = 0; h < COUNT_OF(hits); h++) hits[h] = 100 * t + h;
    selections_add(selections, OBJECT_TRACK, VALUES, hits, COUNT_OF(hits));
  }
}

static void one_track_has_lhcb_s_layout(UNUSED void **state) {
  static const uint32_t expected[] = {
      0x21,       0x468D,     0xD,        0x10,       0x12,       0x1D,       0x21,
      0,          0,          0,          0x00030002, 0x00010001, 0x271A0002, 0x00030002,
      0x00010002, 3,          0x00020002, 0,          0x000B0002, 0x801,      0x3F800000,
      0x3F800000, 0x40000000, 0x40800000, 0x41000000, 0x41800000, 0x42000000, 0x42800000,
      0x43000000, 0x00040001, 0xA,        0xB,        0xC};
  Selections selections = {0};
  const uint32_t track =
      selections_add(&selections, OBJECT_TRACK, VALUES, (uint32_t[]){0xA, 0xB, 0xC}, 3);
  selections_add(&selections, OBJECT_SELECTION, VALUES, &track, 1);
  expect_payload(&selections, expected, sizeof expected);
  selections_free(&selections);
}

/* LHCb's decoder refuses a sub-bank that is missing, or whose size is 0. */
static void no_object_gives_every_sub_bank(UNUSED void **state) {
  static const uint32_t expected[] = {17,      0x468D,  11, 12,      14, 16, 17, [10] = 0x10000,
                                      0x10000, 0x20000, 0,  0x20000, 0,  0};
  Selections selections = {0};
  expect_payload(&selections, expected, sizeof expected);
  assert_true(selections_decode(&selections, &(Error){0}));
  assert_int_equal(selections_size(&selections), 0);
  selections_free(&selections);
}

static void allen_s_empty_report_is_read(UNUSED void **state) {
  static const uint32_t words[] = {14, 3 | 1 << 3 | 3 << 6, 11, 13, 14, [11] = 0x20000, 0, 0};
  Selections selections = {0};
  buffer_append(&selections.payload, words, sizeof words);
  assert_true(selections_decode(&selections, &(Error){0}));
  assert_int_equal(selections_size(&selections), 0);
  selections_free(&selections);
}

static void a_track_without_hits_has_no_list(UNUSED void **state) {
  Selections selections = {0};
  selections_add(&selections, OBJECT_TRACK, VALUES, NULL, 0);
  selections_add(&selections, OBJECT_TRACK, VALUES, (uint32_t[]){0xA}, 1);
  assert_true(selections_encode(&selections));
  const uint32_t hits[] = {0x00020001, 0xA};
  assert_memory_equal(selections.payload.data + selections.payload.size - sizeof hits, hits,
                      sizeof hits);
  assert_true(selections_decode(&selections, &(Error){0}));
  assert_int_equal(selections_object(&selections, 0)->n_links, 0);
  assert_int_equal(object_link(&selections, selections_object(&selections, 1), 0), 0xA);
  selections_free(&selections);
}

static bool take_bank(const Bank *bank, void *selections) {
  selections_take_bank(selections, bank);
  return true;
}

static void allen_s_banks_are_rebuilt_byte_for_byte(UNUSED void **state) {
  const Path path = sample_path("expected/peer_output.mdf");
  Reader *reader = reader_open((const char *[]){path.text}, 1, &(Error){0});
  Batch *batch = batch_create();
  assert_true(reader_next(reader, batch, 100));
  batch_unpack(batch);
  assert_int_equal(batch_size(batch), 10);
  Selections selections = {0};
  Buffer original = {0};
  for (uint32_t event = 0; event < batch_size(batch); event++) {
    batch_visit_banks(batch, event, take_bank, &selections);
    original.size = 0;
    buffer_append(&original, selections.payload.data, selections.payload.size);
    assert_true(selections_decode(&selections, &(Error){0}));
    expect_payload(&selections, (const uint32_t *)original.data, original.size);
  }
  buffer_free(&original);
  selections_free(&selections);
  batch_destroy(batch);
  reader_close(reader);
}

static void a_long_report_is_split_and_joined(UNUSED void **state) {
  Selections written = {0}, read = {0};
  add_tracks(&written, 2000);
  assert_true(selections_encode(&written));
  Buffer banks = {0};
  record_add_selections(&banks, &written);
  size_t offset = 0;
  uint16_t source = 0xF900;
  for (Bank bank; bank_next(banks.data, banks.size, &offset, &bank); source++) {
    assert_int_equal(bank.source, source);
    selections_take_bank(&read, &bank);
  }
  assert_int_equal(source, 0xF904);
  assert_true(selections_decode(&read, &(Error){0}));
  assert_int_equal(selections_size(&read), 2000);
  assert_int_equal(read.links.size, written.links.size);
  assert_memory_equal(read.links.data, written.links.data, written.links.size);

  add_tracks(&written, 2000);
  assert_false(selections_encode(&written));
  buffer_free(&banks);
  selections_free(&written);
  selections_free(&read);
}

static void expect_links_inside(const Selections *selections) {
  for (uint32_t place = 0; place < selections_size(selections); place++) {
    const Object *object = selections_object(selections, place);
    for (uint32_t link = 0; object->kind != OBJECT_TRACK && link < object->n_links; link++)
      assert_true(object_link(selections, object, link) < selections_size(selections));
  }
}

static void no_flipped_bit_leads_outside_the_report(UNUSED void **state) {
  Selections selections = {0};
  add_tracks(&selections, 2);
  const uint32_t vertex = selections_add(&selections, OBJECT_VERTEX, VALUES, (uint32_t[]){0, 1}, 2);
  selections_add(&selections, OBJECT_SELECTION, VALUES, &vertex, 1);
  assert_true(selections_encode(&selections));
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * selections.payload.size; bit++) {
    selections.payload.data[bit / 8] ^= 1 << bit % 8;
    refused += !selections_decode(&selections, &(Error){0});
    expect_links_inside(&selections);
    selections.payload.data[bit / 8] ^= 1 << bit % 8;
  }
  assert_true(refused > 300);
  selections_free(&selections);
}

static bool is_read_back(Selections *selections, Error *error) {
  assert_true(selections_encode(selections));
  const bool sound = selections_decode(selections, error);
  selections_free(selections);
  *selections = (Selections){0};
  return sound;
}

static void an_endless_decay_tree_is_refused(UNUSED void **state) {
  static const uint32_t first[MAX_DECAY_OBJECTS] = {0};
  Selections selections = {0};
  Error error;
  selections_add(&selections, OBJECT_VERTEX, VALUES, first, 1); /* its own daughter */
  assert_false(is_read_back(&selections, &error));
  assert_non_null(strstr(error.message, "circle"));
  for (size_t daughters = MAX_DECAY_OBJECTS - 1; daughters <= MAX_DECAY_OBJECTS; daughters++) {
    add_tracks(&selections, 1);
    const uint32_t vertex = selections_add(&selections, OBJECT_VERTEX, VALUES, first, daughters);
    selections_add(&selections, OBJECT_SELECTION, VALUES, (uint32_t[]){vertex, vertex}, 2);
    assert_int_equal(is_read_back(&selections, &error), daughters < MAX_DECAY_OBJECTS);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_track_has_lhcb_s_layout),
      cmocka_unit_test(no_object_gives_every_sub_bank),
      cmocka_unit_test(allen_s_empty_report_is_read),
      cmocka_unit_test(a_track_without_hits_has_no_list),
      cmocka_unit_test(allen_s_banks_are_rebuilt_byte_for_byte),
      cmocka_unit_test(a_long_report_is_split_and_joined),
      cmocka_unit_test(no_flipped_bit_leads_outside_the_report),
      cmocka_unit_test(an_endless_decay_tree_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
