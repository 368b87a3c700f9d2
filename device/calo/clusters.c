/* Clusters in the calorimeter, by CLUE.
 *
 * The points are the cells above a threshold, and their weight is the ADC value, which measures
 * transverse energy. Distances are in cells: 1 to each of a cell's four nearest neighbours, and the
 * square root of 2 to the others, also across the borders of areas. Of two higher cells at the same
 * distance, the denser counts as the nearer.
 *
 * A photon's shower is narrower than a cell, so a cluster's energy and position come from its core
 * alone: the seed and those of its neighbours that no other cluster has. */
#include "device/calo/cells.h"
#include "device/calo/clue.h"
#include "device/fit/kinematics.h"
#include "device/model/flight.h"

/* `rossi train` fits it. */
typedef struct {
  float pile_up_et_mev;        /* in a core, for each cluster of the event */
  float steepness[ECAL_AREAS]; /* see true_offset() */
} EcalCalibration;

#define ALGORITHM ecal_clustering
#define HELP "Finds clusters in the electromagnetic calorimeter, by CLUE."
#define SIGNATURE                                                                                 \
  INPUT(EcalDigits, digits, "the ADC value of each cell")                                         \
  CONDITION(EcalGeometry, geometry)                                                               \
  SMALL_CONSTANTS(EcalCalibration, calibration, "ecal_calibration.txt", "of energy and position") \
  OUTPUT(EcalClusters, clusters, "the clusters")                                                  \
  ROW_NUMBERS(clusters.seed, digits)                                                              \
  PROPERTY(int, min_cell_adc, 20, 1, 3839, "", "lower costs time, and lets more pile-up in")      \
  PROPERTY(int, min_seed_density, 60, 1, 20000, "", "in ADC counts, of about 2.6 MeV in ET")      \
  PROPERTY(int, neighbour_eighths, 1, 0, 8, "",                                                   \
           "the share of the four nearest cells in a density; more merges close photons")         \
  PROPERTY(float, seed_distance, 1.5, 1, 1.5, "cells",                                            \
           "below 1.41, a seed may touch a higher cell at a corner")                              \
  PROPERTY(int, max_clusters, 1000, 1, 6016, "", "an event with more is flagged")
#include "stream/declare.h"

enum { EIGHTHS = 8, POINT_BITS = 13, POINT_MASK = (1 << POINT_BITS) - 1 };
#define CORNER_DISTANCE 1.41421356f
#define LEAST_OWN_SHARE 0.5f /* of a core's energy, however busy the event */
#define OUTLIER_DISTANCE 1.5f
#define NO_HIGHER_DISTANCE 2.0f

typedef struct {
  /* For each cell and for ECAL_NO_CELL; 0 unless it is a point. First its weight. Then its rank:
   * its density in eighths, and its number below that, which orders points as CLUE does. Last its
   * cluster, counted from 1. */
  int32_t *of_cell;
  int32_t *cell;
  int count;
} Points;

DEVICE Points find_points(const Args *a, const int16_t *adc, Block *block) {
  Points points = {SCRATCH(block, int32_t, ECAL_CELLS + 1),
                   SCRATCH(block, int32_t, ECAL_CELLS + LANES), 0};
  FOR_LANES_TOGETHER(cell, ECAL_CELLS) {
    const vmask valid = vfirst_padded(ECAL_CELLS - cell);
    const vint bits = vload_u16((const uint16_t *)adc + cell, valid);
    const vmask is_point =
        vand(vige(bits, visplat(a->min_cell_adc)), vile(bits, visplat(INT16_MAX)));
    vistore(points.of_cell + cell, viselect(is_point, bits, visplat(0)), valid);
    viappend_padded(points.cell, viota(cell), block_append(is_point, &points.count));
  }
  if (thread_index() == 0) points.of_cell[ECAL_NO_CELL] = 0;
  block_sync();
  return points;
}

