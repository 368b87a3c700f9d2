/* CLUE in two dimensions: each layer is clustered by itself. */
#include "plane.h"

#define ALGORITHM clue
#define HELP "Clusters the weighted points of each layer by their density."
#define SIGNATURE                                                                                 \
  INPUT(LayerPoints, points, "the points, in any order")                                          \
  OUTPUT(ClueLabels, labels, "the density and the cluster of each")                               \
  ROW_NUMBERS(labels.nearest_higher, points)                                                      \
  ANY_ROWS(labels.cluster)                                                                        \
  PROPERTY(float, dc, 1, 0, CLUE_MAX_VALUE, "", "the radius within which weights make a density") \
  PROPERTY(float, rhoc, 1, 0, CLUE_MAX_VALUE, "", "the least density of a seed")                  \
  PROPERTY(float, deltac, 1, 0, CLUE_MAX_VALUE, "", "a seed has no higher point this near")       \
  PROPERTY(float, deltao, 2, 0, CLUE_MAX_VALUE, "", "nor has an outlier")                         \
  PROPERTY(float, neighbour_weight, 0.5, 0, 1, "", "the share of other points in a density")
#include "stream/declare.h"

DEVICE void cluster_layers(const Args *a, Block *block) {
  const LayerPoints points = OF_EVENT(LayerPoints, a->points, block->event);
  const ClueLabels labels = OF_EVENT(ClueLabels, a->labels, block->event);
  const ClueSettings settings = {a->dc, a->neighbour_weight, 0, 0, {a->rhoc, a->deltac, a->deltao}};
  if (points.rows) label_points(block, &points, &settings, &labels);
}
KERNEL(cluster_layers, 512, 46)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->labels, &a->points);
  LAUNCH(step, cluster_layers, a);
}
