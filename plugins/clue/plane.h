/* CLUE for small layers in a plane, with Euclidean distances and a flat kernel. One block takes an
 * event from its points to its clusters, so on a CPU all of it stays in the cache. */
#pragma once

#include "tiles.h"
#include "work.h"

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

DEVICE void sum_in_tiles(const Tiles *tiles, const Work *w, float *density) {
  const ClueProblem *problem = &w->problem;
  const vfloat limit = vsplat(w->density_limit);
  const float share = problem->neighbour_weight;
  FOR_LANES(p, tiles->count) {
    const Probe probe = load_probe(tiles, p, problem->density_layers);
    vfloat sum = vsplat(0);
    FOR_NEAR(other, tiles, p, 1, problem->density_layers) {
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
} Higher;

HOT void look_for_higher(const Tiles *tiles, const float *density, int p, int reach, int layers,
                         Higher *nearest) {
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
DEVICE void search_tiles(const Tiles *tiles, const Work *w, const float *density,
                         const ClueLabels *labels) {
  const ClueProblem *problem = &w->problem;
  const float furthest = max_float(problem->cuts.seed_distance, problem->cuts.outlier_distance);
  const int last_reach =
      (int)min_float(ceilf(furthest / tiles->size), (float)max_int(tiles->rows, tiles->columns));
  FOR_LANES(p, tiles->count) {
    const vmask valid = vfirst(tiles->count - p);
    Higher nearest = {vsplat(w->link_limit), visplat(INT32_MAX)};
    for (int reach = min_int(2, last_reach);; reach = min_int(3 * reach, last_reach)) {
      look_for_higher(tiles, density, p, reach, problem->link_layers, &nearest);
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

DEVICE void label_planes(const Work *w, Block *block) {
  const LayerPoints points = OF_EVENT(LayerPoints, w->problem.points, block->event);
  const ClueLabels labels = OF_EVENT(ClueLabels, w->problem.labels, block->event);
  if (!points.rows) return;
  const size_t mark = scratch_mark(block);
  const Tiles tiles = make_tiles(block, &points, w->problem.density_distance);
  float *density = SCRATCH(block, float, tiles.count);
  sum_in_tiles(&tiles, w, density);
  search_tiles(&tiles, w, density, &labels);
  scratch_release(block, mark);

  const CluePoints linked = {labels.density, labels.distance, labels.nearest_higher, tiles.count};
  const ClueClusters clusters = clue_cluster(block, linked, w->problem.cuts);
  FOR_LANES(p, tiles.count) {
    const vmask valid = vfirst(tiles.count - p);
    vistore(labels.cluster + p, viload(clusters.of_point + p, valid), valid);
    vstore_u8(labels.is_seed + p, visplat(0), valid);
  }
  block_sync();
  FOR_ITEMS(c, clusters.count) labels.is_seed[clusters.seeds[c]] = 1;
}
NAMED_KERNEL(clue_label_planes, label_planes, Work, 512, 46)
