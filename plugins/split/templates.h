/* Turns a cluster into a problem in whole numbers: the charge of each cell, and the charge that a
 * track at each position would leave there.
 *
 * A track lays its charge evenly along a line, and diffusion spreads each bit of it over a square.
 * The cells are the cluster's pixels and the empty ones that some template reaches. Cells and
 * positions are in order of x, then y. */
#pragma once

#include "device/portable/block.h"
#include "tables.h"

/* Charges are rounded to this fraction of a track's. With SPLIT_MAX_TRACKS, a sum of squared
 * residuals then stays below 2^24, so floats hold it exactly, in whatever order it is added. */
#define UNITS_PER_TRACK 256.0f
enum { POINTS_PER_TRACK = 16 };
enum { CELLS_A_STEP = 4 }; /* of the search; empty cells make their number a multiple of it */

typedef struct {
  const int16_t *x, *y;
  const float *charge;
  int n_pixels;
  float length_x, length_y, spread, track_charge;
  int steps_x, steps_y; /* positions in a pixel */
} Cluster;

/* Rows are padded with zeros to whole vectors. */
HOT int padded(int count) { return (count + LANES - 1) & -LANES; }

typedef struct {
  int n_cells, n_positions, n_tracks;
  float *charge;           /* [cell] */
  float *of_position;      /* [position][cell]: the templates */
  float *of_cell;          /* [cell][position]: the same numbers */
  float *most;             /* [cell][position]: the greatest of `of_cell` from that position on */
  float *most_of_position; /* [position][cell]: the same numbers */
  int32_t *first_cell;     /* [position]: neither it nor a later one reaches a cell before this */
  int32_t *end_cell;       /* [position]: it reaches no cell from this one on */
  float *overlaps;         /* [position][position]: twice the product of two templates */
  float *costs;            /* [position]: what the first track would add to `sum` */
  float sum;               /* of the squared charges */
} Problem;

typedef struct {
  int first_x, first_y, width, height;
  int reach_x, reach_y; /* of a template, on each side of its pixel */
} Box;

DEVICE int template_reach(float length, float spread) {
  return (int)ceilf((fabsf(length) + spread) / 2);
}

DEVICE Box box_of(const Cluster *cluster) {
  int low_x = INT16_MAX, low_y = INT16_MAX, high_x = INT16_MIN, high_y = INT16_MIN;
  for (int p = 0; p < cluster->n_pixels; p++) {
    low_x = min_int(low_x, cluster->x[p]);
    low_y = min_int(low_y, cluster->y[p]);
    high_x = max_int(high_x, cluster->x[p]);
    high_y = max_int(high_y, cluster->y[p]);
  }
  const int reach_x = template_reach(cluster->length_x, cluster->spread);
  const int reach_y = template_reach(cluster->length_y, cluster->spread);
  const Box box = {low_x - reach_x,
                   low_y - reach_y,
                   high_x - low_x + 2 * reach_x + 1,
                   high_y - low_y + 2 * reach_y + 1,
                   reach_x,
                   reach_y};
  return box;
}

HOT int steps_of(const Cluster *cluster) { return cluster->steps_x * cluster->steps_y; }

/* The middle of one of `steps` equal parts of the span from -1/2 to 1/2. */
HOT float step_offset(int step, int steps) { return ((float)step + 0.5f) / (float)steps - 0.5f; }

/* Where a pixel is among the others. */
typedef struct {
  int to_the_left, in_column, below;
} Standing;

DEVICE Standing standing_of(const Cluster *cluster, int p) {
  Standing standing = {0, 0, 0};
  for (int other = 0; other < cluster->n_pixels; other++) {
    const bool in_column = cluster->x[other] == cluster->x[p];
    standing.to_the_left += cluster->x[other] < cluster->x[p];
    standing.in_column += in_column;
    standing.below += in_column & (cluster->y[other] < cluster->y[p] + (other < p));
  }
  return standing;
}

HOT int position_of(const Cluster *cluster, Standing pixel, int step) {
  const int step_x = step / cluster->steps_y, step_y = step % cluster->steps_y;
  const int before = pixel.to_the_left * cluster->steps_x + pixel.in_column * step_x + pixel.below;
  return before * cluster->steps_y + step_y;
}

HOT float pixel_charge(const Cluster *cluster, int p) {
  return clamp_float(cluster->charge[p], 0, SPLIT_MAX_CHARGE);
}

