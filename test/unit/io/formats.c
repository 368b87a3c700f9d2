/* Checksums, codecs, ODIN, truth and decisions. */
#include "test/unit/io/events.h"

#include "host/io/compression.h"
#include "host/io/record.h"
#include "host/io/truth.h"

#include <lz4.h>
#include <lzma.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

static void checksum_takes_bytes_as_signed(UNUSED void **state) {
  assert_int_equal(checksum_of((const uint8_t *)"123456789", 9), 0xC66B58C5);
  assert_int_equal(checksum_of((const uint8_t[]){0x80, 0xFF, 0x00, 0x7F}, 4), 0x1C6B90AD);
}

static void checksums_in_lanes_equal_the_scalar_one(UNUSED void **state) {
  unsigned seed = 1;
  uint8_t bytes[3000];
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = random_below(&seed, 256);
  ChecksumJob jobs[80];
  for (size_t count = 0; count <= COUNT_OF(jobs); count++) {
    for (size_t i = 0; i < count; i++) {
      const size_t size = random_below(&seed, sizeof bytes);
      jobs[i] = (ChecksumJob){.bytes = bytes + sizeof bytes - size, .size = size};
    }
    checksums_of(jobs, count);
    for (size_t i = 0; i < count; i++)
      assert_int_equal(jobs[i].result, checksum_of(jobs[i].bytes, jobs[i].size));
  }
}

static void a_sample_is_rebuilt_byte_for_byte(UNUSED void **state) {
  Batch *batch = batch_from_sample("minbias.mdf");
  Buffer rebuilt = {0}, original = {0};
  for (uint32_t event = 0; event < batch_size(batch); event++) {
    const size_t record = record_begin(&rebuilt, &(Odin){.run = batch_run(batch)}, NULL);
    batch_append_banks(batch, event, &rebuilt);
    record_finish(&rebuilt, record);
  }
  records_add_checksums(&rebuilt);
  Error error;
  assert_true(buffer_read_file(&original, sample_path("minbias.mdf").text, MAX_EVENT_SIZE, &error));
  assert_int_equal(rebuilt.size, original.size);
  assert_memory_equal(rebuilt.data, original.data, original.size);
  buffer_free(&rebuilt);
  buffer_free(&original);
  batch_destroy(batch);
}

enum { PLAIN_SIZE = 1000, ROOM = 2 * PLAIN_SIZE, BLOCK_HEADER_SIZE = 9 };

static size_t compress_with(const char *tag, const uint8_t *plain, uint8_t *out) {
  size_t size = 0;
  if (tag[0] == 'X') {
    assert_int_equal(
        lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, plain, PLAIN_SIZE, out, &size, ROOM),
        LZMA_OK);
  } else if (tag[0] == 'L') {
    XXH64_canonical_t *hash = (XXH64_canonical_t *)out;
    size = LZ4_compress_default((const char *)plain, (char *)(hash + 1), PLAIN_SIZE,
                                ROOM - sizeof *hash);
    XXH64_canonicalFromHash(hash, XXH64(hash + 1, size, 0));
    size += sizeof *hash;
  } else if (tag[1] == 'S') {
    size = ZSTD_compress(out, ROOM, plain, PLAIN_SIZE, 1);
  } else {
    size = ROOM;
    assert_int_equal(compress(out, &size, plain, PLAIN_SIZE), Z_OK);
  }
  return size;
}

static void append_block(Buffer *body, const char *tag, const uint8_t *plain, uint32_t declared) {
  uint8_t data[ROOM];
  const uint32_t size = compress_with(tag, plain, data);
  buffer_append(body, tag, 3);
  buffer_append(body, &size, 3);
  buffer_append(body, &declared, 3);
  buffer_append(body, data, size);
}

static void every_codec_gives_exactly_the_declared_bytes(UNUSED void **state) {
  const char *tags[] = {"ZL\x08", "XZ\x00", "L4\x01", "ZS\x01"};
  uint8_t plain[PLAIN_SIZE];
  for (size_t i = 0; i < PLAIN_SIZE; i++) plain[i] = i * i % 31;
  Buffer body = {0}, out = {0};
  Error error;
  for (size_t codec = 0; codec < COUNT_OF(tags); codec++) {
    body.size = out.size = 0;
    append_block(&body, tags[codec], plain, PLAIN_SIZE);
    append_block(&body, tags[codec], plain, PLAIN_SIZE);
    assert_true(decompress(body.data, body.size, ROOM, &out, &error));
    assert_int_equal(out.size, 2 * PLAIN_SIZE);
    assert_memory_equal(out.data + PLAIN_SIZE, plain, PLAIN_SIZE);
    assert_false(decompress(body.data, body.size, ROOM - 1, &out, &error));
    assert_false(decompress(body.data, body.size - 1, ROOM, &out, &error));
    body.data[BLOCK_HEADER_SIZE] ^= 1;
    assert_false(decompress(body.data, body.size, ROOM, &out, &error));
    for (uint32_t declared = PLAIN_SIZE - 1; declared <= PLAIN_SIZE + 1; declared += 2) {
      body.size = 0;
      append_block(&body, tags[codec], plain, declared);
      assert_false(decompress(body.data, body.size, ROOM, &out, &error));
    }
    assert_int_equal(out.size, 2 * PLAIN_SIZE);
  }
  buffer_free(&body);
  buffer_free(&out);
}

