/* CLUE in three dimensions, which links the clusters of the layers into showers.
 *
 * Each layer cluster becomes one point, with the sum of its weights at their centre of gravity.
 * CLUE then runs over those points, and looks at several layers on each side. Distances are across
 * the layers, so a shower is taken to run along their normal. */
#include "problem.h"

#include <float.h>

#define ALGORITHM clue_3d
#define HELP "Links the clusters that `clue` finds in each layer into showers."
#define SIGNATURE                                                                                \
  INPUT(LayerPoints, points, "the points")                                                       \
  INPUT(ClueLabels, labels, "their clusters")                                                    \
  OUTPUT(LayerPoints, clusters, "the centre and the weight of each layer cluster")               \
  OUTPUT(ClueLabels, showers, "the density and the shower of each layer cluster")                \
  OUTPUT(MoreCoordinates, more_of_clusters, "the centres' coordinates after x and y")            \
  SAME_ROWS(labels, points)                                                                      \
  ROW_NUMBERS(showers.nearest_higher, clusters)                                                  \
  CLUE_SIGNATURE                                                                                 \
  PROPERTY(int, density_layers, 3, 0, CLUE_MAX_LAYER, "", "on each side, that add to a density") \
  PROPERTY(int, link_layers, 6, 0, CLUE_MAX_LAYER, "",                                           \
           "on each side, in which to look for a higher cluster; fewer break up long showers")
#include "stream/declare.h"

DEVICE void count_clusters(const Args *a, Block *block) {
  const ClueLabels labels = OF_EVENT(ClueLabels, a->labels, block->event);
  vint seeds = visplat(0);
  FOR_LANES(p, labels.rows) seeds += vload_u8(labels.is_seed + p, vfirst((int)labels.rows - p));
  const int count = block_sum(seeds);
  if (thread_index() == 0) *COUNTS(a->clusters, block->event) = (uint32_t)count;
}
KERNEL(count_clusters, 256, 0)

/* The same place, within half a period of 0. It must be within a whole one. */
DEVICE float wrapped(float x, float period) {
  return period == 0 || fabsf(x) <= period / 2 ? x : x < 0 ? x + period : x - period;
}

/* `members` are keys of cluster and point, from the cluster's first on. Sums are taken about the
 * first point, to keep their precision and to cross a periodic seam. A negative weight does not
 * pull on the centre. */
DEVICE void measure_cluster(const Args *a, uint32_t event, const uint64_t *members, int n_keys) {
  const LayerPoints points = OF_EVENT(LayerPoints, a->points, event);
  const LayerPoints clusters = OF_EVENT(LayerPoints, a->clusters, event);
  const MoreCoordinates more = OF_EVENT(MoreCoordinates, a->more, event);
  const MoreCoordinates more_of_clusters = OF_EVENT(MoreCoordinates, a->more_of_clusters, event);
  const float periods[] = CLUE_PERIODS(a);
  const uint32_t cluster = (uint32_t)(members[0] >> 32), first = (uint32_t)members[0];
  float weight = 0, pull = 0;
  int count = 0;
  for (; count < n_keys && members[count] >> 32 == cluster; count++) {
    weight += points.weight[(uint32_t)members[count]];
    pull += max_float(points.weight[(uint32_t)members[count]], 0);
  }
  clusters.weight[cluster] = weight;
  clusters.layer[cluster] = points.layer[first];
  for (int d = 0; d < CLUE_MAX_DIMENSIONS; d++)
    *coordinate_of(&clusters, &more_of_clusters, cluster, d) = 0;
  for (int d = 0; d < a->dimensions; d++) {
    const float origin = *coordinate_of(&points, &more, first, d);
    float moment = 0;
    for (int m = 0; m < count; m++) {
      const uint32_t p = (uint32_t)members[m];
      moment += max_float(points.weight[p], 0) *
                wrapped(*coordinate_of(&points, &more, p, d) - origin, periods[d]);
    }
    *coordinate_of(&clusters, &more_of_clusters, cluster, d) =
        wrapped(origin + moment / max_float(pull, FLT_MIN), periods[d]);
  }
}

DEVICE void measure_clusters(const Args *a, Block *block) {
  const ClueLabels labels = OF_EVENT(ClueLabels, a->labels, block->event);
  const uint32_t n_clusters = OF_EVENT(LayerPoints, a->clusters, block->event).rows;
  const int count = (int)labels.rows;
  uint64_t *keys = SCRATCH(block, uint64_t, count);
  FOR_ITEMS(p, count) keys[p] = (uint64_t)(uint32_t)labels.cluster[p] << 32 | (uint32_t)p;
  block_sort(block, keys, count);
  FOR_ITEMS(k, count) {
    const bool begins = k == 0 || keys[k] >> 32 != keys[k - 1] >> 32;
    if (begins && keys[k] >> 32 < n_clusters) measure_cluster(a, block->event, keys + k, count - k);
  }
}
KERNEL(measure_clusters, 512, 46)

HOST void run(Step *step, Args *a) {
  clue_check_dimensions(step, &a->more, &a->points, a->dimensions);
  begin_counts(step, &a->clusters);
  LAUNCH(step, count_clusters, a);
  allocate_rows(step, &a->clusters);
  share_rows(step, &a->showers, &a->clusters);
  share_rows(step, &a->more_of_clusters, &a->clusters);
  LAUNCH(step, measure_clusters, a);
  ClueProblem problem = CLUE_PROBLEM(a, a->clusters, a->more_of_clusters, a->showers);
  problem.density_layers = a->density_layers;
  problem.link_layers = a->link_layers;
  clue_label_points(step, &problem, &a->memory);
}
