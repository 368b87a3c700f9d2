/* CLUE for points on parallel layers. Distances are measured in the plane, to points of the same
 * layer or of those nearby. Of two higher points at one distance, the first counts as the nearer.
 * What follows from the densities and distances is the calorimeter's code. */
#pragma once

#include "device/calo/clue.h"
#include "tiles.h"

#include <float.h>

typedef struct {
  float density_distance, neighbour_weight;
  int density_layers, link_layers; /* how many to look at on each side */
  ClueCuts cuts;
} ClueSettings;

/* The greatest square whose rounded root is at most `distance`. */
DEVICE float greatest_square(float distance) {
  uint32_t bits = float_bits(distance * distance);
  while (sqrtf(float_from_bits(bits)) > distance) bits--;
  while (sqrtf(float_from_bits(bits + 1)) <= distance) bits++;
  return float_from_bits(bits);
}

typedef struct {
  vmask valid;
  vfloat x, y;
  vint first_layer, last_layer;
} Probe;

HOT Probe load_probe(const Tiles *tiles, int p, int layers) {
  const vmask valid = vfirst(tiles->count - p);
  const vint layer = viload(tiles->layer + p, valid);
  const Probe probe = {valid, vload(tiles->x + p, valid), vload(tiles->y + p, valid),
                       layer - layers, layer + layers};
  return probe;
}

HOT vmask in_layers(const Probe *probe, const Tiles *tiles, int other) {
  const vint layer = visplat(tiles->layer[other]);
  return vand(vile(probe->first_layer, layer), vile(layer, probe->last_layer));
}

/* Not fused, so that it rounds as in other programs for CLUE. */
HOT vfloat square_distance(const Probe *probe, const Tiles *tiles, int other) {
  return vsquare(probe->x - tiles->x[other]) + vsquare(probe->y - tiles->y[other]);
}

DEVICE void find_densities(const Tiles *tiles, const ClueSettings *settings, float *density) {
  const vfloat limit = vsplat(greatest_square(settings->density_distance));
  const float share = settings->neighbour_weight;
  FOR_LANES(p, tiles->count) {
    const Probe probe = load_probe(tiles, p, settings->density_layers);
    vfloat sum = vsplat(0);
    FOR_NEAR(other, tiles, p, 1, settings->density_layers) {
      const vmask near =
          vand(in_layers(&probe, tiles, other), vle(square_distance(&probe, tiles, other), limit));
      sum = vselect(near, sum + tiles->weight[other], sum);
    }
    const vfloat own = vload(tiles->weight + p, probe.valid);
    vstore(density + p, share * sum + (1 - share) * own, probe.valid);
  }
  block_sync();
}

typedef struct {
  vfloat square;
  vint index; /* INT32_MAX until one is found */
} Nearest;

HOT void look_for_higher(const Tiles *tiles, const float *density, int p, int reach, int layers,
                         Nearest *nearest) {
  const Probe probe = load_probe(tiles, p, layers);
  const vfloat own_density = vload(density + p, probe.valid);
  const vint own_index = viload(tiles->index + p, probe.valid);
  FOR_NEAR(other, tiles, p, reach, layers) {
    const vfloat its_density = vsplat(density[other]);
    const vfloat square = square_distance(&probe, tiles, other);
    const vint index = visplat(tiles->index[other]);
    const vmask higher = vor(vgt(its_density, own_density),
                             vand(veq(its_density, own_density), vigt(index, own_index)));
    const vmask nearer = vor(vlt(square, nearest->square),
                             vand(veq(square, nearest->square), vilt(index, nearest->index)));
    const vmask better = vand(vand(higher, in_layers(&probe, tiles, other)), nearer);
    nearest->square = vselect(better, square, nearest->square);
    nearest->index = viselect(better, index, nearest->index);
  }
}

/* The search widens only while a lane may have a nearer point outside it. */
DEVICE void find_nearest_higher(const Tiles *tiles, const ClueSettings *settings,
                                const float *density, const ClueLabels *labels) {
  const float furthest = max_float(settings->cuts.seed_distance, settings->cuts.outlier_distance);
  const int last_reach =
      (int)min_float(ceilf(furthest / tiles->size), (float)max_int(tiles->rows, tiles->columns));
  const float limit = greatest_square(furthest);
  FOR_LANES(p, tiles->count) {
    const vmask valid = vfirst(tiles->count - p);
    Nearest nearest = {vsplat(limit), visplat(INT32_MAX)};
    for (int reach = min_int(2, last_reach);; reach = min_int(3 * reach, last_reach)) {
      look_for_higher(tiles, density, p, reach, settings->link_layers, &nearest);
      const vfloat searched = vsplat(square((float)reach * tiles->size));
      if (reach == last_reach || !vany(vand(valid, vge(nearest.square, searched)))) break;
    }
    const vint index = viload(tiles->index + p, valid);
    const vmask none = vieq(nearest.index, visplat(INT32_MAX));
    vscatter(labels->density, index, vload(density + p, valid), valid);
    vscatter(labels->distance, index, vselect(none, vsplat(FLT_MAX), vsqrt(nearest.square)), valid);
    viscatter(labels->nearest_higher, index, viselect(none, visplat(-1), nearest.index), valid);
  }
}

/* Fills a label for each point, of which there must be one. Ends with a block_sync(). */
DEVICE void label_points(Block *block, const LayerPoints *points, const ClueSettings *settings,
                         const ClueLabels *labels) {
  const size_t mark = scratch_mark(block);
  const Tiles tiles = make_tiles(block, points, settings->density_distance);
  float *density = SCRATCH(block, float, tiles.count);
  find_densities(&tiles, settings, density);
  find_nearest_higher(&tiles, settings, density, labels);
  scratch_release(block, mark);

  const CluePoints linked = {labels->density, labels->distance, labels->nearest_higher,
                             tiles.count};
  const ClueClusters clusters = clue_cluster(block, linked, settings->cuts);
  FOR_LANES(p, tiles.count) {
    const vmask valid = vfirst(tiles.count - p);
    vistore(labels->cluster + p, viload(clusters.of_point + p, valid), valid);
    vstore_u8(labels->is_seed + p, visplat(0), valid);
  }
  block_sync();
  FOR_ITEMS(c, clusters.count) labels->is_seed[clusters.seeds[c]] = 1;
  scratch_release(block, mark);
}
