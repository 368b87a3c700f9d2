#include "main/record/ranges.h"

#include "host/io/reports.h"

#include <stdlib.h>
#include <xxhash.h>

/* Any reader of JSON keeps a number of this many bits. */
enum { EXACT_BITS = 53 };

size_t ranges_count(const EventRanges *ranges) { return ranges->entries.size / sizeof(EventRange); }

const EventRange *ranges_at(const EventRanges *ranges, size_t index) {
  return (const EventRange *)ranges->entries.data + index;
}

static bool same_set(const EventRange *one, const EventRange *other) {
  return one->run == other->run && one->adjustments == other->adjustments;
}

static bool join(EventRange *range, const EventRange *next) {
  const bool leaves_gap = next->first > range->last && next->first - range->last > 1;
  if (!same_set(range, next) || next->first < range->first || leaves_gap) return false;
  if (next->last > range->last) range->last = next->last;
  return true;
}

void ranges_add(EventRanges *ranges, EventRange range) {
  const size_t count = ranges_count(ranges);
  if (!count || !join((EventRange *)ranges->entries.data + count - 1, &range))
    buffer_append(&ranges->entries, &range, sizeof range);
}

void ranges_add_all(EventRanges *ranges, const EventRanges *other, bool unadjusted) {
  for (size_t i = 0; i < ranges_count(other); i++)
    if (unadjusted || ranges_at(other, i)->adjustments) ranges_add(ranges, *ranges_at(other, i));
}

static int compare(uint64_t one, uint64_t other) { return (one > other) - (one < other); }

static int by_set_and_event(const void *one, const void *other) {
  const EventRange *a = one, *b = other;
  if (a->run != b->run) return compare(a->run, b->run);
  return same_set(a, b) ? compare(a->first, b->first) : compare(a->adjustments, b->adjustments);
}

void ranges_sort(EventRanges *ranges) {
  const size_t count = ranges_count(ranges);
  if (!count) return;
  EventRange *all = (EventRange *)ranges->entries.data, *last = all;
  qsort(all, count, sizeof *all, by_set_and_event);
  for (size_t i = 1; i < count; i++)
    if (!join(last, &all[i])) *++last = all[i];
  ranges->entries.size = (size_t)(last + 1 - all) * sizeof *all;
}

/* The place of the first range that comes after `key`. */
static size_t place_after(const EventRanges *ranges, EventRange key) {
  size_t low = 0;
  for (size_t high = ranges_count(ranges); low < high;) {
    const size_t middle = (low + high) / 2;
    if (by_set_and_event(ranges_at(ranges, middle), &key) <= 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

bool ranges_have(const EventRanges *ranges, uint32_t run, uint64_t adjustments, uint64_t event) {
  const EventRange key = {run, adjustments, event, event};
  const size_t place = place_after(ranges, key);
  const EventRange *before = place ? ranges_at(ranges, place - 1) : NULL;
  return before && same_set(before, &key) && event <= before->last;
}

size_t ranges_find(const EventRanges *ranges, uint32_t run, uint64_t event, uint64_t *adjustments) {
  size_t found = 0;
  *adjustments = 0;
  for (uint64_t set = 0;;) {
    if (ranges_have(ranges, run, set, event) && !found++) *adjustments = set;
    const size_t next = place_after(ranges, (EventRange){run, set, UINT64_MAX, UINT64_MAX});
    if (next == ranges_count(ranges) || ranges_at(ranges, next)->run != run) return found;
    set = ranges_at(ranges, next)->adjustments;
  }
}

/* Where two ranges overlap, one of them starts. */
bool ranges_overlap(const EventRanges *ranges) {
  uint64_t unused;
  for (size_t i = 0; i < ranges_count(ranges); i++)
    if (ranges_find(ranges, ranges_at(ranges, i)->run, ranges_at(ranges, i)->first, &unused) > 1)
      return true;
  return false;
}

json_t *ranges_json(const EventRanges *ranges, uint32_t run, uint64_t adjustments) {
  EventRanges chosen = {0};
  for (size_t i = 0; i < ranges_count(ranges); i++)
    if (same_set(ranges_at(ranges, i), &(EventRange){.run = run, .adjustments = adjustments}))
      ranges_add(&chosen, *ranges_at(ranges, i));
  ranges_sort(&chosen);
  json_t *list = ranges_count(&chosen) ? json_array() : NULL;
  for (size_t i = 0; i < ranges_count(&chosen); i++)
    json_array_append_new(list, json_pack("[II]", (json_int_t)ranges_at(&chosen, i)->first,
                                          (json_int_t)ranges_at(&chosen, i)->last));
  buffer_free(&chosen.entries);
  return list;
}

bool ranges_parse(EventRanges *ranges, const json_t *list, uint32_t run, uint64_t adjustments,
                  Error *error) {
  if (!json_array_size(list)) return FAIL(error, "its events are not a list of ranges");
  size_t index;
  json_t *pair;
  json_array_foreach(list, index, pair) {
    json_int_t first, last;
    if (json_unpack(pair, "[II!]", &first, &last) != 0 || (uint64_t)first > (uint64_t)last)
      return FAIL(error, "range %zu of its events is not a first and a last number", index + 1);
    ranges_add(ranges, (EventRange){run, adjustments, (uint64_t)first, (uint64_t)last});
  }
  return true;
}

static bool hash_bank(const Bank *bank, void *context) {
  uint64_t *hash = context;
  const uint64_t header = (uint64_t)bank->type << 24 | (uint64_t)bank->version << 16 | bank->source;
  if (!is_hlt1_report(bank))
    *hash = XXH3_64bits_withSeed(bank->payload, bank->size, *hash + header);
  return true;
}

uint64_t input_banks_hash(const Batch *batch, uint32_t position, uint64_t seed) {
  batch_visit_banks(batch, position, hash_bank, &seed);
  return seed;
}

uint64_t range_number(const Odin *odin, const Batch *batch, uint32_t position) {
  return odin->run || odin->event_number
             ? odin->event_number
             : input_banks_hash(batch, position, 0) >> (64 - EXACT_BITS);
}
