/* Banks of one type and subsystem come in long runs, so a bank's role is looked up once a run. Any
 * order of banks gives the right table; a shuffled one only takes longer.
 *
 * In MDF the banks are found by walking from header to header, and each step waits for memory. So
 * several events are walked together, noting each bank and where a run starts. */
#include "host/io/batch_layout.h"
#include "host/io/index_storage.h"
#include "host/io/odin.h"
#include "host/io/sources.h"

#include <stdlib.h>

/* The prefetch distance is about 16 banks of a sample event. */
enum { PREFETCH_DISTANCE = 1536, CACHE_LINE = 64 };

static void add_run(Tally *tally, Buffer *tables, uint32_t wanted, const uint8_t *bytes,
                    const RawBank *first, size_t count) {
  const unsigned role = bank_role(first->type, first->source);
  if (role == ROLE_UNKNOWN) tally->n_unknown += count;
  if (role == ROLE_ODIN) {
    tally->n_odin += count;
    tally->odin = bank_at(bytes, first);
  }
  if (bank_is_error(first->type)) {
    tally->n_errors += count;
    buffer_append(&tables[ERRORS], first, count * sizeof *first);
  }
  if (role >= RAW_KINDS) return;
  tally->present |= 1U << role;
  if (wanted >> role & 1) buffer_append(&tables[role], first, count * sizeof *first);
}

/* The event is sound if the walk stops exactly at its end. */
typedef struct {
  size_t offset, end;
  uint64_t run; /* the RUN_BITS of the last header */
  RawBank *banks;
  uint32_t *runs; /* the number of each run's first bank */
  size_t n_banks, n_runs;
} Walk;

/* A bank header as one number has magic, length, type, version and source, from the lowest bit. */
#define RUN_BITS UINT64_C(0xF80000FF0000FFFF) /* magic, type and subsystem */
#define NO_RUN UINT64_MAX
#define RARELY(condition) __builtin_expect(condition, 0)

/* Steps over bank `number`, whose header should be at `*offset`. Failing again there does no harm.
 */
HOT bool step(const uint8_t *bytes, Walk *walk, size_t *offset, size_t number) {
  if (RARELY(*offset + BANK_HEADER_SIZE > walk->end)) return false;
  const uint8_t *header = bytes + *offset;
  const size_t length = load_u16(header + 2);
  if (RARELY(length < BANK_HEADER_SIZE)) return false;
  uint64_t run;
  memcpy(&run, header, sizeof run);
  if (RARELY((run & RUN_BITS) != walk->run)) {
    if ((uint16_t)run != BANK_MAGIC) return false;
    walk->run = run & RUN_BITS;
    walk->runs[walk->n_runs++] = number;
  }
  __builtin_prefetch(header + PREFETCH_DISTANCE);
  __builtin_prefetch(header + PREFETCH_DISTANCE + CACHE_LINE);
  walk->banks[number] = (RawBank){.offset = *offset + BANK_HEADER_SIZE,
                                  .size = length - BANK_HEADER_SIZE,
                                  .source = run >> 48,
                                  .type = run >> 32,
                                  .version = run >> 40};
  *offset += pad_to_word(length);
  return true;
}

/* Goes on until any of the walks stops. */
static void walk_together(const uint8_t *bytes, Walk walks[N_WALKS]) {
  size_t offsets[N_WALKS]; /* a copy that the compiler can keep in registers */
  UNROLL
  for (size_t i = 0; i < N_WALKS; i++) offsets[i] = walks[i].offset;
  for (size_t number = 0;; number++) {
    UNROLL
    for (size_t i = 0; i < N_WALKS; i++) {
      if (step(bytes, &walks[i], &offsets[i], number)) continue;
      UNROLL
      for (size_t j = 0; j < N_WALKS; j++) {
        walks[j].offset = offsets[j];
        walks[j].n_banks = number + (j < i);
      }
      return;
    }
  }
}

static bool walk_to_end(const uint8_t *bytes, Walk *walk) {
  size_t offset = walk->offset, number = walk->n_banks;
  while (step(bytes, walk, &offset, number)) number++;
  walk->runs[walk->n_runs] = number;
  return offset == walk->end && walk->end <= UINT32_MAX && number <= MAX_EVENT_BANKS;
}

static RawBanks *table_of(BankIndex *index, size_t kind) {
  return kind == ERRORS ? &index->errors : &index->raw[kind];
}

void begin_index(BankIndex *index, uint32_t count) {
  struct IndexStorage *storage = index->storage ? index->storage : allocate(1, sizeof *storage);
  *index = (BankIndex){.position = buffer_resize(&storage->position, count * sizeof(uint32_t)),
                       .odin = buffer_resize(&storage->odin, count * sizeof(Odin)),
                       .out_of_sync = buffer_resize(&storage->out_of_sync, count * sizeof(bool)),
                       .flags = buffer_resize(&storage->flags, count * sizeof(uint32_t)),
                       .present = buffer_resize(&storage->present, count * sizeof(uint32_t)),
                       .storage = storage};
  for (size_t kind = 0; kind < N_TABLES; kind++) {
    buffer_resize(&storage->banks[kind], 0);
    uint32_t *first = buffer_resize(&storage->first[kind], ((size_t)count + 1) * sizeof *first);
    first[0] = 0;
    table_of(index, kind)->first = first;
  }
}

void keep_event(BankIndex *index, uint32_t position, const Tally *tally) {
  const uint32_t event = index->n_events++;
  index->position[event] = position;
  index->odin[event] = tally->n_odin == 1 ? odin_decode(&tally->odin) : (Odin){0};
  index->out_of_sync[event] = index->odin[event].valid && odin_out_of_sync(&tally->odin);
  index->flags[event] =
      (index->odin[event].valid ? 0 : FLAG_BAD_ODIN) | (tally->n_errors ? FLAG_ERROR_BANK : 0);
  index->present[event] = tally->present;
  index->unknown_banks += tally->n_unknown;
}