DEVICE const float *rank_points(const Args *a, Points points, Block *block) {
  int32_t *rank = SCRATCH(block, int32_t, points.count);
  float *density = SCRATCH(block, float, points.count);
  FOR_ITEMS(p, points.count) {
    const int cell = points.cell[p];
    const int16_t *steps = ecal_steps(a->geometry, cell);
    int around = 0;
    UNROLL for (int n = 0; n < ECAL_EDGE_NEIGHBOURS; n++) around +=
        steps[n] ? points.of_cell[cell + steps[n]] : 0;
    const int eighths = EIGHTHS * points.of_cell[cell] + a->neighbour_eighths * around;
    rank[p] = eighths << POINT_BITS | p;
  }
  block_sync();
  FOR_ITEMS(p, points.count) points.of_cell[points.cell[p]] = rank[p];
  FOR_LANES(p, points.count) {
    const vmask valid = vfirst(points.count - p);
    vstore(density + p, vto_float(viload(rank + p, valid) >> POINT_BITS) * (1.0f / EIGHTHS), valid);
  }
  block_sync();
  return density;
}

DEVICE ClueClusters cluster_points(const Args *a, Points points, Block *block) {
  const float *density = rank_points(a, points, block);
  float *distance = SCRATCH(block, float, points.count);
  int32_t *edge_rank = SCRATCH(block, int32_t, points.count);
  int32_t *higher = SCRATCH(block, int32_t, points.count);
  FOR_ITEMS(p, points.count) {
    const int cell = points.cell[p];
    const int16_t *steps = ecal_steps(a->geometry, cell);
    prefetch(&a->geometry->cells[cell]);
    int anywhere = points.of_cell[cell], at_edge = anywhere;
    UNROLL for (int n = 0; n < ECAL_MAX_NEIGHBOURS; n++) {
      anywhere = max_int(anywhere, points.of_cell[cell + steps[n]]);
      if (n < ECAL_EDGE_NEIGHBOURS) at_edge = anywhere;
    }
    edge_rank[p] = at_edge;
    higher[p] = anywhere;
  }
  block_sync();
  FOR_LANES(p, points.count) {
    const vmask valid = vfirst(points.count - p);
    const vint at_edge = viload(edge_rank + p, valid) & POINT_MASK;
    const vint anywhere = viload(higher + p, valid) & POINT_MASK;
    const vmask by_edge = vine(at_edge, viota(p));
    const vfloat otherwise =
        vselect(vine(anywhere, viota(p)), vsplat(CORNER_DISTANCE), vsplat(NO_HIGHER_DISTANCE));
    vistore(higher + p, viselect(by_edge, at_edge, anywhere), valid);
    vstore(distance + p, vselect(by_edge, vsplat(1), otherwise), valid);
  }
  block_sync();
  const CluePoints linked = {density, distance, higher, points.count};
  const ClueCuts cuts = {(float)a->min_seed_density, a->seed_distance, OUTLIER_DISTANCE};
  return clue_cluster(block, linked, cuts);
}

/* The centre of gravity clings to the middle of the seed. This curve spreads it out again, and
 * leaves the cell's edges where they are. */
HOT vfloat true_offset(vfloat offset, vfloat cell_size, vfloat steepness) {
  const vfloat to_edge = vmin(2 * vabs(offset) / cell_size, vsplat(1));
  return offset * (1 + steepness) / (1 + steepness * to_edge);
}

typedef struct {
  vint seed, area;
  vfloat energy, x, y, seed_share;
} Core;

HOT void correct_position(const Args *a, const Deposit *seed, Core *core) {
  vfloat steepness = vsplat(0);
  core->area = visplat(0);
  UNROLL for (int area = 0; area < ECAL_AREAS; area++) {
    const vmask here = vige(core->seed, visplat((int)a->geometry->areas[area].first_cell));
    steepness = vselect(here, vsplat(a->calibration->steepness[area]), steepness);
    core->area = viselect(here, visplat(area), core->area);
  }
  core->x = seed->x + true_offset(core->x, seed->size, steepness);
  core->y = seed->y + true_offset(core->y, seed->size, steepness);
}

