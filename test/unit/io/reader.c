/* Where batches end, and what survives damage. Each input is read both from memory and as a file.
 */
#include "test/unit/io/events.h"

#include "host/io/record.h"

#include <sys/mman.h>

/* The event numbers, with "|" after each batch and "!" for each message of damage. */
static Buffer summarise(Reader *reader, uint32_t max_events) {
  Buffer text = {0}, record = {0};
  buffer_printf(&text, "%s", "");
  Batch *batch = batch_create();
  BankIndex index = {0};
  while (reader_next(reader, batch, max_events)) {
    batch_unpack(batch);
    batch_index(batch, 0, batch_size(batch), ALL_KINDS, &index);
    for (uint32_t event = 0; event < index.n_events; event++) {
      buffer_printf(&text, "%u ", (unsigned)index.odin[event].event_number);
      record.size = 0;
      batch_append_banks(batch, index.position[event], &record);
      assert_true(banks_check(record.data, record.size, &(Error){0}));
    }
    for (uint32_t i = 0; i < batch_damage_count(batch); i++) buffer_printf(&text, "!");
    buffer_printf(&text, "|");
  }
  assert_true(reader_progress(reader) == 1);
  bank_index_free(&index);
  batch_destroy(batch);
  buffer_free(&record);
  reader_close(reader);
  return text;
}

static Buffer summarise_both_ways(const Buffer *file, uint32_t max_events) {
  uint8_t *exact = allocate(file->size, 1); /* so that a sanitizer sees a read past the end */
  memcpy(exact, file->data, file->size);
  Buffer from_memory = summarise(reader_open_memory(exact, file->size, "memory"), max_events);
  free(exact);

  const int descriptor = memfd_create("input", 0);
  assert_int_equal(write(descriptor, file->data, file->size), file->size);
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  Reader *reader = reader_open((const char *[]){path}, 1, &(Error){0});
  assert_non_null(reader);
  Buffer from_file = summarise(reader, max_events);
  close(descriptor);
  assert_string_equal(from_file.data, from_memory.data);
  buffer_free(&from_memory);
  return from_file;
}

static void expect_batches(const Buffer *file, uint32_t max_events, const char *expected) {
  Buffer text = summarise_both_ways(file, max_events);
  assert_string_equal(text.data, expected);
  buffer_free(&text);
}

static Buffer records_of(const Odin *events, size_t count) {
  Buffer file = {0};
  for (size_t i = 0; i < count; i++) add_event(&file, events[i]);
  return file;
}

/* A production packet with the one source ODIN. */
static void add_packet(Buffer *file, const Odin *events, uint16_t count) {
  const uint32_t block_size = 20 + pad_to_word(count) + pad_to_word(2 * count) + count * ODIN_SIZE;
  const uint32_t headers[] = {0xCEFA | 1 << 16,     4 + block_size / 4, 0, 4,
                              0x40CE | count << 16, block_size,         0, 0,
                              7 << 24 | 2 << 16};
  buffer_append(file, headers, sizeof headers);
  memset(buffer_extend(file, pad_to_word(count)), BANK_ODIN, pad_to_word(count));
  for (size_t i = 0; i < pad_to_word(2 * count) / 2; i++)
    buffer_append(file, &(uint16_t){ODIN_SIZE}, 2);
  for (size_t i = 0; i < count; i++) {
    uint32_t words[ODIN_WORDS];
    buffer_append(file, odin_encode(&events[i], 7, words).payload, ODIN_SIZE);
  }
}

#define EVENT(run_number, number) \
  { .run = (run_number), .event_number = (number) }
#define TRAIN(number)                                                                \
  {.run = 1, .event_number = (number), .tae_window = 1, .tae_first = 1},             \
      {.run = 1, .event_number = (number) + 1, .tae_window = 1, .tae_central = 1}, { \
    .run = 1, .event_number = (number) + 2, .tae_window = 1                          \
  }

static void a_batch_holds_one_run(UNUSED void **state) {
  const Odin events[] = {EVENT(1, 1), EVENT(0, 2), EVENT(1, 3),
                         EVENT(2, 4), EVENT(2, 5), EVENT(1, 6)};
  Buffer files[] = {records_of(events, COUNT_OF(events)), {0}};
  add_packet(&files[1], events, COUNT_OF(events));
  for (size_t i = 0; i < COUNT_OF(files); i++) {
    expect_batches(&files[i], 100, "1 |2 |3 |4 5 |6 |");
    expect_batches(&files[i], 2, "1 |2 |3 |4 5 |6 |");
    expect_batches(&files[i], 1, "1 |2 |3 |4 |5 |6 |");
    buffer_free(&files[i]);
  }
}

static void no_batch_cuts_a_train(UNUSED void **state) {
  const Odin events[] = {EVENT(1, 1), TRAIN(2), TRAIN(5), EVENT(1, 8)};
  Buffer file = records_of(events, COUNT_OF(events));
  expect_batches(&file, 1, "1 |2 3 4 |5 6 7 |8 |");
  expect_batches(&file, 5, "1 2 3 4 5 6 7 |8 |");
  file.size = 0;
  add_packet(&file, events, 2);
  add_packet(&file, events + 2, 1);
  add_packet(&file, events + 3, 5);
  expect_batches(&file, 1, "1 |2 3 4 |5 6 7 |8 |");
  expect_batches(&file, 100, "1 2 3 4 |5 6 7 8 |");
  buffer_free(&file);
}