static void end_event(BankIndex *index, uint32_t position, const Tally *tally) {
  keep_event(index, position, tally);
  for (size_t kind = 0; kind < N_TABLES; kind++)
    ((uint32_t *)index->storage->first[kind].data)[index->n_events] =
        index->storage->banks[kind].size / sizeof(RawBank);
}

static void report_once(Batch *batch, uint32_t position) {
  Event *event = &batch_events(batch)[position];
  if (event->reported) return; /* a batch is indexed again when it is split or repeated */
  event->reported = true;
  Error error = {
      .message = "the event is more than 4 GiB from the start of its batch: use smaller batches"};
  banks_check(batch->bytes + event->offset, event->size, &error);
  batch_report(batch, position, error.message);
}

/* Indexes up to N_WALKS events, with offsets that count from `base`. */
static void index_bodies(Batch *batch, size_t base, uint32_t first, uint32_t count, uint32_t wanted,
                         BankIndex *index) {
  struct IndexStorage *storage = index->storage;
  const uint8_t *bytes = batch->bytes + base;
  Walk walks[N_WALKS];
  for (uint32_t i = 0; i < count; i++) {
    const Event *event = &batch_events(batch)[first + i];
    const size_t most = event->size / BANK_HEADER_SIZE + 1;
    walks[i] = (Walk){.offset = event->offset - base,
                      .end = event->offset - base + event->size,
                      .run = NO_RUN,
                      .banks = buffer_resize(&storage->walked[i], most * sizeof(RawBank)),
                      .runs = buffer_resize(&storage->runs[i], most * sizeof(uint32_t))};
  }
  if (count == N_WALKS) walk_together(bytes, walks);
  for (uint32_t i = 0; i < count; i++) {
    if (!walk_to_end(bytes, &walks[i])) {
      report_once(batch, first + i);
      continue;
    }
    Tally tally = {0};
    for (const uint32_t *run = walks[i].runs; run < walks[i].runs + walks[i].n_runs; run++)
      add_run(&tally, storage->banks, wanted, bytes, walks[i].banks + run[0], run[1] - run[0]);
    end_event(index, first + i, &tally);
  }
}

/* Indexes up to STRIP events of a packet, whose rows of fragments then stay in the cache. */
static void index_fragments(const Batch *batch, uint32_t first, uint32_t count, uint32_t wanted,
                            BankIndex *index) {
  const size_t n_blocks = batch->packet->n_blocks;
  RawBank *table = buffer_resize(&index->storage->walked[0], count * n_blocks * sizeof *table);
  tabulate_fragments(batch, first, count, table);
  for (uint32_t e = 0; e < count; e++) {
    Tally tally = {0};
    const RawBank *run = table + e * n_blocks, *end = run + n_blocks;
    for (const RawBank *next = run; run < end; run = next) {
      while (next < end && next->type == run->type &&
             (next->source ^ run->source) >> SUBSYSTEM_SHIFT == 0)
        next++;
      add_run(&tally, index->storage->banks, wanted, batch->bytes, run, next - run);
    }
    end_event(index, first + e, &tally);
  }
}

void batch_index(Batch *batch, uint32_t first, uint32_t count, uint32_t wanted, BankIndex *index) {
  begin_index(index, count);
  Buffer *tables = index->storage->banks;
  const size_t base = count ? batch_events(batch)[first].offset : 0;
  const uint8_t *bytes = count ? batch->bytes + base : NULL;
  const uint32_t most = batch->packet ? (uint32_t)STRIP : (uint32_t)N_WALKS;
  for (uint32_t event = first, end = first + count, group; event < end; event += group) {
    group = end - event < most ? end - event : most;
    if (batch->packet)
      index_fragments(batch, event, group, wanted, index);
    else
      index_bodies(batch, base, event, group, wanted, index);
  }
  for (size_t kind = 0; kind < N_TABLES; kind++) {
    table_of(index, kind)->bytes = bytes;
    table_of(index, kind)->banks = (const RawBank *)tables[kind].data;
  }
}

void bank_index_drop(BankIndex *index, RawKind kind, uint16_t source) {
  if (index->has_blocks) {
    drop_blocks(index, kind, source);
    return;
  }
  RawBank *banks = (RawBank *)index->storage->banks[kind].data;
  uint32_t *first = (uint32_t *)index->storage->first[kind].data;
  for (uint32_t event = 0, bank = 0, kept = 0; event < index->n_events; event++) {
    for (; bank < first[event + 1]; bank++)
      if (!sources_overlap(kind, banks[bank].source, source)) banks[kept++] = banks[bank];
    first[event + 1] = kept;
  }
}

void bank_index_free(BankIndex *index) {
  struct IndexStorage *storage = index->storage;
  *index = (BankIndex){0};
  if (!storage) return;
  for (size_t i = 0; i < N_WALKS; i++) {
    buffer_free(&storage->walked[i]);
    buffer_free(&storage->runs[i]);
  }
  for (size_t kind = 0; kind < RAW_KINDS; kind++) buffer_free(&storage->blocks[kind]);
  buffer_free(&storage->tallies);
  buffer_free(&storage->scattered_errors);
  buffer_free(&storage->position);
  buffer_free(&storage->odin);
  buffer_free(&storage->out_of_sync);
  buffer_free(&storage->flags);
  buffer_free(&storage->present);
  for (size_t kind = 0; kind < N_TABLES; kind++) {
    buffer_free(&storage->banks[kind]);
    buffer_free(&storage->first[kind]);
  }
  free(storage);
}
