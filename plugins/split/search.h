/* The exact least sum of squared residuals, by branch and bound.
 *
 * Tracks take positions in rising order. Once one is at position j, each of the r that are left can
 * add from 0 to most[cell][j] to a cell, so a residual outside [0, r most] is sure to cost its
 * distance from there. The last two tracks are not worth a bound: the overlaps of the templates
 * give the exact sum for a pair in one addition.
 *
 * A warp walks a part of the tree, with its lanes over the children of a node. All warps of all
 * blocks share the best key: the sum, and below it the combination's rank. Only what is strictly
 * worse is pruned, so the least key does not depend on who finds what first. */
#pragma once

#include "device/portable/bits.h"
#include "templates.h"

#include <float.h>

enum { RANK_BITS = 40, PAIR = 2 };
enum { PARTS = 16 }; /* of the tree, which the first two positions decide */
#define NO_KEY UINT64_MAX

/* The ways to put `tracks` in `positions`, repeats allowed. */
DEVICE uint64_t combinations(int positions, int tracks) {
  uint64_t count = 1;
  for (int t = 1; t <= tracks; t++) count = count * (uint64_t)(positions + t - 1) / (uint64_t)t;
  return count;
}

/* Combinations are ranked by their last position, then by the one before it, and so on. */
DEVICE uint64_t rank_of(const int32_t *positions, int n_tracks) {
  uint64_t rank = 0;
  for (int t = 0; t < n_tracks; t++) rank += combinations(positions[t], t + 1);
  return rank;
}

/* Takes the last of `n_tracks` positions out of a rank. */
DEVICE int take_last_position(uint64_t *rank, int n_tracks) {
  int position = 0;
  for (int step = SPLIT_MAX_POSITIONS / 2; step > 0; step /= 2)
    if (combinations(position + step, n_tracks) <= *rank) position += step;
  *rank -= combinations(position, n_tracks);
  return position;
}

/* One warp's. At depth d, d tracks are placed. */
typedef struct {
  Problem problem;
  float *residuals; /* [depth][cell] */
  float *costs;     /* [depth][position]: what one more track there would add to the sum */
  float *bounds;    /* [depth][position] */
  float *sums;      /* [depth] */
  int32_t *ends;    /* [depth]: of the positions that have a bound */
  int32_t *chosen;  /* [depth] */
  float limit;      /* a sum that some combination reaches */
  uint64_t *best;
} Search;

HOT float *residuals_at(const Search *search, int depth) {
  return search->residuals + depth * padded(search->problem.n_cells);
}

HOT float *costs_at(const Search *search, int depth) {
  return search->costs + depth * padded(search->problem.n_positions);
}

HOT float *bounds_at(const Search *search, int depth) {
  return search->bounds + depth * padded(search->problem.n_positions);
}

HOT const float *overlaps_of(const Problem *problem, int position) {
  return problem->overlaps + position * padded(problem->n_positions);
}

/* to = from + times * row, for padded rows. */
HOT void add_row(float *to, const float *from, float times, const float *row, int count) {
  warp_sync();
  FOR_CANDIDATES(i, 0, count) {
    const vmask valid = vfirst_padded(count - i);
    vstore(to + i, vload(from + i, valid) + times * vload(row + i, valid), valid);
  }
  warp_sync();
}

HOT void choose(const Search *search, int depth, int position) {
  warp_sync();
  if (warp_lane() == 0) {
    search->chosen[depth] = position;
    search->sums[depth + 1] = search->sums[depth] + costs_at(search, depth)[position];
  }
  warp_sync();
}

/* The least of some values, and the first place that has it. */
typedef struct {
  vfloat value;
  vint place;
} Least;

HOT Least no_least(void) {
  const Least least = {vsplat(FLT_MAX), visplat(0)};
  return least;
}

HOT void keep_least(Least *least, vfloat value, int first_place, vmask valid) {
  const vmask less = vand(valid, vlt(value, least->value));
  least->value = vselect(less, value, least->value);
  least->place = viselect(less, viota(first_place), least->place);
}

