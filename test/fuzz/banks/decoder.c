#include "test/fuzz/banks/decoder.h"

#include <stdlib.h>

enum { MAX_DECODED_BYTES = 8192, SEED_BANKS = 3 };
enum { RUN3_CABLING = 1, SETTING_SHIFT = 1, WITH_SIMT = 0xE0 };

void add_hit(HitSet *hits, uint64_t key) {
  const uint64_t mixed = (key + 1) * 0x9E3779B97F4A7C15;
  hits->sum += (mixed ^ mixed >> 29) * (mixed | 1);
  hits->count++;
}

static int by_count(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

int model_noise_limit(const int *counts, size_t n, int least) {
  static int sorted[MAX_INPUT_BANKS + 1024];
  bool any_above = false;
  for (size_t i = 0; i < n; i++) any_above |= (sorted[i] = counts[i]) > least;
  qsort(sorted, n, sizeof *sorted, by_count);
  return any_above ? least + 8 * min_int(max_int(sorted[n / 2], 0), 4095) : least;
}

static unsigned count_settings(void) {
  unsigned count = 1;
  while (count < MAX_SETTINGS && DECODER.settings[count]) count++;
  return count;
}

static Rig *rig_for(unsigned setting) {
  static Rig *rigs[MAX_SETTINGS];
  if (rigs[setting]) return rigs[setting];
  Buffer yaml = {0};
  buffer_printf(&yaml, "{format: 1, algorithms: [{name: decode, type: %s}]}", DECODER.algorithm);
  rigs[setting] = rig_open(fuzz_file(yaml.data, yaml.size), DECODER.settings[setting]);
  buffer_free(&yaml);
  return rigs[setting];
}

static void keep_own_banks(BankList *list) {
  size_t kept = 0;
  for (const Bank *bank = list->banks; bank < list->banks + list->n_banks; bank++)
    if ((bank->type == DECODER.types[0] || bank->type == DECODER.types[1]) &&
        bank_role(bank->type, bank->source) < RAW_KINDS)
      list->banks[kept++] = *bank;
  list->n_banks = kept;
}

static void check(const Results *results, uint32_t event, void *context) {
  const Decoding *expected = context;
  const uint32_t flags = results->flags[event];
  HitSet hits = {0};
  DECODER.read_rows(expected, results->tables, event, &hits);
  REQUIRE(!(flags & FLAG_OVERSIZED) == !expected->oversized);
  if (expected->oversized) { /* the decoder may stop before it has met a bad bank */
    REQUIRE(hits.count == 0 && (expected->bad_bank || !(flags & FLAG_BAD_BANK)));
    return;
  }
  const bool names_bank =
      memcmp(&results->faults[event], &(BankFaults){0}, sizeof(BankFaults)) != 0;
  REQUIRE(flags == (expected->bad_bank ? FLAG_BAD_BANK : 0) && names_bank == expected->bad_bank);
  REQUIRE(hits.count == expected->hits.count);
  REQUIRE(hits.sum == expected->hits.sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static BankList list;
  if (size == 0) return 0;
  const bool run3_cabling = data[0] & RUN3_CABLING;
  banks_from_input(&list, data + 1, size - 1, MAX_DECODED_BYTES);
  keep_own_banks(&list);
  Decoding expected = {.list = &list,
                       .geometry =
                           DECODER.geometry ? built_in(DECODER.geometry, run3_cabling).data : NULL,
                       .setting = (data[0] >> SETTING_SHIFT) % MAX_SETTINGS % count_settings()};
  DECODER.model(&expected);
  rig_run(rig_for(expected.setting), &list,
          (Trial){.run3_cabling = run3_cabling,
                  .also_reversed = true,
                  .with_simt = (data[0] & WITH_SIMT) == WITH_SIMT,
                  .check = check,
                  .context = &expected});
  return 0;
}

void seed_from_banks(Seeds *seeds, bool run3_cabling, const Bank *banks, size_t count) {
  Buffer input = {0};
  buffer_extend(&input, 1);
  for (size_t b = 0; b < count; b++) input_add_bank(&input, &banks[b]);
  for (unsigned setting = 0; setting < count_settings(); setting++) {
    input.data[0] = (uint8_t)(run3_cabling | setting << SETTING_SHIFT);
    seeds_add(seeds, input.data, input.size);
  }
  input.data[0] = run3_cabling | WITH_SIMT;
  seeds_add(seeds, input.data, input.size);
  buffer_free(&input);
}

/* The fullest are taken, since most are empty in a quiet event. */
static size_t choose_banks(const Buffer *body, uint8_t type, Bank chosen[SEED_BANKS]) {
  size_t offset = 0, count = 0;
  for (Bank bank; bank_next(body->data, body->size, &offset, &bank);) {
    if (bank.type != type) continue;
    Bank *kept = &chosen[count % SEED_BANKS];
    if (count++ < SEED_BANKS || bank.size > kept->size) *kept = bank;
  }
  return count < SEED_BANKS ? count : SEED_BANKS;
}

void seed_from_simulation(Seeds *seeds, bool run3_cabling, BankVersions versions) {
  Buffer body = {0};
  simulate_banks(run3_cabling, versions, &body);
  const size_t before = seeds_count(seeds);
  for (size_t t = 0; t < COUNT_OF(DECODER.types); t++) {
    Bank banks[SEED_BANKS];
    const size_t count = choose_banks(&body, DECODER.types[t], banks);
    if (count == 0) continue;
    seed_from_banks(seeds, run3_cabling, banks, 1);
    seed_from_banks(seeds, run3_cabling, banks, count);
  }
  REQUIRE(seeds_count(seeds) > before);
  buffer_free(&body);
}
