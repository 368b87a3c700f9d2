/* Which events ran under which adjustments, as ranges of consecutive event numbers. */
#pragma once

#include "host/io/batch.h"

#include <jansson.h>

typedef struct {
  uint32_t run;
  uint64_t adjustments; /* their id; 0 for none */
  uint64_t first, last;
} EventRange;

/* Zero-initialise it. */
typedef struct {
  Buffer entries;
} EventRanges;

size_t ranges_count(const EventRanges *ranges);
const EventRange *ranges_at(const EventRanges *ranges, size_t index);

void ranges_add(EventRanges *ranges, EventRange range);

/* Without `unadjusted`, it leaves out the events that ran under no adjustment. */
void ranges_add_all(EventRanges *ranges, const EventRanges *other, bool unadjusted);

/* Orders and joins them, which the next three need. */
void ranges_sort(EventRanges *ranges);

/* Whether the event ran under these adjustments. */
bool ranges_have(const EventRanges *ranges, uint32_t run, uint64_t adjustments, uint64_t event);

/* Returns how many sets of adjustments the event ran under. `adjustments` gets the first, or 0. */
size_t ranges_find(const EventRanges *ranges, uint32_t run, uint64_t event, uint64_t *adjustments);

/* Whether any event ran under more than one. */
bool ranges_overlap(const EventRanges *ranges);

/* A new list of [first, last], in order; or NULL if no event of the run ran under these. */
json_t *ranges_json(const EventRanges *ranges, uint32_t run, uint64_t adjustments);
bool ranges_parse(EventRanges *ranges, const json_t *list, uint32_t run, uint64_t adjustments,
                  Error *error);

/* A hash of an event's banks other than HLT1's reports, so a trigger's output has the same. */
uint64_t input_banks_hash(const Batch *batch, uint32_t position, uint64_t seed);

/* The number that stands for an event in a range. Without ODIN, it is made from the banks. */
uint64_t range_number(const Odin *odin, const Batch *batch, uint32_t position);
