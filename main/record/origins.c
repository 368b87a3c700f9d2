#include "main/record/origins.h"

/* Where batches overlap, a record may be of one that lists no events. */
Trust trust_in_origins(const StoredRecord *stored, bool is_damaged) {
  const Doubts *doubts = &stored->record.doubts;
  if (!stored->found || doubts->too_low) return TRUST_NONE;
  return is_damaged || (doubts->too_high && !stored->names_all_events) ? TRUST_PARTIAL : TRUST_FULL;
}

static bool has_event(const StoredRecord *stored, const StoredBatch *batch, uint32_t run,
                      uint64_t number) {
  for (size_t r = 0; batch->counts.basis.run == run && r < batch->n_ranges; r++) {
    const EventRange *range = ranges_at(&stored->batch_ranges, batch->first_range + r);
    if (range->first <= number && number <= range->last) return true;
  }
  return false;
}

/* For a daemon that was sent an event twice. A batch has a line for each run, all with one end.
 * Later batches that kept nothing have that end too, so the first line with the event is its own.
 */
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
  return ORIGIN_UNKNOWN;
}

uint64_t origin_of(Origins *origins, uint64_t position, uint32_t run, uint64_t number) {
  const StoredRecord *stored = origins->stored;
  const RunRecord *record = &stored->record;
  if (record->doubts.mixed) return ORIGIN_UNKNOWN;
  if (stored->found && !record->closed && position >= record->contents.size)
    return ORIGIN_UNCOUNTED;
  uint64_t id;
  const size_t sets = ranges_find(&record->runs.ranges, run, number, &id);
  if (sets > 1) return origin_by_position(origins, position, run, number);
  return !sets && stored->names_all_events && !record->doubts.too_low ? ORIGIN_UNCOUNTED : id;
}
