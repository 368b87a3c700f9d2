/* Small made-up events, and shortcuts for reading. */
#pragma once

#include "test/unit/testing.h"

#include "host/io/index.h"
#include "host/io/odin.h"
#include "host/io/output.h"
#include "host/io/reader.h"

enum { ALL_KINDS = (1 << RAW_KINDS) - 1 };

static inline UNUSED uint32_t random_below(unsigned *seed, size_t limit) {
  return (size_t)rand_r(seed) % limit;
}

static inline UNUSED size_t begin_event(Buffer *out, Odin odin) {
  uint32_t words[ODIN_WORDS];
  const size_t record = record_begin(out, &odin, NULL);
  const Bank bank = odin_encode(&odin, 7, words);
  bank_append(out, &bank);
  return record;
}

static inline UNUSED void add_filled_bank(Buffer *out, uint8_t type, uint16_t source,
                                          uint8_t size) {
  uint8_t payload[UINT8_MAX];
  memset(payload, size, size);
  bank_append(out, &(Bank){.payload = payload, .size = size, .source = source, .type = type});
}

static inline UNUSED void add_event(Buffer *out, Odin odin) {
  const size_t record = begin_event(out, odin);
  add_filled_bank(out, BANK_SCIFI, 0, odin.event_number % 200);
  record_finish(out, record);
}

static inline UNUSED Batch *first_batch(Reader *reader) {
  assert_non_null(reader);
  Batch *batch = batch_create();
  assert_true(reader_next(reader, batch, UINT32_MAX));
  reader_close(reader);
  batch_unpack(batch);
  return batch;
}

/* The batch borrows the bytes. */
static inline UNUSED Batch *batch_from(const Buffer *bytes) {
  return first_batch(reader_open_memory(bytes->data, bytes->size, "memory"));
}

static inline UNUSED Batch *batch_from_sample(const char *name) {
  const Path path = sample_path(name);
  Error error;
  return first_batch(reader_open((const char *[]){path.text}, 1, &error));
}

static inline UNUSED void expect_damage(const Batch *batch, const char *text) {
  assert_int_equal(batch_damage_count(batch), 1);
  if (!strstr(batch_damage(batch, 0), text))
    fail_msg("no '%s' in: %s", text, batch_damage(batch, 0));
}