/* Of charge that is laid this far from a pixel's centre, the share that it collects. */
HOT float collected(float distance, float spread) {
  return clamp_float((0.5f - fabsf(distance)) / spread + 0.5f, 0, 1);
}

/* The charge in the pixel that is (dx, dy) from the track's own. */
DEVICE float template_charge(const Cluster *cluster, int step, int dx, int dy) {
  const float x = step_offset(step / cluster->steps_y, cluster->steps_x) - (float)dx;
  const float y = step_offset(step % cluster->steps_y, cluster->steps_y) - (float)dy;
  float share = 0;
  for (int point = 0; point < POINTS_PER_TRACK; point++) {
    const float along = step_offset(point, POINTS_PER_TRACK);
    share += collected(x + along * cluster->length_x, cluster->spread) *
             collected(y + along * cluster->length_y, cluster->spread);
  }
  return floorf(share * (UNITS_PER_TRACK / POINTS_PER_TRACK) + 0.5f);
}

/* The templates of one pixel's positions, as a list of the charges that are not 0. */
typedef struct {
  int32_t *step, *offset; /* in the box, from the pixel's own place */
  float *charge;
  int count;
} Pattern;

DEVICE Pattern make_pattern(Block *block, const Cluster *cluster, Box box) {
  const int height = 2 * box.reach_y + 1, area = (2 * box.reach_x + 1) * height;
  const int size = steps_of(cluster) * area;
  Pattern pattern = {SCRATCH(block, int32_t, size), SCRATCH(block, int32_t, size),
                     SCRATCH(block, float, size), 0};
  FOR_LANES_TOGETHER(i, size) {
    vint step = visplat(0), offset = visplat(0);
    vfloat charge = vsplat(0);
    for (int lane = 0; lane < min_int(LANES, size - i); lane++) {
      const int place = (i + lane) % area;
      const int dx = place / height - box.reach_x, dy = place % height - box.reach_y;
      LANE(step, lane) = (i + lane) / area;
      LANE(offset, lane) = dx * box.height + dy;
      LANE(charge, lane) = template_charge(cluster, (i + lane) / area, dx, dy);
    }
    const Append at = block_append(vgt(charge, vsplat(0)), &pattern.count);
    viappend(pattern.step, step, at);
    viappend(pattern.offset, offset, at);
    vappend(pattern.charge, charge, at);
  }
  block_sync();
  return pattern;
}

HOT int place_in_box(const Cluster *cluster, Box box, int p) {
  return (cluster->x[p] - box.first_x) * box.height + cluster->y[p] - box.first_y;
}

/* Zeroed scratch memory, for floats or integers. */
DEVICE void *zeroed_words(Block *block, int count) {
  int32_t *words = SCRATCH(block, int32_t, count);
  FOR_LANES(i, count) vistore(words + i, visplat(0), vfirst(count - i));
  block_sync();
  return words;
}

DEVICE void fill_most(const Problem *problem) {
  const int row = padded(problem->n_positions);
  FOR_ITEMS(cell, problem->n_cells) {
    float most = 0;
    for (int at = (cell + 1) * row - 1; at >= cell * row; at--)
      problem->most[at] = most = max_float(most, problem->of_cell[at]);
  }
  const int cells = padded(problem->n_cells);
  FOR_LANES(cell, cells) {
    vfloat most = vsplat(0);
    for (int at = (problem->n_positions - 1) * cells + cell; at >= 0; at -= cells) {
      most = vmax(most, vload(problem->of_position + at, vall()));
      vstore(problem->most_of_position + at, most, vall());
    }
  }
}

DEVICE void fill_overlaps(const Problem *problem) {
  const int n = problem->n_positions;
  FOR_WARPS(position, n) {
    const float *own = problem->of_position + position * padded(problem->n_cells);
    const int first = problem->first_cell[position], end = problem->end_cell[position];
    FOR_CANDIDATES(other, 0, n) {
      const vmask valid = vfirst(padded(n) - other);
      vfloat product = vsplat(0);
      for (int cell = first; cell < end; cell++)
        product += own[cell] * vload(problem->of_cell + cell * padded(n) + other, valid);
      vstore(problem->overlaps + position * padded(n) + other, 2 * product, valid);
    }
  }
}

