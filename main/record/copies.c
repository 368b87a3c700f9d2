/* The batches of all inputs are sorted, so that the copies of each come together. The copy whose
 * adjustments have the lowest id is chosen, which is the one without any if there is such a one.
 * That does not depend on what a copy accepted, so it biases no efficiency; and the files of every
 * route come to the same choice. A copy that may lack records gives way to one that has them all.
 */
#include "main/record/copies.h"

#include "main/record/sorter.h"

#include <stdlib.h>
#include <string.h>

enum { WRITE_SIZE = 1 << 20 };

/* A batch is sorted as one of these for each range of its events, or as one without a range. */
typedef struct {
  RunCounts counts;
  uint64_t first, last;
  bool has_range, is_routed, is_incomplete;
} Piece;

typedef struct {
  RunCounts counts;
  bool is_incomplete; /* in every input that has it */
} Copy;

struct Copies {
  RunRecord *record;
  Sorter *pieces;
  bool has_inputs, routes_differ;

  /* Of chosen copies: lowest to highest event of those that list none; the events of those that are
   * incomplete. The record has all that are listed. */
  EventRanges spans, incomplete;

  /* While the sorted pieces go by. */
  Buffer group;       /* Copy: those of the present batch, in order of adjustments */
  EventRanges events; /* of that batch, as if without adjustments */
  uint32_t last_run;
  uint64_t highest_event; /* so far in that run */
  OutputFile *journal;
  Buffer journal_text;
};

static int compare(uint64_t one, uint64_t other) { return (one > other) - (one < other); }

/* 0 for copies. Of events without ODIN, the input's digest has only the sizes; but they are all
 * written, so the other digest tells them apart. */
static int compare_batches(const RunCounts *a, const RunCounts *b) {
  Basis basis = a->basis;
  basis.adjustments = b->basis.adjustments;
  int order = compare(a->basis.run, b->basis.run);
  if (!order) order = compare(a->lowest_event, b->lowest_event);
  if (!order) order = compare(a->highest_event, b->highest_event);
  if (!order) order = compare(a->input_digest, b->input_digest);
  if (!order && (!a->input_digest || (!a->basis.run && !a->highest_event)))
    order = compare(a->digest, b->digest);
  return order ? order : basis_compare(&basis, &b->basis);
}

static int by_batch_and_adjustments(const void *one, const void *other) {
  const RunCounts *a = &((const Piece *)one)->counts, *b = &((const Piece *)other)->counts;
  int order = compare_batches(a, b);
  if (!order) order = compare(a->basis.adjustments, b->basis.adjustments);
  return order ? order : memcmp(a, b, sizeof *a);
}

Copies *copies_create(RunRecord *record, const char *scratch_folder) {
  Copies *copies = allocate(1, sizeof *copies);
  copies->record = record;
  copies->pieces = sorter_create(sizeof(Piece), by_batch_and_adjustments, scratch_folder);
  return copies;
}

void copies_free(Copies *copies) {
  if (!copies) return;
  sorter_destroy(copies->pieces);
  buffer_free(&copies->spans.entries);
  buffer_free(&copies->incomplete.entries);
  buffer_free(&copies->group);
  buffer_free(&copies->events.entries);
  buffer_free(&copies->journal_text);
  free(copies);
}

/* The merged file is a route's only if all its inputs are that route's. */
static void note_route(Copies *copies, const RoutingBits *route) {
  RoutingBits *own = &copies->record->route;
  copies->routes_differ |= copies->has_inputs && memcmp(own, route, sizeof *own) != 0;
  copies->has_inputs = true;
  *own = copies->routes_differ ? (RoutingBits){0} : *route;
}

bool copies_add(Copies *copies, const StoredRecord *stored, bool is_damaged, Error *error) {
  if (stored->found) note_route(copies, &stored->record.route);
  for (size_t b = 0; b < stored_batch_count(stored); b++) {
    const StoredBatch *batch = stored_batch_at(stored, b);
    Piece piece;
    memset(&piece, 0, sizeof piece); /* its padding goes to the disk too */
    piece.counts = batch->counts;
    piece.has_range = batch->n_ranges > 0;
    piece.is_routed = is_route(&stored->record.route);
    piece.is_incomplete = is_damaged || batch->is_incomplete;
    if (!piece.has_range && !sorter_add(copies->pieces, &piece, error)) return false;
    for (size_t r = 0; r < batch->n_ranges; r++) {
      const EventRange *range = ranges_at(&stored->batch_ranges, batch->first_range + r);
      piece.first = range->first;
      piece.last = range->last;
      if (!sorter_add(copies->pieces, &piece, error)) return false;
    }
  }
  return true;
}

