#include "test/fuzz/banks/rig.h"

#include "base/poison.h"
#include "configuration/load.h"
#include "host/conditions/conditions.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <xxhash.h>

enum { MAX_EVENTS = 2, MAX_CONDITIONS = 16, GAP = 24, GUARD_SIZE = 1 << 16 };
enum { REGION_SIZE = MAX_INPUT_BYTES + (1 << 16), REGION_STEP = REGION_SIZE + GUARD_SIZE };
_Static_assert(MAX_INPUT_BYTES + MAX_INPUT_BANKS * GAP <= REGION_SIZE, "room for the gaps");

static const char *const BACKENDS[] = {"cpu-scalar", "cpu-avx2", "cpu-avx512", "cpu-neon", "simt"};
enum { SIMT = COUNT_OF(BACKENDS) - 1 };

struct Rig {
  Sequence *sequence;
  Stream *streams[COUNT_OF(BACKENDS)]; /* NULL where the program or the processor lacks one */
  StreamCounts counts;
  uint64_t n_runs;
  uint64_t *digests; /* from the first back end: for each event, of each table, then its flags */
  uint8_t *bytes;
  RawBank banks[RAW_KINDS][MAX_EVENTS * MAX_INPUT_BANKS];
  uint32_t first[RAW_KINDS][MAX_EVENTS + 1];
};

static void require_success(bool ok, const Error *error) {
  if (!ok) fuzz_fail(__FILE__, __LINE__, error->message);
}

Rig *rig_open(const char *sequence, const char *setting) {
  Error error;
  Rig *rig = allocate(1, sizeof *rig);
  rig->sequence = sequence_load(sequence, &setting, setting != NULL, &error);
  require_success(rig->sequence, &error);
  const size_t n_tables = rig->sequence->n_tables;
  bool *wanted = memset(allocate(n_tables, sizeof(bool)), true, n_tables);
  for (size_t b = 0; b < COUNT_OF(BACKENDS); b++) {
    const StreamOptions options = {rig->sequence, .wanted = wanted, .every_event = true};
    rig->streams[b] = stream_open(&options, BACKENDS[b], 0, &error);
    require_success(rig->streams[b] || b > 0, &error);
  }
  free(wanted);
  rig->counts.rows = allocate(n_tables, sizeof(uint64_t));
  rig->counts.seconds = allocate(rig->sequence->n_nodes, sizeof(double));
  rig->digests = allocate(MAX_EVENTS * (n_tables + 1), sizeof(uint64_t));
  rig->bytes =
      mmap(NULL, (size_t)MAX_EVENTS * REGION_STEP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(rig->bytes != MAP_FAILED);
  for (size_t e = 0; e < MAX_EVENTS; e++)
    REQUIRE(mprotect(rig->bytes + e * REGION_STEP, REGION_SIZE, PROT_READ | PROT_WRITE) == 0);
  return rig;
}

Condition built_in(const char *type, bool run3_cabling) {
  static Condition made[2][MAX_CONDITIONS];
  Condition *table = made[run3_cabling];
  while (table->type && strcmp(table->type, type) != 0) table++;
  if (table->type) return *table;
  Error error;
  table->type = type;
  table->data =
      condition_build(type, &(Geometry){.run3_cabling = run3_cabling}, &table->size, &error);
  require_success(table->data, &error);
  return *table;
}

static size_t list_conditions(const Sequence *sequence, const Trial *trial, Condition *tables) {
  size_t count = 0;
  for (const Node *node = sequence->nodes; node < sequence->nodes + sequence->n_nodes; node++) {
    for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
      const Parameter *parameter = &node->algorithm->parameters[p];
      if (parameter->kind != PARAMETER_CONDITION) continue;
      const bool changed = trial->changed.type && !strcmp(trial->changed.type, parameter->text);
      const Condition table =
          changed ? trial->changed : built_in(parameter->text, trial->run3_cabling);
      size_t place = 0;
      while (place < count && tables[place].data != table.data) place++;
      if (place == count) tables[count++] = table;
    }
  }
  return count;
}