DEVICE void fill_costs(Problem *problem) {
  const int row = padded(problem->n_positions);
  FOR_LANES(position, row) {
    vfloat cost = vsplat(0);
    for (int cell = 0; cell < problem->n_cells; cell++) {
      const vfloat added = vload(problem->of_cell + cell * row + position, vall());
      cost += added * (added - 2 * problem->charge[cell]);
    }
    vstore(problem->costs + position, cost, vall());
  }
  for (int cell = 0; cell < problem->n_cells; cell++) problem->sum += square(problem->charge[cell]);
}

/* For each place in the box, the number of cells before it. The last entry is their total. */
DEVICE const uint32_t *number_cells(Block *block, const Cluster *cluster, Box box,
                                    Pattern pattern) {
  const int size = box.width * box.height + 1;
  uint32_t *cell_at = (uint32_t *)zeroed_words(block, size);
  FOR_ITEMS(p, cluster->n_pixels) {
    uint32_t *own = cell_at + place_in_box(cluster, box, p);
    atomic_or(own, 1);
    for (int i = 0; i < pattern.count; i++) atomic_or(own + pattern.offset[i], 1);
  }
  block_scan(cell_at, cell_at, size);
  return cell_at;
}

/* `cell_at` is at the pixel's own place. */
DEVICE void lay_templates(const Problem *problem, const Cluster *cluster, int p, Pattern pattern,
                          const uint32_t *cell_at) {
  const Standing standing = standing_of(cluster, p);
  for (int step = 0, i = 0; step < steps_of(cluster); step++) {
    const int position = position_of(cluster, standing, step);
    int first = (int)*cell_at, last = first;
    for (; i < pattern.count && pattern.step[i] == step; i++) {
      const int cell = (int)cell_at[pattern.offset[i]];
      problem->of_position[position * padded(problem->n_cells) + cell] = pattern.charge[i];
      problem->of_cell[cell * padded(problem->n_positions) + position] = pattern.charge[i];
      first = min_int(first, cell);
      last = max_int(last, cell);
    }
    problem->first_cell[position] = first;
    problem->end_cell[position] = last + 1;
  }
}

/* Makes both ends of the positions' reach rise with the position. */
DEVICE void widen_reach(const Problem *problem) {
  int32_t *first = problem->first_cell, *end = problem->end_cell;
  if (thread_index() != 0) return;
  for (int i = problem->n_positions - 1; i > 0; i--) first[i - 1] = min_int(first[i - 1], first[i]);
  for (int i = 1; i < problem->n_positions; i++) end[i] = max_int(end[i], end[i - 1]);
}

/* The cluster must be within the limits. The result is in scratch memory. */
DEVICE Problem pose_problem(Block *block, const Cluster *cluster, int n_tracks) {
  const Box box = box_of(cluster);
  const Pattern pattern = make_pattern(block, cluster, box);
  const uint32_t *cell_at = number_cells(block, cluster, box, pattern);
  const int n_cells = ((int)cell_at[box.width * box.height] + CELLS_A_STEP - 1) & -CELLS_A_STEP;
  const int steps = steps_of(cluster);
  const int n = cluster->n_pixels * steps;
  uint32_t *units = (uint32_t *)zeroed_words(block, padded(n_cells)); /* pixels may repeat */
  Problem problem = {n_cells,
                     n,
                     n_tracks,
                     SCRATCH(block, float, padded(n_cells)),
                     (float *)zeroed_words(block, padded(n_cells) * n),
                     (float *)zeroed_words(block, padded(n) * n_cells),
                     SCRATCH(block, float, padded(n) * n_cells),
                     SCRATCH(block, float, padded(n_cells) * n),
                     SCRATCH(block, int32_t, n),
                     SCRATCH(block, int32_t, n),
                     SCRATCH(block, float, padded(n) * n),
                     SCRATCH(block, float, padded(n)),
                     0};
  FOR_ITEMS(p, cluster->n_pixels) {
    const uint32_t *own = cell_at + place_in_box(cluster, box, p);
    const float share = pixel_charge(cluster, p) / cluster->track_charge;
    atomic_add(&units[*own], (uint32_t)(share * UNITS_PER_TRACK + 0.5f));
    lay_templates(&problem, cluster, p, pattern, own);
  }
  block_sync();
  FOR_ITEMS(cell, padded(n_cells)) problem.charge[cell] = (float)units[cell];
  widen_reach(&problem);
  block_sync();
  fill_most(&problem);
  fill_overlaps(&problem);
  fill_costs(&problem);
  block_sync();
  return problem;
}
