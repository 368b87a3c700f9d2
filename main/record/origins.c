#include "main/record/origins.h"

#include <stdlib.h>

/* Where batches overlap, a record may be of one that lists no events. */
Trust trust_in_origins(const StoredRecord *stored, bool is_damaged) {
  const Doubts *doubts = &stored->record.doubts;
  if (!stored->found || doubts->too_low) return TRUST_NONE;
  return is_damaged || (doubts->too_high && !stored->names_all_events) ? TRUST_PARTIAL : TRUST_FULL;
}

static int compare_with_range(const void *key, const void *item) {
  const uint64_t number = *(const uint64_t *)key;
  const EventRange *range = item;
  return number < range->first ? -1 : number > range->last;
}

static bool has_event(const StoredRecord *stored, const StoredBatch *batch, uint32_t run,
                      uint64_t number) {
  return batch->counts.basis.run == run && batch->n_ranges &&
         bsearch(&number, ranges_at(&stored->batch_ranges, batch->first_range), batch->n_ranges,
                 sizeof(EventRange), compare_with_range);
}

/* A daemon may have been sent an event twice, but its journal says where each batch ends. A batch
 * has a line for each run, all with one end. Later batches that kept nothing have that end too, so
 * the first line with the event is its own. There is none if the daemon died between two lines. */
static uint64_t origin_by_position(Origins *origins, uint64_t position, uint32_t run,
                                   uint64_t number) {
  const StoredRecord *stored = origins->stored;
  const size_t count = stored_batch_count(stored);
  while (origins->batch < count && stored_batch_at(stored, origins->batch)->end <= position)
    origins->batch++;
  for (size_t b = origins->batch; b < count; b++) {
    const StoredBatch *batch = stored_batch_at(stored, b);
    if (batch->end != stored_batch_at(stored, origins->batch)->end) break;
    if (has_event(stored, batch, run, number)) return batch->counts.basis.adjustments;
  }
  return ORIGIN_UNCOUNTED;
}

uint64_t origin_of(Origins *origins, uint64_t position, uint32_t run, uint64_t number) {
  const StoredRecord *stored = origins->stored;
  const RunRecord *record = &stored->record;
  if (record->doubts.mixed || (record->uncounted && !stored->names_all_events))
    return ORIGIN_UNKNOWN;
  if (stored->found && !record->closed && position >= record->contents.size)
    return ORIGIN_UNCOUNTED;
  const size_t count = stored_batch_count(stored);
  if (stored->names_all_events && count && stored_batch_at(stored, count - 1)->end)
    return origin_by_position(origins, position, run, number);
  uint64_t id;
  const size_t sets = ranges_find(&record->runs.ranges, run, number, &id);
  if (sets > 1) return ORIGIN_UNKNOWN;
  return !sets && stored->names_all_events && !record->doubts.too_low ? ORIGIN_UNCOUNTED : id;
}