HOT Core measure_core(const Args *a, const int16_t *adc, Points points, ClueClusters found,
                      int first, vmask valid) {
  Core core;
  core.seed = vigather(points.cell, viload(found.seeds + first, valid), valid);
  Patch patch;
  load_patch(a->geometry, adc, core.seed, &patch);
  const Deposit seed = patch_deposit(a->geometry, &patch, 0);
  vfloat moment_x = vsplat(0), moment_y = moment_x;
  core.energy = seed.energy;
  for (int place = 1; place < PATCH_PLACES; place++) {
    const Deposit deposit = patch_deposit(a->geometry, &patch, place);
    const vint owner = vigather(points.of_cell, viload(patch.cell[place], vall()), vall());
    const vmask is_ours = vor(vieq(owner, visplat(0)), vieq(owner, viota(first - CLUE_NOISE)));
    const vfloat energy = vselect(is_ours, deposit.energy, vsplat(0));
    core.energy += energy;
    moment_x = vfma(energy, deposit.x - seed.x, moment_x);
    moment_y = vfma(energy, deposit.y - seed.y, moment_y);
  }
  const vfloat per_energy = 1 / vmax(core.energy, vsplat(1));
  core.x = moment_x * per_energy;
  core.y = moment_y * per_energy;
  core.seed_share = vmin(seed.energy * per_energy, vsplat(1));
  correct_position(a, &seed, &core);
  return core;
}

/* Marks each cell with its cluster, and returns the clusters' energies. They are in whole MeV, so
 * that the order of the sum does not matter. */
DEVICE const int32_t *claim_cells(const Args *a, const int16_t *adc, Points points,
                                  ClueClusters found, Block *block) {
  const float most_mev = (float)(INT32_MAX / ECAL_CELLS);
  uint32_t *sums = SCRATCH(block, uint32_t, found.count + 1);
  FOR_ITEMS(c, found.count + 1) sums[c] = 0;
  block_sync();
  FOR_ITEMS(p, points.count) {
    const float energy = a->geometry->cells[points.cell[p]].gain * (float)adc[points.cell[p]];
    const int owner = points.of_cell[points.cell[p]] = found.of_point[p] - CLUE_NOISE;
    atomic_add(&sums[owner], (int)min_float(energy, most_mev));
  }
  block_sync();
  return (const int32_t *)sums - CLUE_NOISE;
}

DEVICE void find_clusters(const Args *a, Block *block) {
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, block->event);
  const EcalClusters clusters = OF_EVENT(EcalClusters, a->clusters, block->event);
  if (digits.rows == 0) return;
  prefetch_steps(block, a->geometry);
  const Points points = find_points(a, digits.adc, block);
  const ClueClusters found = cluster_points(a, points, block);
  if (found.count > a->max_clusters) {
    flag_event(block, FLAG_OVERSIZED);
    return;
  }
  FOR_ITEMS(c, found.count) prefetch_patch(a->geometry, NULL, points.cell[found.seeds[c]]);
  const int32_t *total = claim_cells(a, digits.adc, points, found, block);
  const float pile_up_et = a->calibration->pile_up_et_mev * (float)found.count;
  FOR_LANES(c, found.count) {
    const vmask valid = vfirst(found.count - c);
    const Core core = measure_core(a, digits.adc, points, found, c, valid);
    const vfloat per_z = 1 / (a->geometry->shower_z + a->geometry->dz_dy * core.y);
    const vfloat sine = sine_to_beam(core.x * per_z, core.y * per_z);
    const vfloat energy = vmax(core.energy - pile_up_et / sine, LEAST_OWN_SHARE * core.energy);
    vstore(clusters.energy + c, energy, valid);
    vstore(clusters.et + c, energy * sine, valid);
    vstore(clusters.x + c, core.x, valid);
    vstore(clusters.y + c, core.y, valid);
    vstore(clusters.eta + c, pseudorapidity(1 / per_z, vsqrt(vnorm2(core.x, core.y))), valid);
    vstore(clusters.phi + c, vatan2(core.y, core.x), valid);
    vstore(clusters.seed_share + c, core.seed_share, valid);
    vstore(clusters.total_et + c, vto_float(viload(total + c, valid)) * sine, valid);
    vstore_u16(clusters.seed + c, core.seed, valid);
    vstore_u8(clusters.region + c, core.area, valid);
  }
  if (thread_index() == 0) *clusters.counts = found.count;
}
KERNEL(find_clusters, 256, 46)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {(uint32_t)a->max_clusters, ECAL_CELLS, 0};
  reserve_rows(step, &a->clusters, &a->digits, capacity);
  LAUNCH(step, find_clusters, a);
  compact_rows(step, &a->clusters);
}
