#include "main/record/distinct.h"

#include <stdlib.h>
#include <string.h>

struct Distinct {
  MergeInputs *inputs;
  Trust *trust; /* for each of them */
  MergedRecord *side_files;
  const Copies *copies;
  Sorter *all, *kept;
  MergeEntry last; /* the one before, of those that were not superseded */
  MergeEntry best; /* of the copies of an event so far; its size is 0 before the first */
  Buffer bytes;    /* two records to compare */
};

static int compare(uint64_t one, uint64_t other) { return (one > other) - (one < other); }

static int by_event(const MergeEntry *a, const MergeEntry *b) {
  return a->run != b->run ? compare(a->run, b->run) : compare(a->event, b->event);
}

/* Records that differ but claim the same event keep their order. */
static int by_event_and_place(const void *one, const void *other) {
  const MergeEntry *a = one, *b = other;
  if (by_event(a, b)) return by_event(a, b);
  return a->file != b->file ? compare(a->file, b->file) : compare(a->position, b->position);
}

/* Copies then follow their original. */
static int by_event_and_hash(const void *one, const void *other) {
  const MergeEntry *a = one, *b = other;
  if (by_event(a, b)) return by_event(a, b);
  if (a->identity != b->identity) return compare(a->identity, b->identity);
  return a->hash == b->hash ? by_event_and_place(a, b) : compare(a->hash, b->hash);
}

Distinct *distinct_create(MergeInputs *inputs, MergedRecord *side_files,
                          const char *scratch_folder) {
  Distinct *distinct = allocate(1, sizeof *distinct);
  *distinct =
      (Distinct){.inputs = inputs,
                 .side_files = side_files,
                 .trust = allocate(inputs->list.count, sizeof(Trust)),
                 .all = sorter_create(sizeof(MergeEntry), by_event_and_hash, scratch_folder),
                 .kept = sorter_create(sizeof(MergeEntry), by_event_and_place, scratch_folder)};
  return distinct;
}

void distinct_free(Distinct *distinct) {
  if (!distinct) return;
  free(distinct->trust);
  sorter_destroy(distinct->all);
  sorter_destroy(distinct->kept);
  buffer_free(&distinct->bytes);
  free(distinct);
}

bool distinct_add(Distinct *distinct, const MergeEntry *entry, Error *error) {
  return sorter_add(distinct->all, entry, error);
}

void distinct_trust(Distinct *distinct, uint32_t file, Trust trust) {
  distinct->trust[file] = trust;
}

static bool append_bytes(Distinct *distinct, const MergeEntry *entry, Error *error) {
  return merge_input_read(distinct->inputs, entry->file,
                          buffer_extend(&distinct->bytes, entry->size), entry->size,
                          entry->position, error);
}

/* `order` is as for memcmp(). Records of different sizes differ in their first word. */
static bool compare_bytes(Distinct *distinct, const MergeEntry *a, const MergeEntry *b, int *order,
                          Error *error) {
  if (!append_bytes(distinct, a, error) || !append_bytes(distinct, b, error)) return false;
  distinct->bytes.size = 0;
  *order = memcmp(distinct->bytes.data, distinct->bytes.data + a->size,
                  a->size < b->size ? a->size : b->size);
  return true;
}

static bool is_unknown(const MergeEntry *entry) {
  return entry->adjustments == ORIGIN_UNCOUNTED || entry->adjustments == ORIGIN_UNKNOWN;
}

static bool differ_by_adjustments(const MergeEntry *a, const MergeEntry *b) {
  return !by_event(a, b) && a->identity == b->identity &&
         (a->adjustments != b->adjustments || is_unknown(a));
}

static EventStanding standing_of(const Distinct *distinct, const MergeEntry *entry) {
  return copies_standing(distinct->copies, entry->run, entry->number, entry->adjustments);
}

static bool keep_best(Distinct *distinct, Error *error) {
  const MergeEntry *best = &distinct->best;
  const bool is_uncounted = best->adjustments == ORIGIN_UNCOUNTED;
  if (is_uncounted) merged_record_add_uncounted(distinct->side_files);
  if (is_uncounted ? standing_of(distinct, best) != EVENT_UNCOUNTED : is_unknown(best))
    merged_record_doubt_adjustments(distinct->side_files);
  return !best->size || sorter_add(distinct->kept, best, error);
}

/* Of two different records of one event, a counted one is kept; else the one that sorts first. */
static bool keep_better(Distinct *distinct, const MergeEntry *entry, Error *error) {
  const bool is_uncounted = entry->adjustments == ORIGIN_UNCOUNTED;
  int order = is_uncounted - (distinct->best.adjustments == ORIGIN_UNCOUNTED);
  if (!order && !is_uncounted) merged_record_doubt_adjustments(distinct->side_files);
  if (!order && !compare_bytes(distinct, entry, &distinct->best, &order, error)) return false;
  if (order < 0) distinct->best = *entry;
  return true;
}

static bool keep_if_distinct(Distinct *distinct, const MergeEntry *entry, Error *error) {
  int order = 1;
  if (entry->hash == distinct->last.hash && entry->size == distinct->last.size &&
      !compare_bytes(distinct, entry, &distinct->last, &order, error))
    return false;
  MergeEntry *best = &distinct->best;
  const bool is_copy = !order || (best->size && differ_by_adjustments(entry, best));
  distinct->last = *entry;
  if (!order && best->hash == entry->hash) {
    if (is_unknown(best) && entry->adjustments != ORIGIN_UNCOUNTED)
      best->adjustments = entry->adjustments;
    return true;
  }
  if (is_copy) return keep_better(distinct, entry, error);
  const bool kept = keep_best(distinct, error);
  *best = *entry;
  return kept;
}

static bool keep_unless_superseded(const void *item, void *context, Error *error) {
  Distinct *distinct = context;
  MergeEntry entry = *(const MergeEntry *)item;
  const Trust trust = distinct->trust[entry.file];
  if (trust != TRUST_NONE && entry.adjustments != ORIGIN_UNKNOWN) {
    const EventStanding standing = standing_of(distinct, &entry);
    if (standing == EVENT_SUPERSEDED && trust == TRUST_FULL) return true;
    if (standing != EVENT_COUNTED) entry.adjustments = ORIGIN_UNCOUNTED;
  }
  return keep_if_distinct(distinct, &entry, error);
}

bool distinct_drain(Distinct *distinct, SortedItemTaker *take, void *context, Error *error) {
  distinct->copies = merged_record_choose(distinct->side_files, error);
  return distinct->copies && sorter_drain(distinct->all, keep_unless_superseded, distinct, error) &&
         keep_best(distinct, error) && sorter_drain(distinct->kept, take, context, error);
}
