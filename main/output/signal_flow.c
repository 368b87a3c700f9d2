#include "main/output/signal_flow.h"

#include "device/model/calo.h"
#include "device/model/vertices.h"
#include "main/output/cuts.h"
#include "main/output/shown.h"

#include <stdlib.h>

enum { STEP_INPUT, STEP_EVENT, STEP_FOUND };
enum { NO_SLOT = -1, MASK_BITS = 64 };
#define NEVER SIZE_MAX

/* A cut of the selection that makes `table`, or the algorithm that makes it. */
typedef struct {
  int table;
  size_t cut;
  char *name;
} FlowStep;

typedef struct {
  int table, chosen;     /* `chosen` is the Selection that its rows must pass, or NO_TABLE */
  int daughters[2];      /* earlier slots, or NO_SLOT */
  const TuplePart *part; /* if it is a track or a cluster */
  size_t opens, closes;  /* the steps that make its rows, and that combine them */
} Slot;

struct SignalFlow {
  const Sequence *sequence;
  const Tuple *tuple;
  Buffer steps, slots; /* the last slot is the candidate's */
};

size_t signal_flow_steps(const SignalFlow *flow) { return flow->steps.size / sizeof(FlowStep); }

static FlowStep *step_at(const SignalFlow *flow, size_t step) {
  return (FlowStep *)flow->steps.data + step;
}

const char *signal_flow_step_name(const SignalFlow *flow, size_t step) {
  return step_at(flow, step)->name;
}

static int count_slots(const SignalFlow *flow) { return (int)(flow->slots.size / sizeof(Slot)); }
static Slot *slot_at(const SignalFlow *flow, int slot) { return (Slot *)flow->slots.data + slot; }

/* The number of steps, if there is no such one. */
static size_t find_step(const SignalFlow *flow, int table, size_t cut) {
  size_t step = 0;
  while (step < signal_flow_steps(flow) &&
         (step_at(flow, step)->table != table || step_at(flow, step)->cut != cut))
    step++;
  return step;
}

static void append_step(SignalFlow *flow, int table, size_t cut, const char *name) {
  buffer_append(&flow->steps, &(FlowStep){table, cut, copy_string(name)}, sizeof(FlowStep));
}

/* What several slots share is one step. */
static size_t add_step(SignalFlow *flow, int table, size_t cut) {
  const size_t step = find_step(flow, table, cut);
  if (step < signal_flow_steps(flow)) return step;
  const Node *maker = maker_of(flow->sequence, table);
  Buffer name = {0};
  buffer_printf(&name, "%s", maker->name);
  if (maker->program) buffer_printf(&name, ": %s", maker->program->cuts[cut]);
  append_step(flow, table, cut, (const char *)name.data);
  buffer_free(&name);
  return step;
}

static size_t count_cuts(const Node *maker) { return maker->program ? maker->program->n_cuts : 0; }

static void add_selection(SignalFlow *flow, int chosen, bool *wanted) {
  if (chosen == NO_TABLE) return;
  const Node *maker = maker_of(flow->sequence, chosen);
  want_tables(maker, wanted);
  for (size_t cut = 0; cut < count_cuts(maker); cut++) {
    const int named = selection_in_cut(flow->sequence, maker, cut);
    add_selection(flow, named, wanted);
    if (named == NO_TABLE) add_step(flow, chosen, cut);
  }
  if (maker->program) return;
  add_selection(flow, selection_given(flow->sequence, maker, chosen), wanted);
  add_step(flow, chosen, 0);
}

/* `combine` has an input for each daughter. Of the two of `pairs`, only one binds each track; what
 * the other costs is put down to the pairing. */
static int selection_of_daughter(const Sequence *sequence, const Node *maker, int side, int rows) {
  for (size_t p = 0; p < maker->algorithm->n_parameters; p++) {
    const char *name = maker->algorithm->parameters[p].name;
    if (strcmp(name, side ? "second_chosen" : "first_chosen") == 0 || strcmp(name, "both") == 0)
      return maker->settings[p].table;
  }
  return selection_given(sequence, maker, rows);
}

static int daughter_table(const Sequence *sequence, int table, int side) {
  const char *type = sequence->tables[table].type->name;
  if (strcmp(type, "PhotonPairs") == 0) return sequence_numbered(sequence, table, "clusters");
  if (strcmp(type, "Vertices") != 0) return NO_TABLE;
  return sequence_numbered(sequence, table, side ? "second" : "first");
}