static void an_endless_train_does_not_make_an_endless_batch(UNUSED void **state) {
  Buffer file = {0};
  for (int i = 0; i < 3 * MAX_TRAIN_LENGTH; i++) add_event(&file, (Odin){.tae_window = 1});
  Reader *reader = reader_open_memory(file.data, file.size, "memory");
  Batch *batch = batch_create();
  assert_true(reader_next(reader, batch, 1));
  assert_int_equal(batch_size(batch), 1 + MAX_TRAIN_LENGTH);
  batch_destroy(batch);
  reader_close(reader);
  buffer_free(&file);
}

static const Odin THREE[] = {EVENT(1, 11), EVENT(1, 12), EVENT(1, 13)};

static void a_cut_anywhere_loses_only_the_cut_record(UNUSED void **state) {
  Buffer whole = records_of(THREE, 2), file = {0};
  const size_t first_size = load_u32(whole.data);
  for (size_t cut = first_size + 1; cut < whole.size; cut++) {
    file.size = 0;
    buffer_append(&file, whole.data, cut);
    expect_batches(&file, 100, "11 !|");
    add_event(&file, (Odin)EVENT(1, 150));
    add_event(&file, THREE[2]);
    expect_batches(&file, 100, "11 150 13 !|");
  }
  buffer_free(&whole);
  buffer_free(&file);
}

static void any_changed_byte_loses_only_its_record(UNUSED void **state) {
  Buffer file = records_of(THREE, 3);
  records_add_checksums(&file);
  const size_t start = load_u32(file.data), end = start + load_u32(file.data + start);
  for (size_t at = start; at < end; at++) {
    file.data[at] ^= 0x40;
    const size_t odin_word = (at - start - sizeof(RecordHeader) - BANK_HEADER_SIZE) / 4;
    const bool in_run_or_tck = odin_word == 0 || odin_word == 4; /* either ends a batch */
    expect_batches(&file, 100, in_run_or_tck ? "11 |!|13 |" : "11 13 !|");
    file.data[at] ^= 0x40;
  }
  buffer_free(&file);
}

static void long_garbage_between_records_is_one_message(UNUSED void **state) {
  enum { GARBAGE = 600001 };
  Buffer file = records_of(THREE, 1);
  memset(buffer_extend(&file, GARBAGE), 0, GARBAGE);
  add_event(&file, THREE[1]);
  expect_batches(&file, 100, "11 12 !|");
  Batch *batch = batch_from(&file);
  expect_damage(batch, "memory, byte 116: no record header here");
  expect_damage(batch, "reading goes on at byte 600117");
  batch_destroy(batch);
  buffer_free(&file);
}

static void a_header_version_without_a_sub_header_is_read(UNUSED void **state) {
  Buffer full = records_of(THREE, 1), file = {0};
  const uint32_t size = full.size - sizeof(RecordHeader) + SHORTEST_HEADER_SIZE;
  const RecordHeader header = {.size = {size, size, size}, .layout = 0x20, .body_type = BODY_BANKS};
  buffer_append(&file, &header, SHORTEST_HEADER_SIZE);
  buffer_append(&file, full.data + sizeof header, full.size - sizeof header);
  expect_batches(&file, 1, "11 |");
  buffer_free(&full);
  buffer_free(&file);
}

/* The first and last records are left alone. */
static void random_damage_spares_the_rest(UNUSED void **state) {
  unsigned seed = 3;
  for (int trial = 0; trial < 3000; trial++) {
    Buffer file = records_of(&(Odin)EVENT(1, 777), 1);
    const size_t start = file.size;
    add_packet(&file, THREE, 3);
    add_event(&file, THREE[0]);
    add_packet(&file, THREE, 2);
    for (uint32_t n = 1 + random_below(&seed, 6); n > 0; n--)
      file.data[start + random_below(&seed, file.size - start)] = random_below(&seed, 256);
    file.size -= random_below(&seed, 2) * random_below(&seed, file.size - start);
    for (int i = 0; i < 2; i++) add_event(&file, (Odin)EVENT(1, 998 + i));
    Buffer text = summarise_both_ways(&file, 1 + trial % 4);
    assert_non_null(strstr((char *)text.data, "777 "));
    assert_non_null(strstr((char *)text.data, "999 "));
    buffer_free(&text);
    buffer_free(&file);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_batch_holds_one_run),
      cmocka_unit_test(no_batch_cuts_a_train),
      cmocka_unit_test(an_endless_train_does_not_make_an_endless_batch),
      cmocka_unit_test(a_cut_anywhere_loses_only_the_cut_record),
      cmocka_unit_test(any_changed_byte_loses_only_its_record),
      cmocka_unit_test(long_garbage_between_records_is_one_message),
      cmocka_unit_test(a_header_version_without_a_sub_header_is_read),
      cmocka_unit_test(random_damage_spares_the_rest),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
