/* Banks of one type and subsystem come in long runs, in MDF and in MEP. So a bank's role is looked
 * up once a run, and a tight loop follows the run until the header changes. Any order of banks
 * gives the right table; a shuffled one only takes longer. */
#include "host/io/index.h"

#include "host/io/batch_layout.h"
#include "host/io/odin.h"

#include <stdlib.h>

struct IndexStorage {
  Buffer position, odin, flags, present;
  Buffer banks[RAW_KINDS], first[RAW_KINDS];
};

/* What the banks of one event add up to. */
typedef struct {
  uint32_t wanted, present;
  uint32_t n_odin, n_errors, n_unknown;
  Bank odin;
} Tally;

/* A bank header as one number: magic, length, type, version and source, from the lowest bit. */
#define RUN_BITS UINT64_C(0xF80000FF0000FFFF) /* magic, type and subsystem */

/* Far enough ahead for memory to answer in time, at about 90 bytes a bank. */
enum { PREFETCH_DISTANCE = 2048, CACHE_LINE = 64 };

static uint64_t load_header(const uint8_t *bytes) {
  uint64_t header;
  memcpy(&header, bytes, sizeof header);
  return header;
}

static bool is_wanted(const Tally *tally, unsigned role) {
  return role < RAW_KINDS && (tally->wanted >> role & 1);
}

static void count_run(Tally *tally, unsigned role, uint32_t count, const Bank *first) {
  if (role < RAW_KINDS) tally->present |= 1U << role;
  if (role == ROLE_ERROR) tally->n_errors += count;
  if (role == ROLE_UNKNOWN) tally->n_unknown += count;
  if (role == ROLE_ODIN) {
    tally->n_odin += count;
    tally->odin = *first;
  }
}

/* Steps over the run that starts at `*offset`, entering its banks in `entries` unless that is NULL.
 * Returns their number. The last bank may end past `end`. */
HOT uint32_t follow_run(const uint8_t *bytes, size_t *offset, size_t end, RawBank *entries) {
  const uint64_t run = load_header(bytes + *offset) & RUN_BITS;
  size_t at = *offset;
  uint32_t count = 0;
  for (; at + BANK_HEADER_SIZE <= end; count++) {
    const uint64_t header = load_header(bytes + at);
    const uint32_t length = load_u16(bytes + at + 2);
    if ((header & RUN_BITS) != run || length < BANK_HEADER_SIZE) break;
    __builtin_prefetch(bytes + at + PREFETCH_DISTANCE);
    __builtin_prefetch(bytes + at + PREFETCH_DISTANCE + CACHE_LINE);
    if (entries)
      entries[count] = (RawBank){.offset = at + BANK_HEADER_SIZE,
                                 .size = length - BANK_HEADER_SIZE,
                                 .source = header >> 48,
                                 .type = header >> 32,
                                 .version = header >> 40};
    at += pad_to_word(length);
  }
  *offset = at;
  return count;
}

/* Indexes the banks in bytes[offset, end). Returns false if they are malformed. */
static bool index_body(const uint8_t *bytes, size_t offset, size_t end, Buffer *tables,
                       Tally *tally) {
  while (offset < end) {
    size_t after_first = offset;
    Bank first;
    if (!bank_next(bytes, end, &after_first, &first)) return false;
    const unsigned role = bank_role(first.type, first.source);
    uint32_t count;
    if (is_wanted(tally, role)) {
      const size_t most = (end - offset) / BANK_HEADER_SIZE;
      RawBank *entries = (RawBank *)buffer_reserve(&tables[role], most * sizeof *entries);
      count = follow_run(bytes, &offset, end, entries);
      tables[role].size += count * sizeof *entries;
    } else {
      count = follow_run(bytes, &offset, end, NULL);
    }
    count_run(tally, role, count, &first);
  }
  return offset == end;
}

static void index_fragments(const Batch *batch, uint32_t event, Buffer *tables, Tally *tally) {
  const RawBank *run = batch_fragments(batch, event), *end = run + batch->packet->n_blocks;
  for (const RawBank *next = run; run < end; run = next) {
    while (next < end && next->type == run->type &&
           (next->source ^ run->source) >> SUBSYSTEM_SHIFT == 0)
      next++;
    const Bank first = bank_at(batch->bytes, run);
    const unsigned role = bank_role(first.type, first.source);
    if (is_wanted(tally, role)) buffer_append(&tables[role], run, (next - run) * sizeof *run);
    count_run(tally, role, next - run, &first);
  }
}