/* The first position from `first` to `end` - 1 with the least cost, once `beside` is placed too. */
HOT int cheapest(const float *costs, const float *beside, int first, int end) {
  Least least = no_least();
  FOR_CANDIDATES(position, first, end) {
    const vmask valid = vfirst(end - position);
    const vfloat extra = beside ? vload(beside + position, valid) : vsplat(0);
    keep_least(&least, vload(costs + position, valid) + extra, position, valid);
  }
  return warp_arg_min(least.value, least.place);
}

/* The first position from `first` on whose value is at most `limit`, or -1. */
HOT int first_within(const float *values, int first, int n, float limit) {
  FOR_CANDIDATES(position, first, n) {
    const vmask valid = vfirst(n - position);
    const vmask within = vand(valid, vle(vload(values + position, valid), vsplat(limit)));
    if (warp_any(within)) return warp_first_item(position, within);
  }
  return -1;
}

/* Whether a position from `first` on costs at most `limit`, once `beside` is placed too. */
HOT bool any_within(const float *costs, const float *beside, int first, int n, float limit) {
  vmask found = vnot(vall());
  FOR_CANDIDATES(position, 0, n) { /* whole vectors from 0 are quicker than a varying number */
    const vmask valid = vfirst_padded(n - position);
    const vmask wanted = vand(vige(viota(position), visplat(first)), vfirst(n - position));
    const vfloat cost = vload(costs + position, valid) + vload(beside + position, valid);
    found = vor(found, vand(wanted, vle(cost, vsplat(limit))));
  }
  return warp_any(found);
}

/* Adds a track to the guess, or with a sign of -1 takes it out, and returns the change of sum. */
HOT float alter_guess(const Search *search, int track, int position, float sign) {
  const Problem *problem = &search->problem;
  float *costs = costs_at(search, 0);
  const float *overlaps = overlaps_of(problem, position);
  const float change = sign > 0 ? costs[position] : overlaps[position] - costs[position];
  add_row(costs, costs, sign, overlaps, problem->n_positions);
  if (warp_lane() == 0) search->chosen[track] = position;
  warp_sync();
  return change;
}

/* Moves two tracks of the guess to their best positions, and returns the change of sum. */
HOT float move_pair(const Search *search, int track, int partner) {
  const int n = search->problem.n_positions;
  const float *costs = costs_at(search, 0);
  int best_one = search->chosen[track], best_other = search->chosen[partner];
  float before = -alter_guess(search, track, best_one, -1);
  before -= alter_guess(search, partner, best_other, -1);
  float least = before;
  for (int one = 0; (one = first_within(costs, one, n, least / PAIR)) >= 0; one++) {
    const float *overlaps = overlaps_of(&search->problem, one);
    if (!any_within(costs, overlaps, 0, n, least - 1 - costs[one])) continue;
    best_one = one;
    best_other = cheapest(costs, overlaps, 0, n);
    least = costs[one] + costs[best_other] + overlaps[best_other];
  }
  alter_guess(search, track, best_one, 1);
  alter_guess(search, partner, best_other, 1);
  return least - before;
}

/* A good sum to begin with: each track goes where it helps most, then pairs of them move. */
DEVICE float guess_limit(const Search *search) {
  const Problem *problem = &search->problem;
  float *costs = costs_at(search, 0), sum = problem->sum;
  add_row(costs, problem->costs, 0, problem->costs, problem->n_positions);
  for (int track = 0; track < problem->n_tracks; track++)
    sum += alter_guess(search, track, cheapest(costs, NULL, 0, problem->n_positions), 1);
  for (float before = FLT_MAX; sum < before;) {
    before = sum;
    for (int track = 1; track < problem->n_tracks; track++)
      for (int partner = 0; partner < track; partner++) sum += move_pair(search, track, partner);
  }
  return sum;
}

