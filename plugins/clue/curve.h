/* Puts the points of each layer in their order along a Hilbert curve, so that consecutive points
 * are near each other in any number of dimensions.
 *
 * A run is a range of points with the same key: at first, a layer. Each round lays a curve through
 * the box around every long run, and sorts by the place on it. So a far outlier, or clusters that
 * are small beside their distances, only cost another round. Results do not rest on the order being
 * good, only speed does. */
#pragma once

#include "sort.h"

enum {
  SHORT_RUN = 32, /* the most points that are left in any order */
  FINE_BITS = 4,  /* a run has 2^FINE_BITS keys for each of its points */
  CURVE_BITS = 30
};

/* That of a cluster, for `clue_3d`. */
#define MAX_WEIGHT (CLUE_MAX_VALUE * (float)CLUE_MAX_POINTS)

/* Tiles go by layer, so their sort has moved no point of a lone event to another sheet. */
HOT uint64_t entry_by_layer(const Work *w, int p) {
  const uint32_t row = w->round == LAYER_ROUND ? (uint32_t)p : (uint32_t)w->entries[p];
  if (w->round != LAYER_ROUND && w->launch.n_events == 1) return make_entry(w->sheet[p], row);
  return make_entry(make_sheet(event_of_row(w, (int)row), w->problem.points.layer[row]), row);
}

DEVICE void key_by_layer(const Work *w, Block *block) {
  bool falls = false;
  FOR_OWN(p, block, count_points(w), 1) {
    w->new_entries[p] = entry_by_layer(w, p);
    falls |= p > 0 && key_of(w->new_entries[p]) < key_of(entry_by_layer(w, p - 1));
  }
  ask_for_round(w, w->round, falls);
}
CLUE_KERNEL(key_by_layer, 0)

/* For each coordinate, the sortable bits of its least value and of minus its greatest. Long runs
 * start more than SHORT_RUN apart, so each has a box of its own. */
HOT uint32_t *box_of_run(const Work *w, int first) {
  return w->run_boxes + (size_t)(first / SHORT_RUN) * 2 * w->problem.dimensions;
}

HOT float from_sortable(uint32_t bits) {
  return float_from_bits(bits >> 31 ? bits & INT32_MAX : ~bits);
}

/* The sum is never -0. */
HOT void gather_column(const Work *w, const Block *block, const float *from, int step, float most,
                       float *to) {
  FOR_OWN(p, block, count_points(w), LANES) {
    const vmask valid = vfirst(count_points(w) - p);
    const vint rows = viload(w->row + p, valid);
    vstore(to + p, vclamp(vgather(from, rows * step, valid), -most, most) + 0.0f, valid);
  }
}

/* Copies the points in the order of the entries, and clears the boxes for the next round. */
DEVICE void gather_points(const Work *w, Block *block) {
  if (w->round >= FIRST_CURVE_ROUND && !w->wanted[w->round]) return;
  const ClueProblem *problem = &w->problem;
  const int count = count_points(w);
  FOR_OWN(p, block, count, 1) {
    const uint32_t row = (uint32_t)w->entries[p];
    w->row[p] = (int32_t)row;
    if (w->round == LAYER_ROUND) w->sheet[p] = key_of(w->entries[p]);
    if (p % SHORT_RUN == 0)
      for (int i = 0; i < 2 * problem->dimensions; i++) box_of_run(w, p)[i] = UINT32_MAX;
  }
  block_sync();
  gather_column(w, block, problem->points.weight, 1, MAX_WEIGHT, w->weight);
  for (int d = 0; d < problem->dimensions; d++)
    gather_column(w, block, coordinate_of(&problem->points, &problem->more, 0, d),
                  d < 2 ? 1 : CLUE_MAX_DIMENSIONS - 2, CLUE_MAX_VALUE, w->x + d * w->stride);
}
CLUE_KERNEL(gather_points, 0)

HOT bool has_key(const Work *w, int p, uint32_t key) {
  return p >= 0 && p < count_points(w) && key_of(w->entries[p]) == key;
}

/* The last point in that direction with the key of `p`. */
HOT int edge_of_run(const Work *w, int p, int direction) {
  const uint32_t key = key_of(w->entries[p]);
  int step = 1;
  for (; has_key(w, p + direction * step, key); step *= 2) p += direction * step;
  for (step /= 2; step > 0; step /= 2)
    if (has_key(w, p + direction * step, key)) p += direction * step;
  return p;
}

/* The run of point `p` if it is long and free to be sorted, else just that point. `known` may save
 * the search. */
HOT Range long_run_at(const Work *w, int p, Range known) {
  if (known.first <= p && p < known.end) return known;
  const uint32_t key = key_of(w->entries[p]);
  const Range alone = {p, p + 1};
  if (is_in_tiles(w, event_on(w->sheet[p]))) return alone;
  if (!has_key(w, p - SHORT_RUN / 2, key) && !has_key(w, p + SHORT_RUN / 2, key)) return alone;
  const Range run = {edge_of_run(w, p, -1), edge_of_run(w, p, 1) + 1};
  return run.end - run.first > SHORT_RUN ? run : alone;
}

/* A warp takes a stretch of SHORT_RUN points. A long run that reaches into it has an end of it. */
HOT Range own_stretches(const Work *w, const Block *block) {
  return own_parts(block, SHORT_RUN, (count_points(w) + SHORT_RUN - 1) / SHORT_RUN);
}