static const TuplePart *final_part(const Tuple *tuple, int table) {
  for (size_t p = 0; p < tuple_part_count(tuple); p++)
    if (tuple_part(tuple, p)->table == table && tuple_part(tuple, p)->kind != PART_COMBINATION)
      return tuple_part(tuple, p);
  return NULL;
}

static int add_slot(SignalFlow *flow, int table, int chosen, bool *wanted) {
  const Sequence *sequence = flow->sequence;
  Slot slot = {table,      chosen, {NO_SLOT, NO_SLOT}, final_part(flow->tuple, table),
               STEP_FOUND, NEVER};
  const int rows[] = {daughter_table(sequence, table, 0), daughter_table(sequence, table, 1)};
  if (rows[0] != NO_TABLE && rows[1] != NO_TABLE) {
    const int made = sequence->tables[table].rows;
    for (int side = 0; side < 2; side++) {
      const int own = selection_of_daughter(sequence, maker_of(sequence, made), side, rows[side]);
      slot.daughters[side] = add_slot(flow, rows[side], own, wanted);
    }
    slot.opens = add_step(flow, made, 0);
    for (int side = 0; side < 2; side++) slot_at(flow, slot.daughters[side])->closes = slot.opens;
  }
  wanted[table] = true;
  add_selection(flow, chosen, wanted);
  buffer_append(&flow->slots, &slot, sizeof slot);
  return count_slots(flow) - 1;
}

SignalFlow *signal_flow_create(const Sequence *sequence, const Tuple *tuple, bool *wanted) {
  if (!tuple_part_count(tuple)) return NULL;
  SignalFlow *flow = allocate(1, sizeof *flow);
  *flow = (SignalFlow){.sequence = sequence, .tuple = tuple};
  append_step(flow, NO_TABLE, 0, "input");
  append_step(flow, NO_TABLE, 0, "required of the event");
  append_step(flow, NO_TABLE, 0, "tracks and clusters found");
  const Line *line = &sequence->lines[tuple->line];
  add_slot(flow, line->candidates, line->chosen, wanted);
  append_step(flow, NO_TABLE, 0, "accepted after scales");
  return flow;
}

void signal_flow_destroy(SignalFlow *flow) {
  if (!flow) return;
  for (size_t step = 0; step < signal_flow_steps(flow); step++) free(step_at(flow, step)->name);
  buffer_free(&flow->steps);
  buffer_free(&flow->slots);
  free(flow);
}

/* A row that is made of the signal, with a bit for each of its tracks and clusters. */
typedef struct {
  uint64_t mask;
  size_t dropped; /* the step that drops it */
} Filler;

typedef struct {
  Buffer masks, fillers; /* a mask for each row; 0 unless it is a Filler */
  bool is_open;
} SlotRows;

/* One event. */
typedef struct {
  const SignalFlow *flow;
  TupleTruth *truth;
  SlotRows *slots;
  Buffer particles, scratch;
} Search;

static EventView view_of(const Search *search, int table) {
  return (EventView){search->truth->results, search->truth->event, table};
}

static size_t step_that_drops(Search *search, int chosen, uint32_t row) {
  if (chosen == NO_TABLE) return NEVER;
  const SignalFlow *flow = search->flow;
  const Results *results = search->truth->results;
  const uint32_t event = search->truth->event;
  const Node *maker = maker_of(flow->sequence, chosen);
  if (!runs_on(maker, results, event) || row >= view_rows(view_of(search, chosen)))
    return STEP_EVENT;
  if (is_chosen(&results->tables[chosen], event, row)) return NEVER;
  const size_t cut = count_cuts_passed(maker, results, event, row, &search->scratch);
  const int earlier = maker->program ? selection_in_cut(flow->sequence, maker, cut)
                                     : selection_given(flow->sequence, maker, chosen);
  const size_t step = step_that_drops(search, earlier, row);
  return step != NEVER ? step : find_step(flow, chosen, cut);
}

static uint64_t final_mask(Search *search, const TuplePart *part, uint32_t row) {
  const Association own = final_association(search->truth, part, row);
  if (!own.is_signal) return 0;
  const int64_t particle = 2 * (int64_t)own.key + own.is_cluster;
  const int64_t *known = (const int64_t *)search->particles.data;
  const size_t count = search->particles.size / sizeof particle;
  size_t bit = 0;
  while (bit < count && known[bit] != particle) bit++;
  if (bit == count) buffer_append(&search->particles, &particle, sizeof particle);
  return UINT64_C(1) << bit % MASK_BITS;
}

