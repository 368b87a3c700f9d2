/* CLUE in three dimensions, which links the clusters of the layers into showers.
 *
 * Each layer cluster becomes one point, with the sum of its weights at their centre of gravity.
 * CLUE then runs over those points, and looks at several layers on each side. Distances are across
 * the layers, so a shower is taken to run along their normal. */
#include "plane.h"

#define ALGORITHM clue_3d
#define HELP "Links the clusters that `clue` finds in each layer into showers."
#define SIGNATURE                                                                                 \
  INPUT(LayerPoints, points, "the points")                                                        \
  INPUT(ClueLabels, labels, "their clusters")                                                     \
  OUTPUT(LayerPoints, clusters, "the centre and the weight of each layer cluster")                \
  OUTPUT(ClueLabels, showers, "the density and the shower of each layer cluster")                 \
  SAME_ROWS(labels, points)                                                                       \
  ROW_NUMBERS(showers.nearest_higher, clusters)                                                   \
  PROPERTY(float, dc, 1, 0, CLUE_MAX_VALUE, "", "the radius within which weights make a density") \
  PROPERTY(float, rhoc, 1, 0, CLUE_MAX_VALUE, "", "the least density of a seed")                  \
  PROPERTY(float, deltac, 1, 0, CLUE_MAX_VALUE, "", "a seed has no higher cluster this near")     \
  PROPERTY(float, deltao, 2, 0, CLUE_MAX_VALUE, "", "nor has an outlier")                         \
  PROPERTY(float, neighbour_weight, 0.5, 0, 1, "", "the share of other clusters in a density")    \
  PROPERTY(int, density_layers, 3, 0, CLUE_MAX_LAYER, "", "on each side, that add to a density")  \
  PROPERTY(int, link_layers, 6, 0, CLUE_MAX_LAYER, "",                                            \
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

/* `members` are keys of cluster and point, from the cluster's first on. Sums are taken about the
 * first point, to keep their precision. A negative weight does not pull on the centre. */
DEVICE void measure_cluster(const LayerPoints *points, const uint64_t *members, int n_keys,
                            const LayerPoints *clusters) {
  const uint32_t cluster = (uint32_t)(members[0] >> 32), first = (uint32_t)members[0];
  float weight = 0, pull = 0, moment_x = 0, moment_y = 0;
  for (int m = 0; m < n_keys && members[m] >> 32 == cluster; m++) {
    const uint32_t p = (uint32_t)members[m];
    const float own_pull = max_float(points->weight[p], 0);
    weight += points->weight[p];
    pull += own_pull;
    moment_x += own_pull * (points->x[p] - points->x[first]);
    moment_y += own_pull * (points->y[p] - points->y[first]);
  }
  clusters->x[cluster] = points->x[first] + moment_x / max_float(pull, FLT_MIN);
  clusters->y[cluster] = points->y[first] + moment_y / max_float(pull, FLT_MIN);
  clusters->weight[cluster] = weight;
  clusters->layer[cluster] = points->layer[first];
}

DEVICE void measure_clusters(const Args *a, Block *block) {
  const LayerPoints points = OF_EVENT(LayerPoints, a->points, block->event);
  const ClueLabels labels = OF_EVENT(ClueLabels, a->labels, block->event);
  const LayerPoints clusters = OF_EVENT(LayerPoints, a->clusters, block->event);
  const int count = (int)labels.rows;
  uint64_t *keys = SCRATCH(block, uint64_t, count);
  FOR_ITEMS(p, count) keys[p] = (uint64_t)(uint32_t)labels.cluster[p] << 32 | (uint32_t)p;
  block_sort(block, keys, count);
  FOR_ITEMS(k, count) {
    const bool begins = k == 0 || keys[k] >> 32 != keys[k - 1] >> 32;
    if (begins && keys[k] >> 32 < clusters.rows)
      measure_cluster(&points, keys + k, count - k, &clusters);
  }
}
KERNEL(measure_clusters, 512, 46)

DEVICE void link_clusters(const Args *a, Block *block) {
  const LayerPoints clusters = OF_EVENT(LayerPoints, a->clusters, block->event);
  const ClueLabels showers = OF_EVENT(ClueLabels, a->showers, block->event);
  const ClueSettings settings = {a->dc,
                                 a->neighbour_weight,
                                 a->density_layers,
                                 a->link_layers,
                                 {a->rhoc, a->deltac, a->deltao}};
  if (clusters.rows) label_points(block, &clusters, &settings, &showers);
}
KERNEL(link_clusters, 256, 46)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->clusters);
  LAUNCH(step, count_clusters, a);
  allocate_rows(step, &a->clusters);
  share_rows(step, &a->showers, &a->clusters);
  LAUNCH(step, measure_clusters, a);
  LAUNCH(step, link_clusters, a);
}