HOT Range points_of_stretch(const Work *w, int stretch) {
  const Range points = {stretch * SHORT_RUN, min_int((stretch + 1) * SHORT_RUN, count_points(w))};
  return points;
}

/* Returns whether one of these points differs from the run's first. */
HOT bool widen_box(const Work *w, Range run, Range points) {
  bool differs = false;
  for (int d = 0; d < w->problem.dimensions; d++) {
    const float *x = w->x + d * w->stride;
    vfloat low = vsplat(x[run.first]), high = low;
    FOR_CANDIDATES(p, points.first, points.end) {
      const vmask valid = vfirst(points.end - p);
      const vfloat value = vselect(valid, vload(x + p, valid), low);
      low = vmin(low, value);
      high = vmax(high, value);
    }
    const float least = warp_min(low), minus_greatest = warp_min(0.0f - high);
    differs |= least < -minus_greatest;
    if (warp_lane() != 0) continue;
    atomic_min(box_of_run(w, run.first) + 2 * d, sortable_bits(least));
    atomic_min(box_of_run(w, run.first) + 2 * d + 1, sortable_bits(minus_greatest));
  }
  return differs;
}

DEVICE void measure_runs(const Work *w, Block *block) {
  if (w->round != FIRST_CURVE_ROUND && !w->wanted[w->round - 1]) return;
  const Range stretches = own_stretches(w, block);
  Range run = {0, 0};
  bool spread = false;
  FOR_WARPS(s, stretches.end - stretches.first) {
    const Range stretch = points_of_stretch(w, stretches.first + s);
    for (int p = stretch.first; p < stretch.end; p = max_int(run.end, stretch.end - 1)) {
      run = long_run_at(w, p, run);
      if (run.end - run.first > 1) spread |= widen_box(w, run, overlap(run, stretch));
    }
  }
  ask_for_round(w, w->round, spread);
}
CLUE_KERNEL(measure_runs, 0)

/* The place on the curve of a cell that has `bits` bits in each coordinate, by the method of
 * J. Skilling (Programming the Hilbert curve, 2004). Each bit, from the top, mirrors or exchanges
 * the lower ones; the bits in turn are then the Gray code of the place. It spoils `cell`. */
HOT vint place_on_curve(vint *cell, int dimensions, int bits) {
  vint place = visplat(0), first = cell[0];
  for (int bit = bits - 1; bit >= 0; bit--) {
    const int32_t lower = (1 << bit) - 1;
    const vint first_set = first >> bit & 1;
    place = place << 1 | first_set;
    first ^= -first_set & lower;
    for (int d = 1; d < dimensions; d++) {
      const vint set = cell[d] >> bit & 1, exchanged = (first ^ cell[d]) & lower & (set - 1);
      place = place << 1 | set;
      first ^= exchanged | (-set & lower);
      cell[d] ^= exchanged;
    }
  }
  for (int shift = 1; shift < 32; shift *= 2) place ^= place >> shift;
  return place;
}

/* Cells are cubes, and the run's keys are spread evenly over the curve. */
HOT void key_by_place(const Work *w, Range run, Range points) {
  const int dimensions = w->problem.dimensions;
  const uint32_t *box = box_of_run(w, run.first);
  const uint32_t keys = (uint32_t)(run.end - run.first) << FINE_BITS;
  int bits = 1;
  while ((bits + 1) * dimensions <= CURVE_BITS && keys >> bits * dimensions) bits++;
  float side = FLT_MIN;
  for (int d = 0; d < dimensions; d++)
    side = max_float(side, -from_sortable(box[2 * d + 1]) - from_sortable(box[2 * d]));
  FOR_CANDIDATES(p, points.first, points.end) {
    vint cell[CLUE_MAX_DIMENSIONS];
    cell[0] = visplat(0);
    for (int d = 0; d < dimensions; d++) {
      const vfloat x = vload(w->x + d * w->stride + p, vfirst(points.end - p));
      const vfloat share = vclamp((x - from_sortable(box[2 * d])) / side, 0, 1 - FLT_EPSILON);
      cell[d] = vto_int(share * (float)(1 << bits));
    }
    const vint place = place_on_curve(cell, dimensions, bits);
    for (int lane = 0; lane < min_int(LANES, points.end - p); lane++) {
      const uint32_t within = (uint32_t)((uint64_t)LANE(place, lane) * keys >> bits * dimensions);
      w->new_entries[p + lane] =
          make_entry(((uint32_t)run.first << FINE_BITS) + within, (uint32_t)w->row[p + lane]);
    }
  }
}

DEVICE void key_by_curve(const Work *w, Block *block) {
  if (!w->wanted[w->round]) return;
  const Range stretches = own_stretches(w, block);
  Range run = {0, 0};
  FOR_WARPS(s, stretches.end - stretches.first) {
    const Range stretch = points_of_stretch(w, stretches.first + s);
    for (int p = stretch.first; p < stretch.end; p = run.end) {
      run = long_run_at(w, p, run);
      if (run.end - run.first > 1)
        key_by_place(w, run, overlap(run, stretch));
      else if (warp_lane() == 0)
        w->new_entries[p] = make_entry((uint32_t)p << FINE_BITS, (uint32_t)w->row[p]);
    }
  }
}
CLUE_KERNEL(key_by_curve, 0)