static void *resized(Buffer *buffer, size_t size) {
  buffer->size = 0;
  return buffer_extend(buffer, size);
}

static void begin_index(BankIndex *index, uint32_t count) {
  struct IndexStorage *storage = index->storage ? index->storage : allocate(1, sizeof *storage);
  *index = (BankIndex){.position = resized(&storage->position, count * sizeof(uint32_t)),
                       .odin = resized(&storage->odin, count * sizeof(Odin)),
                       .flags = resized(&storage->flags, count * sizeof(uint32_t)),
                       .present = resized(&storage->present, count * sizeof(uint32_t)),
                       .storage = storage};
  for (size_t kind = 0; kind < RAW_KINDS; kind++) {
    resized(&storage->banks[kind], 0);
    uint32_t *first = resized(&storage->first[kind], ((size_t)count + 1) * sizeof *first);
    first[0] = 0;
    index->raw[kind].first = first;
  }
}

static void keep_event(BankIndex *index, uint32_t position, const Tally *tally) {
  const uint32_t event = index->n_events++;
  index->position[event] = position;
  index->odin[event] = tally->n_odin == 1 ? odin_decode(&tally->odin) : (Odin){0};
  index->flags[event] =
      (index->odin[event].valid ? 0 : FLAG_BAD_ODIN) | (tally->n_errors ? FLAG_ERROR_BANK : 0);
  index->present[event] = tally->present;
  index->error_banks += tally->n_errors;
  index->unknown_banks += tally->n_unknown;
  for (size_t kind = 0; kind < RAW_KINDS; kind++)
    ((uint32_t *)index->storage->first[kind].data)[event + 1] =
        index->storage->banks[kind].size / sizeof(RawBank);
}

static void drop_event(BankIndex *index, Batch *batch, uint32_t position) {
  for (size_t kind = 0; kind < RAW_KINDS; kind++)
    index->storage->banks[kind].size = index->raw[kind].first[index->n_events] * sizeof(RawBank);
  Event *event = &batch_events(batch)[position];
  if (event->reported) return; /* a batch is indexed again when it is split or repeated */
  event->reported = true;
  Error error = {"the event is more than 4 GiB from the start of its batch: use smaller batches"};
  banks_check(batch->bytes + event->offset, event->size, &error);
  batch_report(batch, position, error.message);
}

void batch_index(Batch *batch, uint32_t first, uint32_t count, uint32_t wanted, BankIndex *index) {
  begin_index(index, count);
  Buffer *tables = index->storage->banks;
  const Event *events = batch_events(batch);
  const size_t base = count ? events[first].offset : 0;
  const uint8_t *bytes = count ? batch->bytes + base : NULL;
  for (uint32_t position = first; position < first + count; position++) {
    const size_t start = events[position].offset - base, end = start + events[position].size;
    Tally tally = {.wanted = wanted};
    if (batch->packet) index_fragments(batch, position, tables, &tally);
    if (batch->packet || (end <= UINT32_MAX && index_body(bytes, start, end, tables, &tally)))
      keep_event(index, position, &tally);
    else
      drop_event(index, batch, position);
  }
  for (size_t kind = 0; kind < RAW_KINDS; kind++) {
    index->raw[kind].bytes = bytes;
    index->raw[kind].banks = (const RawBank *)tables[kind].data;
  }
}

void bank_index_free(BankIndex *index) {
  struct IndexStorage *storage = index->storage;
  *index = (BankIndex){0};
  if (!storage) return;
  buffer_free(&storage->position);
  buffer_free(&storage->odin);
  buffer_free(&storage->flags);
  buffer_free(&storage->present);
  for (size_t kind = 0; kind < RAW_KINDS; kind++) {
    buffer_free(&storage->banks[kind]);
    buffer_free(&storage->first[kind]);
  }
  free(storage);
}

const char *raw_kind_name(RawKind kind) {
  static const char *const NAMES[RAW_KINDS] = {
      [RAW_VELO_CLUSTERS] = "velo_clusters",
      [RAW_VELO_PIXELS] = "velo_pixels",
      [RAW_UT] = "ut",
      [RAW_SCIFI] = "scifi",
      [RAW_MUON] = "muon",
      [RAW_ECAL] = "ecal",
      [RAW_PLUME] = "plume",
  };
  return NAMES[kind];
}