/* Tells the others of a key, and learns of theirs. */
HOT void exchange(Search *search, uint64_t key) {
  const uint64_t known = warp_lane() == 0 ? atomic_min_u64(search->best, key) : NO_KEY;
  const int32_t sum = (int32_t)((known < key ? known : key) >> RANK_BITS);
  search->limit = min_float(search->limit, (float)warp_min_int(visplat(sum)));
}

/* Puts one of the last two tracks at `one`, and the other at its best position from `first` on. */
HOT void try_pair(Search *search, int depth, int first, int one) {
  const int n = search->problem.n_positions;
  const float *costs = costs_at(search, depth), *overlaps = overlaps_of(&search->problem, one);
  const float sum = search->sums[depth] + costs[one];
  if (!any_within(costs, overlaps, first, n, search->limit - sum)) return;
  const int other = cheapest(costs, overlaps, first, n);
  const uint64_t rank = rank_of(search->chosen, depth) +
                        combinations(min_int(one, other), depth + 1) +
                        combinations(max_int(one, other), depth + PAIR);
  exchange(search, (uint64_t)(sum + (costs[other] + overlaps[other])) << RANK_BITS | rank);
}

/* No overlap is negative, so one of the two must by itself go half the way to the limit. */
HOT float half_way(const Search *search, float sum) { return (search->limit - sum) / PAIR; }

HOT void try_pairs(Search *search, int depth, int first) {
  const float *costs = costs_at(search, depth);
  for (int one = first;; one++) {
    one = first_within(costs, one, search->problem.n_positions,
                       half_way(search, search->sums[depth]));
    if (one < 0) return;
    try_pair(search, depth, first, one);
  }
}

/* Whether try_pairs() would find a position after this one. */
HOT bool may_have_pair(const Search *search, int depth, int position) {
  const float *costs = costs_at(search, depth);
  return any_within(costs, overlaps_of(&search->problem, position), position,
                    search->problem.n_positions,
                    half_way(search, search->sums[depth] + costs[position]));
}

/* For the next track at the positions of the lanes. Cells past their reach seldom add much. */
HOT vfloat bound_of(const Problem *problem, const float *residual, int position, int first_cell,
                    vmask valid, float tracks_left) {
  const int last = min_int(position + LANES, problem->n_positions) - 1;
  const int row = padded(problem->n_positions);
  const float *added = problem->of_cell + first_cell * row + position;
  const float *most = problem->most + first_cell * row + position;
  vfloat bound = vsplat(0);
  for (int cell = first_cell; cell < problem->end_cell[last]; cell += CELLS_A_STEP) {
    vfloat sum = vsplat(0);
    UNROLL for (int i = 0; i < CELLS_A_STEP; i++, added += row, most += row) {
      const vfloat excess = vload(added, valid) - residual[cell + i];
      const vfloat room = vfma(vload(most, valid), vsplat(tracks_left), excess);
      const vfloat gap = vmin(vmax(excess, vsplat(0)), room); /* as room >= excess */
      sum = vfma(gap, gap, sum);
    }
    bound += sum;
  }
  return bound;
}

HOT float sum_of_squares(const float *residual, int end) {
  vfloat sum = vsplat(0);
  FOR_CANDIDATES(cell, 0, end) sum += vsquare(vload(residual + cell, vfirst(end - cell)));
  return (float)warp_sum(vto_int(sum));
}

/* A bound on all that has the tracks that are left at this position or later. */
HOT float bound_from(const Problem *problem, const float *residual, int position, float tracks) {
  const float *most = problem->most_of_position + position * padded(problem->n_cells);
  vfloat sum = vsplat(0);
  FOR_CANDIDATES(cell, 0, problem->n_cells) {
    const vmask valid = vfirst_padded(problem->n_cells - cell);
    const vfloat rest = vload(residual + cell, valid);
    sum += vsquare(rest - vmin(vmax(rest, vsplat(0)), tracks * vload(most + cell, valid)));
  }
  return (float)warp_sum(vto_int(sum));
}