/* Returns the offset at which the event starts. */
static size_t place_banks(Rig *rig, const BankList *list, uint32_t event, uint8_t filler) {
  size_t at = (size_t)event * REGION_STEP + REGION_SIZE;
  for (size_t b = 0; b < list->n_banks; b++) at -= GAP + list->banks[b].size;
  const size_t start = at;
  for (int kind = 0; kind < RAW_KINDS; kind++)
    rig->first[kind][event + 1] = rig->first[kind][event];
  for (size_t b = 0; b < list->n_banks; b++) {
    const Bank *bank = &list->banks[event ? list->n_banks - 1 - b : b];
    memset(rig->bytes + at, filler, GAP);
    poison(rig->bytes + at, GAP);
    at += GAP;
    memcpy(rig->bytes + at, bank->payload, bank->size);
    const unsigned kind = bank_role(bank->type, bank->source);
    if (kind < RAW_KINDS)
      rig->banks[kind][rig->first[kind][event + 1]++] =
          (RawBank){(uint32_t)at, bank->size, bank->source, bank->type, .version = bank->version};
    at += bank->size;
  }
  return start;
}

typedef struct {
  Rig *rig;
  const Trial *trial;
  size_t backend;
} Visit;

static void require_of(bool holds, const Visit *visit, const char *subject, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s, on %s:\n", subject, BACKENDS[visit->backend]);
  fuzz_fail(__FILE__, __LINE__, what);
}

static bool all_finite(const float *values, size_t count) {
  float sum = 0;
  for (size_t i = 0; i < count; i++) sum += 0 * values[i];
  return sum == 0;
}

static uint64_t digest_rows(const Visit *visit, const Results *results, size_t t, uint32_t event) {
  const TableSlot *slot = &visit->rig->sequence->tables[t];
  const Table *table = &results->tables[t];
  const uint32_t *offsets = table->offsets + (size_t)event * table->groups;
  const size_t first = offsets[0], rows = offsets[table->groups] - first;
  uint64_t digest = 0;
  bool rising = table->offsets[(size_t)results->n_events * table->groups] == table->rows;
  for (uint32_t g = 0; g < table->groups; g++) {
    rising &= offsets[g] <= offsets[g + 1];
    digest = digest * 1000003 + offsets[g + 1] - offsets[g];
  }
  require_of(rising, visit, slot->name, "its offsets rise to its rows");
  for (uint32_t c = 0; c < slot->type->n_columns; c++) {
    const Column *column = &slot->type->columns[c];
    const void *cells = table->columns[c] + first * column->size;
    if (column->type == CELL_float && visit->backend == 0)
      require_of(all_finite(cells, rows * column->cells), visit, slot->name, "it is finite");
    digest = XXH3_64bits_withSeed(cells, rows * column->size, digest);
  }
  return digest;
}

static void compare(const Results *results, void *context) {
  const Visit *visit = context;
  const Sequence *sequence = visit->rig->sequence;
  const size_t n_tables = sequence->n_tables;
  for (uint32_t e = 0; e < results->n_events; e++) {
    uint64_t *digests = visit->rig->digests + (results->first + e) * (n_tables + 1);
    for (size_t t = 0; t <= n_tables; t++) {
      const uint64_t digest = t < n_tables ? digest_rows(visit, results, t, e) : results->flags[e];
      if (visit->backend == 0) digests[t] = digest;
      require_of(digests[t] == digest, visit, t < n_tables ? sequence->tables[t].name : "flags",
                 "the scalar build gives the same");
    }
    if (visit->backend == 0 && visit->trial->check)
      visit->trial->check(results, e, visit->trial->context);
  }
}

void rig_run(Rig *rig, const BankList *list, Trial trial) {
  static const uint32_t no_flags[MAX_EVENTS];
  static const Odin odin[MAX_EVENTS] = {{.run = 1, .crossing_type = 3, .valid = 1}};
  Condition conditions[MAX_CONDITIONS];
  const ConditionSet set = {conditions, list_conditions(rig->sequence, &trial, conditions),
                            ++rig->n_runs};
  Events events = {1 + trial.also_reversed, odin, .flags = no_flags, .conditions = &set};
  for (int kind = 0; kind < RAW_KINDS; kind++)
    events.raw[kind] = (RawBanks){rig->bytes, rig->banks[kind], rig->first[kind]};

  for (size_t b = 0; b < COUNT_OF(BACKENDS); b++) {
    Stream *stream = rig->streams[b];
    if (!stream || (b == SIMT && !trial.with_simt)) continue;
    size_t starts[MAX_EVENTS];
    for (uint32_t e = 0; e < events.n_events; e++)
      starts[e] = place_banks(rig, list, e, (uint8_t)(0x55 * b));
    Error error;
    require_success(
        stream_run_events(stream, &events, compare, &(Visit){rig, &trial, b}, &rig->counts, &error),
        &error);
    for (size_t e = 0; e < events.n_events; e++)
      unpoison(rig->bytes + starts[e], e * REGION_STEP + REGION_SIZE - starts[e]);
  }
}
