/* The core of CLUE, which clusters weighted points by their density (Rovere et al., 2020).
 *
 * A point's density is its weight and a share of the weights near it. Its nearest higher is the
 * closest point with a greater density, or with the same and a greater index. A dense point far
 * from any higher one is a seed, a thin one is an outlier, and every other point follows its
 * nearest higher. Finding what is near depends on the space, and is left to the caller. The rest
 * is here, and holds no list of followers, so there is no limit on their number. */
#pragma once

#include "device/portable/block.h"

enum { CLUE_NOISE = -1 };

typedef struct {
  float min_seed_density;
  float seed_distance;    /* a dense point is a seed if its nearest higher is further than this */
  float outlier_distance; /* a thin point is then an outlier */
} ClueCuts;

/* `distance` is to the nearest higher. For a point that has none it is above both cuts. */
typedef struct {
  const float *density, *distance;
  const int32_t *nearest_higher;
  int count;
} CluePoints;

typedef struct {
  int32_t *of_point; /* each point's cluster, or CLUE_NOISE */
  int32_t *seeds;    /* each cluster's seed, in rising order */
  int count;
} ClueClusters;

/* While clusters spread, a point holds its cluster, CLUE_NOISE, or a link to a point further up its
 * chain. This turns a point into a link to it, and back. */
#define CLUE_LINK(point) (CLUE_NOISE - 1 - (point))

/* Each round, every follower takes over what the point that it links to holds, which halves every
 * chain. Those that are done leave the list. */
DEVICE void clue_spread(int32_t *holds, int32_t *followers, int n_followers) {
  while (n_followers > 0) {
    int n_left = 0;
    FOR_LANES_TOGETHER(f, n_followers) {
      const vmask valid = vfirst(n_followers - f);
      const vint point = viload(followers + f, valid);
      const vint next = vigather(holds, CLUE_LINK(vigather(holds, point, valid)), valid);
      block_sync();
      viscatter(holds, point, next, valid);
      viappend(followers, point, block_append(vilt(next, visplat(CLUE_NOISE)), &n_left));
      block_sync();
    }
    n_followers = n_left;
  }
}

/* All threads call it together, after a block_sync(). The result is in scratch memory. */
DEVICE ClueClusters clue_cluster(Block *block, CluePoints points, ClueCuts cuts) {
  ClueClusters clusters = {SCRATCH(block, int32_t, points.count),
                           SCRATCH(block, int32_t, points.count + LANES), 0};
  int32_t *followers = SCRATCH(block, int32_t, points.count + LANES);
  int n_followers = 0;
  FOR_LANES_TOGETHER(p, points.count) {
    const vmask valid = vfirst(points.count - p);
    const vmask dense = vge(vload(points.density + p, valid), vsplat(cuts.min_seed_density));
    const vfloat reach = vselect(dense, vsplat(cuts.seed_distance), vsplat(cuts.outlier_distance));
    const vmask follows = vand(valid, vle(vload(points.distance + p, valid), reach));
    const vint link = CLUE_LINK(viload(points.nearest_higher + p, valid));
    vistore(clusters.of_point + p, viselect(follows, link, visplat(CLUE_NOISE)), valid);
    viappend_padded(followers, viota(p), block_append(follows, &n_followers));
    viappend_padded(clusters.seeds, viota(p),
                    block_append(vand(vand(valid, dense), vnot(follows)), &clusters.count));
  }
  block_sync();
  FOR_ITEMS(c, clusters.count) clusters.of_point[clusters.seeds[c]] = c;
  block_sync();
  clue_spread(clusters.of_point, followers, n_followers);
  return clusters;
}