/* For the next track, up to the position from which on there is no hope. */
HOT void find_bounds(const Search *search, int depth, int first) {
  const Problem *problem = &search->problem;
  const float *residual = residuals_at(search, depth);
  const float tracks = (float)(problem->n_tracks - depth);
  int end = problem->n_positions;
  FOR_CANDIDATES(position, first, end) {
    const vmask valid = vfirst(end - position);
    const int warp_first = position - warp_lane() * LANES;
    if (warp_first > first && bound_from(problem, residual, warp_first, tracks) > search->limit) {
      end = warp_first;
      break;
    }
    const int first_cell = problem->first_cell[warp_first] & -CELLS_A_STEP;
    const float settled = sum_of_squares(residual, first_cell); /* no track will reach these */
    if (vany(valid))
      vstore(bounds_at(search, depth) + position,
             settled + bound_of(problem, residual, position, first_cell, valid, tracks - 1), valid);
  }
  if (warp_lane() == 0) search->ends[depth] = end;
  warp_sync();
}

/* Searches the parts whose bits are set. */
APART void search_parts(Search *search, uint32_t parts) {
  const Problem *problem = &search->problem;
  const int pair_depth = problem->n_tracks - PAIR, part_depth = min_int(1, pair_depth - 1);
  if (warp_lane() == 0) search->sums[0] = problem->sum;
  add_row(costs_at(search, 0), problem->costs, 0, problem->costs, problem->n_positions);
  if (pair_depth == 0) {
    try_pairs(search, 0, 0);
    return;
  }
  add_row(residuals_at(search, 0), problem->charge, 0, problem->charge, problem->n_cells);
  find_bounds(search, 0, 0);
  for (int depth = 0, next = 0;;) {
    const int position =
        first_within(bounds_at(search, depth), next, search->ends[depth], search->limit);
    if (position < 0) {
      if (--depth < 0) return;
      next = search->chosen[depth] + 1;
      continue;
    }
    next = position + 1;
    if (depth + 1 == pair_depth && !may_have_pair(search, depth, position)) continue;
    choose(search, depth, position);
    if (depth == part_depth) {
      if (!(parts >> (2 * search->chosen[0] + position) % PARTS & 1)) continue;
      exchange(search, NO_KEY);
    }
    add_row(costs_at(search, depth + 1), costs_at(search, depth), 1, overlaps_of(problem, position),
            problem->n_positions);
    if (depth + 1 == pair_depth) {
      try_pairs(search, pair_depth, position);
      continue;
    }
    add_row(residuals_at(search, depth + 1), residuals_at(search, depth), -1,
            problem->of_position + position * padded(problem->n_cells), problem->n_cells);
    find_bounds(search, ++depth, next = position);
  }
}

/* Each warp gets `count` words of its own. */
DEVICE void *warp_words(Block *block, int count) {
  const int warps = block_threads() / warp_threads();
  return SCRATCH(block, float, count *warps) + count * (thread_index() / warp_threads());
}

/* Lowers `*best` to the least key of parts `first_part` to `end_part` - 1, if that is the least of
 * all. There must be two tracks or more. */
DEVICE void search_problem(Block *block, Problem problem, int first_part, int end_part,
                           uint64_t *best) {
  const int warps = block_threads() / warp_threads(), warp = thread_index() / warp_threads();
  const int depths = problem.n_tracks;
  Search search = {problem,
                   (float *)warp_words(block, depths * padded(problem.n_cells)),
                   (float *)warp_words(block, depths * padded(problem.n_positions)),
                   (float *)warp_words(block, depths * padded(problem.n_positions)),
                   (float *)warp_words(block, depths),
                   (int32_t *)warp_words(block, depths),
                   (int32_t *)warp_words(block, depths),
                   FLT_MAX,
                   best};
  uint32_t parts = 0;
  for (int part = first_part + warp; part < end_part; part += warps) parts |= 1u << part;
  if (!parts) return;
  search.limit = guess_limit(&search);
  search_parts(&search, parts);
}