static bool write_journal(Copies *copies, Error *error) {
  Buffer *text = &copies->journal_text;
  const size_t size = text->size;
  text->size = 0;
  return !copies->journal || output_file_write(copies->journal, text->data, size, error);
}

/* Different batches whose event numbers overlap may have events in common, as when a feeder has
 * started again and cut the same events in other places. Run 0 has no numbers to go by. */
static void check_overlap(Copies *copies, const RunCounts *batch) {
  const bool same_run = batch->basis.run && batch->basis.run == copies->last_run;
  copies->record->doubts.too_high |= same_run && batch->lowest_event <= copies->highest_event;
  if (!same_run || batch->highest_event > copies->highest_event)
    copies->highest_event = batch->highest_event;
  copies->last_run = batch->basis.run;
}

static void count_copy(Copies *copies, const Copy *copy) {
  const RunCounts *counts = &copy->counts;
  const uint32_t run = counts->basis.run;
  const uint64_t id = counts->basis.adjustments;
  RunList *runs = &copies->record->runs;
  check_overlap(copies, counts);
  run_list_add(runs, counts);
  for (size_t r = 0; r < ranges_count(&copies->events); r++) {
    EventRange range = *ranges_at(&copies->events, r);
    if (copy->is_incomplete) ranges_add(&copies->incomplete, range);
    range.adjustments = id;
    ranges_add(&runs->ranges, range);
  }
  if (!ranges_count(&copies->events))
    ranges_add(&copies->spans, (EventRange){run, id, counts->lowest_event,
                                            run ? counts->highest_event : UINT64_MAX});
  journal_print_chosen(&copies->journal_text, counts, runs, ranges_json(&copies->events, run, 0),
                       copy->is_incomplete);
}

/* Results that differ under the same adjustments come from other events, and count too. */
static bool choose_in_group(Copies *copies, Error *error) {
  const Copy *group = (const Copy *)copies->group.data;
  const size_t count = copies->group.size / sizeof *group;
  size_t chosen = 0;
  while (chosen < count && group[chosen].is_incomplete) chosen++;
  if (chosen == count) chosen = 0;
  ranges_sort(&copies->events);
  for (size_t c = 0; c < count; c++)
    if (group[c].counts.basis.adjustments == group[chosen].counts.basis.adjustments)
      count_copy(copies, &group[c]);
  copies->group.size = copies->events.entries.size = 0;
  return copies->journal_text.size < WRITE_SIZE || write_journal(copies, error);
}

static Copy *last_copy(const Copies *copies) {
  return copies->group.size ? (Copy *)(copies->group.data + copies->group.size) - 1 : NULL;
}

static bool take_piece(const void *item, void *context, Error *error) {
  Copies *copies = context;
  const Piece *piece = item;
  const RunCounts *counts = &piece->counts;
  if (last_copy(copies) && compare_batches(&last_copy(copies)->counts, counts) &&
      !choose_in_group(copies, error))
    return false;
  const Copy copy = {*counts, piece->is_incomplete || (piece->is_routed && copies->routes_differ)};
  Copy *last = last_copy(copies);
  if (last && memcmp(&last->counts, counts, sizeof *counts) == 0)
    last->is_incomplete &= copy.is_incomplete;
  else
    buffer_append(&copies->group, &copy, sizeof copy);
  if (piece->has_range)
    ranges_add(&copies->events, (EventRange){counts->basis.run, 0, piece->first, piece->last});
  return true;
}

bool copies_choose(Copies *copies, OutputFile *journal, Error *error) {
  RunRecord *record = copies->record;
  copies->journal = journal;
  if (!sorter_drain(copies->pieces, take_piece, copies, error) || !choose_in_group(copies, error))
    return false;
  ranges_sort(&record->runs.ranges);
  ranges_sort(&copies->spans);
  ranges_sort(&copies->incomplete);
  record->doubts.mixed |= record->doubts.too_high && ranges_overlap(&record->runs.ranges);
  return write_journal(copies, error);
}

EventStanding copies_standing(const Copies *copies, uint32_t run, uint64_t number,
                              uint64_t adjustments) {
  const EventRanges *listed = &copies->record->runs.ranges;
  uint64_t unused;
  if (ranges_have(listed, run, adjustments, number) ||
      ranges_have(&copies->spans, run, adjustments, number))
    return EVENT_COUNTED;
  if (ranges_find(listed, run, number, &unused))
    return ranges_have(&copies->incomplete, run, 0, number) ? EVENT_UNSETTLED : EVENT_SUPERSEDED;
  return ranges_find(&copies->spans, run, number, &unused) ? EVENT_UNSETTLED : EVENT_UNCOUNTED;
}

bool copies_name_all_events(const Copies *copies) { return !ranges_count(&copies->spans); }