static void odin_fields_are_where_each_version_has_them(UNUSED void **state) {
  const Odin odin = {.run = 1,
                     .event_type = 2,
                     .orbit = 3,
                     .event_number = 0x400000005,
                     .gps_time_us = 0x600000007,
                     .requested_tck = 8,
                     .bunch = 0xABC,
                     .crossing_type = 3,
                     .trigger_type = 5,
                     .calibration_type = 1,
                     .tae_window = 2,
                     .tae_first = 1,
                     .tae_central = 1};
  const uint32_t expected[][ODIN_WORDS] = {{1, 2, 3, 4, 5, 6, 7, 0, 0x00CD2ABC, 8},
                                           {1, 2, 7, 6, 8, 0, 0x1A82BABC, 3, 5, 4}};
  for (uint8_t version = 6; version <= 7; version++) {
    uint32_t words[ODIN_WORDS];
    Bank bank = odin_encode(&odin, version, words);
    assert_memory_equal(words, expected[version - 6], sizeof words);
    const Odin decoded = odin_decode(&bank);
    assert_true(decoded.valid);
    assert_int_equal(decoded.tae_first, version == 7);
    odin_encode(&decoded, version, words);
    assert_memory_equal(words, expected[version - 6], sizeof words);
    bank.size--;
    assert_false(odin_decode(&bank).valid);
  }
}

static void both_truth_versions_give_the_known_totals(UNUSED void **state) {
  const char *samples[] = {"minbias.mdf", "minbias_truth_v1.mdf"};
  const int scifi_hits[] = {36711, 40253};
  Truth truth = {0};
  for (size_t s = 0; s < COUNT_OF(samples); s++) {
    Batch *batch = batch_from_sample(samples[s]);
    size_t particles = 0, vertices = 0, hits = 0, strange = 0, signal = 0;
    for (uint32_t event = 0; event < batch_size(batch); event++) {
      assert_true(truth_read(&truth, batch, event, &(Error){0}));
      particles += truth.n_particles;
      vertices += truth.n_vertices;
      for (uint32_t p = 0; p < truth.n_particles; p++) {
        hits += truth.particles[p].n_hits[TRUTH_SCIFI];
        strange += truth.particles[p].from_strange;
        signal += truth.particles[p].from_signal;
      }
    }
    assert_int_equal(particles, 10437);
    assert_int_equal(vertices, 76);
    assert_int_equal(hits, scifi_hits[s]);
    assert_int_equal(strange, 414);
    assert_int_equal(signal, 0);
    batch_destroy(batch);
  }
  truth_free(&truth);
}

static bool copy_truth_bank(const Bank *bank, void *out) {
  if (bank->type == BANK_TRUE_PARTICLES || bank->type == BANK_TRUE_VERTICES) bank_append(out, bank);
  return true;
}

static void truth_is_written_as_lhcb_writes_it(UNUSED void **state) {
  Batch *batch = batch_from_sample("minbias.mdf");
  Truth truth = {0};
  Buffer written = {0}, original = {0};
  assert_true(truth_read(&truth, batch, 0, &(Error){0}));
  record_add_truth(&written, &truth);
  batch_visit_banks(batch, 0, copy_truth_bank, &original);
  assert_int_equal(written.size, original.size);
  assert_memory_equal(written.data, original.data, original.size);
  buffer_free(&written);
  buffer_free(&original);
  truth_free(&truth);
  batch_destroy(batch);
}

static void mixed_up_truth_is_refused(UNUSED void **state) {
  Batch *batch = batch_from_sample("minbias.mep");
  Truth truth = {0};
  for (uint32_t event = 0; event < batch_size(batch); event++)
    assert_int_equal(truth_read(&truth, batch, event, &(Error){0}), event == 0 || event == 4);
  truth_free(&truth);
  batch_destroy(batch);
}

static void truth_with_too_many_collisions_is_refused(UNUSED void **state) {
  static const TrueVertex vertices[2049];
  for (uint32_t count = 2048; count <= 2049; count++) {
    Buffer bytes = {0};
    const size_t record = begin_event(&bytes, (Odin){.run = 1});
    record_add_truth(&bytes, &(Truth){.vertices = vertices, .n_vertices = count});
    record_finish(&bytes, record);
    Batch *batch = batch_from(&bytes);
    Truth truth = {0};
    Error error = {0};
    assert_int_equal(truth_read(&truth, batch, 0, &error), count == 2048);
    assert_int_equal(strstr(error.message, "the limit is 2048") != NULL, count == 2049);
    truth_free(&truth);
    batch_destroy(batch);
    buffer_free(&bytes);
  }
}

static void decisions_have_lhcb_s_layout(UNUSED void **state) {
  Buffer out = {0};
  record_add_decisions(&out, (DecisionKeys){0xABC, 0x1234}, (const uint8_t[]){1, 0, 200},
                       (const uint8_t[3]){0}, 3);
  const uint32_t expected[] = {0x0020CBCB, 0xF9000311, 0xABC, 0x1234, 1, 0x10111, 0x20100, 0x301F1};
  assert_int_equal(out.size, sizeof expected);
  assert_memory_equal(out.data, expected, sizeof expected);
  buffer_free(&out);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(checksum_takes_bytes_as_signed),
      cmocka_unit_test(checksums_in_lanes_equal_the_scalar_one),
      cmocka_unit_test(a_sample_is_rebuilt_byte_for_byte),
      cmocka_unit_test(every_codec_gives_exactly_the_declared_bytes),
      cmocka_unit_test(odin_fields_are_where_each_version_has_them),
      cmocka_unit_test(both_truth_versions_give_the_known_totals),
      cmocka_unit_test(truth_is_written_as_lhcb_writes_it),
      cmocka_unit_test(mixed_up_truth_is_refused),
      cmocka_unit_test(truth_with_too_many_collisions_is_refused),
      cmocka_unit_test(decisions_have_lhcb_s_layout),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