static uint64_t daughter_mask(const Search *search, const Slot *slot, int side, uint32_t row) {
  const EventView view = view_of(search, slot->table);
  const bool of_photons =
      strcmp(search->flow->sequence->tables[slot->table].type->name, "PhotonPairs") == 0;
  const uint32_t own = of_photons ? VIEW(PhotonPairs, view).clusters[row][side]
                       : side     ? (uint32_t)VIEW(Vertices, view).second[row]
                                  : (uint32_t)VIEW(Vertices, view).first[row];
  const Buffer *masks = &search->slots[slot->daughters[side]].masks;
  return own < masks->size / sizeof(uint64_t) ? ((const uint64_t *)masks->data)[own] : 0;
}

static uint64_t mask_of(Search *search, const Slot *slot, uint32_t row) {
  if (slot->daughters[0] == NO_SLOT) return slot->part ? final_mask(search, slot->part, row) : 0;
  const uint64_t first = daughter_mask(search, slot, 0, row);
  const uint64_t second = first ? daughter_mask(search, slot, 1, row) : 0;
  return second && !(first & second) ? first | second : 0;
}

static void find_fillers(Search *search, const Slot *slot, SlotRows *rows) {
  const uint32_t n_rows = view_rows(view_of(search, slot->table));
  uint64_t *masks = buffer_resize(&rows->masks, n_rows * sizeof *masks);
  for (uint32_t row = 0; row < n_rows; row++) {
    masks[row] = mask_of(search, slot, row);
    if (!masks[row]) continue;
    const Filler filler = {masks[row], step_that_drops(search, slot->chosen, row)};
    buffer_append(&rows->fillers, &filler, sizeof filler);
  }
}

static bool fits(const Filler *filler, size_t step, uint64_t used) {
  return filler->dropped > step && !(filler->mask & used);
}

/* The open slot with the fewest choices, where a search fails soonest; NULL if none is open. */
static SlotRows *tightest_slot(const Search *search, size_t step, uint64_t used) {
  SlotRows *tightest = NULL;
  size_t fewest = SIZE_MAX;
  for (SlotRows *rows = search->slots; rows < search->slots + count_slots(search->flow); rows++) {
    if (!rows->is_open) continue;
    size_t count = 0;
    for (size_t i = 0; i < rows->fillers.size / sizeof(Filler); i++)
      count += fits((const Filler *)rows->fillers.data + i, step, used);
    if (count >= fewest) continue;
    tightest = rows;
    fewest = count;
  }
  return tightest;
}

static bool can_fill(const Search *search, size_t step, uint64_t used) {
  SlotRows *rows = tightest_slot(search, step, used);
  if (!rows) return true;
  bool filled = false;
  rows->is_open = false;
  for (size_t i = 0; !filled && i < rows->fillers.size / sizeof(Filler); i++) {
    const Filler *filler = (const Filler *)rows->fillers.data + i;
    filled = fits(filler, step, used) && can_fill(search, step, used | filler->mask);
  }
  rows->is_open = true;
  return filled;
}

static bool survives(const Search *search, size_t step) {
  for (int s = 0; s < count_slots(search->flow); s++) {
    const Slot *slot = slot_at(search->flow, s);
    search->slots[s].is_open = slot->opens <= step && step < slot->closes;
  }
  return can_fill(search, step, 0);
}

size_t signal_flow_follow(const SignalFlow *flow, TupleTruth *truth) {
  if (!truth->is_reconstructible) return 0;
  const Line *line = &flow->sequence->lines[flow->tuple->line];
  if (!runs_on(maker_of(flow->sequence, line->chosen), truth->results, truth->event))
    return STEP_EVENT;
  Search search = {flow, truth, .slots = allocate((size_t)count_slots(flow), sizeof(SlotRows))};
  for (int s = 0; s < count_slots(flow); s++)
    find_fillers(&search, slot_at(flow, s), &search.slots[s]);
  const size_t scales = signal_flow_steps(flow) - 1;
  size_t step = STEP_FOUND;
  while (step < scales && survives(&search, step)) step++;
  for (int s = 0; s < count_slots(flow); s++) {
    buffer_free(&search.slots[s].masks);
    buffer_free(&search.slots[s].fillers);
  }
  free(search.slots);
  buffer_free(&search.particles);
  buffer_free(&search.scratch);
  const Decision *decision = &truth->results->decisions[truth->event];
  return step + (step == scales && decision->candidates[flow->tuple->line]);
}
