#include "host/sim/placement.h"

#include "host/sim/maths.h"

#define MAX_SPREADS 2.0 /* a random shift is cut off here, to stay within what transport allows */

static uint32_t count_of(FaultPart part) {
  switch (part) {
  case PART_VELO_HALF: return 2;
  case PART_VELO_MODULE: return VELO_MODULES;
  case PART_SCIFI_HALF_LAYER: return 2 * SCIFI_LAYERS;
  default: return SCIFI_QUARTERS;
  }
}

static void add_shift(double *place, const double *shift) {
  for (int axis = 0; axis < 3; axis++) place[axis] += shift[axis];
}

/* Of halves, modules and quarters alike, the odd ones are on side A. */
static void move_element(Placement *placement, FaultPart part, const Struck *moved) {
  const uint32_t id = moved->id;
  for (uint32_t m = 0; m < VELO_MODULES; m++)
    if ((part == PART_VELO_HALF && m % 2 == id) || (part == PART_VELO_MODULE && m == id))
      add_shift(placement->modules[m], moved->shift);
  for (uint32_t q = 0; q < SCIFI_QUARTERS; q++)
    if ((part == PART_SCIFI_HALF_LAYER && q / 4 * 2 + q % 2 == id) ||
        (part == PART_SCIFI_QUARTER && q == id))
      add_shift(placement->quarters[q], moved->shift);
}

/* `spread` acts in the directions that the element measures: x, and for the VELO y too. */
static Struck draw_move(const Fault *fault, uint32_t id, Random *random) {
  const int axes = fault->part == PART_VELO_HALF || fault->part == PART_VELO_MODULE ? 2 : 1;
  Struck moved = {id, {fault->shift[0], fault->shift[1], fault->shift[2]}};
  for (int axis = 0; axis < axes; axis++)
    moved.shift[axis] +=
        fault->spread * sim_clamp(random_gaussian(random), -MAX_SPREADS, MAX_SPREADS);
  return moved;
}

static bool move_elements(Fault *fault, Placement *placement, Error *error) {
  Buffer all = {0}, picked = {0};
  buffer_append(&all, &(Targets){.count = count_of(fault->part)}, sizeof(Targets));
  const bool ok = fault_pick(fault, &all, "element", &picked, error);
  const Targets *targets = (const Targets *)picked.data;
  Random random = fault_random(fault);
  fault->struck.size = 0;
  for (size_t i = 0; ok && i < picked.size / sizeof *targets; i++) {
    for (uint32_t k = 0; k < targets[i].count; k++) {
      const Struck moved = draw_move(fault, targets[i].first_id + k, &random);
      move_element(placement, fault->part, &moved);
      buffer_append(&fault->struck, &moved, sizeof moved);
    }
  }
  buffer_free(&all);
  buffer_free(&picked);
  return ok;
}

bool placement_of(const Faults *faults, Placement *placement, Error *error) {
  const double half_of_microradian = 0.5e-6;
  *placement = (Placement){0};
  for (size_t i = 0; i < faults->count; i++) {
    Fault *fault = &faults->items[i];
    if (fault->kind == KIND_MAGNET_OFF) placement->magnet_off = true;
    if (fault->kind == KIND_OPEN_VELO) placement->opening = fault->shift[0];
    for (int axis = 0; fault->kind == KIND_CROSSING_ANGLE && axis < 2; axis++)
      placement->half_angle[axis] += half_of_microradian * fault->shift[axis];
    if (fault->kind != KIND_MOVE) continue;
    if (fault->part == PART_BEAM)
      add_shift(placement->beam, fault->shift);
    else if (!move_elements(fault, placement, error))
      return false;
  }
  return true;
}
