/* Splits the pixel clusters in the core of a jet, where several tracks have merged.
 *
 * A cluster's charge gives its number of tracks. Its pixels give the candidate positions, and the
 * tracks take those whose templates add up to the least chi2, repeats allowed. */
#include "search.h"

#define ALGORITHM split
#define HELP "Splits merged pixel clusters near jets into their tracks."
#define SIGNATURE                                                                                \
  INPUT(Pixels, pixels, "the pixels of the clusters")                                            \
  INPUT(PixelClusters, clusters, "the clusters")                                                 \
  INPUT(JetAxes, jets, "the jets")                                                               \
  OUTPUT(SplitClusters, split, "the tracks of each cluster")                                     \
  PROPERTY(float, cone, 0.05, 0, 1e6f, "", "in eta and phi; clusters this near a jet are split") \
  PROPERTY(float, track_charge, 20000, SPLIT_MIN_CHARGE, SPLIT_MAX_CHARGE, "", "of one track")   \
  PROPERTY(float, noise, 500, SPLIT_MIN_CHARGE, SPLIT_MAX_CHARGE, "", "of a pixel; scales chi2") \
  PROPERTY(float, spread, 0.5, 0.01, 1, "pixels", "the width over which charge diffuses")        \
  PROPERTY(int, steps_x, 2, 1, SPLIT_MAX_STEPS, "", "positions across a pixel; more cost time")  \
  PROPERTY(int, steps_y, 1, 1, SPLIT_MAX_STEPS, "", "the same in y")                             \
  PROPERTY(int, max_combinations, SPLIT_MAX_COMBINATIONS, 1, SPLIT_MAX_COMBINATIONS, "",         \
           "a cluster with more is refused, and its event is flagged")
#include "stream/declare.h"

/* The search is a flat launch with this many items for each part: a warp's worth on a GPU. */
enum { ITEMS_PER_PART = 32, ITEMS_PER_CLUSTER = PARTS * ITEMS_PER_PART };

/* `c` counts through the whole batch. Pixels that are not in the table are left out. */
DEVICE Cluster load_cluster(const Args *a, uint32_t event, uint32_t c) {
  const Pixels pixels = OF_EVENT(Pixels, a->pixels, event);
  const uint32_t first = a->clusters.first_pixel[c], count = a->clusters.n_pixels[c];
  const bool sound = first <= pixels.rows && count <= pixels.rows - first;
  const uint32_t at = sound ? first : 0;
  const Cluster cluster = {pixels.x + at,
                           pixels.y + at,
                           pixels.charge + at,
                           sound ? (int)count : 0,
                           a->clusters.length_x[c],
                           a->clusters.length_y[c],
                           a->spread,
                           a->track_charge,
                           a->steps_x,
                           a->steps_y};
  return cluster;
}

HOT uint64_t *best_key(const Args *a, uint32_t c) { return (uint64_t *)a->split.best + c; }

DEVICE bool is_in_a_cone(const JetAxes *jets, float eta, float phi, float cone) {
  for (uint32_t j = 0; j < jets->rows; j++) {
    const float turns = (phi - jets->phi[j]) / (2 * PI);
    const float in_phi = (turns - floorf(turns + 0.5f)) * (2 * PI);
    if (square(eta - jets->eta[j]) + square(in_phi) <= square(cone)) return true;
  }
  return false;
}

DEVICE bool is_within_limits(const Cluster *cluster, int n_tracks, int max_combinations) {
  if (n_tracks > SPLIT_MAX_TRACKS || cluster->n_pixels > SPLIT_MAX_POSITIONS / steps_of(cluster) ||
      !(fabsf(cluster->length_x) <= SPLIT_MAX_LENGTH &&
        fabsf(cluster->length_y) <= SPLIT_MAX_LENGTH))
    return false;
  const Box box = box_of(cluster);
  return (int64_t)box.width * box.height <= SPLIT_MAX_BOX &&
         combinations(cluster->n_pixels * steps_of(cluster), n_tracks) <=
             (uint64_t)max_combinations;
}

/* Fills in the row of a cluster that is not split, and returns its number of tracks. */
DEVICE int measure_whole(const Cluster *cluster, const SplitClusters *split, uint32_t c) {
  const float most_tracks = 1e9f;
  const int x = cluster->n_pixels ? cluster->x[0] : 0, y = cluster->n_pixels ? cluster->y[0] : 0;
  float charge = 0, moment_x = 0, moment_y = 0;
  for (int p = 0; p < cluster->n_pixels; p++) {
    charge += pixel_charge(cluster, p);
    moment_x += pixel_charge(cluster, p) * (float)(cluster->x[p] - x);
    moment_y += pixel_charge(cluster, p) * (float)(cluster->y[p] - y);
  }
  split->centre_x[c] = (float)x + moment_x / max_float(charge, FLT_MIN);
  split->centre_y[c] = (float)y + moment_y / max_float(charge, FLT_MIN);
  split->chi2[c] = 0;
  for (int t = 0; t < SPLIT_MAX_TRACKS; t++) split->x[c][t] = split->y[c][t] = 0;
  return split->n_tracks[c] =
             (int)clamp_float(charge / cluster->track_charge + 0.5f, 1, most_tracks);
}

#define FOR_CLUSTERS(c, a, event)                                            \
  for (uint32_t c = (a)->clusters.offsets[event] + (uint32_t)thread_index(); \
       c < (a)->clusters.offsets[(event) + 1]; c += (uint32_t)block_threads())

DEVICE void choose_clusters(const Args *a, Block *block) {
  const JetAxes jets = OF_EVENT(JetAxes, a->jets, block->event);
  FOR_CLUSTERS(c, a, block->event) {
    const Cluster cluster = load_cluster(a, block->event, c);
    const int n_tracks = measure_whole(&cluster, &a->split, c);
    const SplitStatus status =
        !is_in_a_cone(&jets, a->clusters.eta[c], a->clusters.phi[c], a->cone) ? SPLIT_OUTSIDE_CONES
        : n_tracks == 1                                                       ? SPLIT_ONE_TRACK
        : is_within_limits(&cluster, n_tracks, a->max_combinations)           ? SPLIT_DONE
                                                                              : SPLIT_REFUSED;
    a->split.status[c] = (uint8_t)status;
    *best_key(a, c) = NO_KEY;
    if (status == SPLIT_REFUSED) flag_event(block, FLAG_OVERSIZED);
  }
}
KERNEL(choose_clusters, 128, 0)

DEVICE uint32_t event_of_cluster(const Args *a, uint32_t c) {
  uint32_t event = 0;
  for (uint32_t count = a->launch.n_events; count > 1; count -= count / 2)
    event += a->clusters.offsets[event + count / 2] <= c ? count / 2 : 0;
  return event;
}

/* A block takes the parts whose first item it has: a few on a GPU, and all on a CPU. */
DEVICE void search_clusters(const Args *a, Block *block) {
  const uint32_t end = (block->first_row + block->rows + ITEMS_PER_PART - 1) / ITEMS_PER_PART;
  uint32_t part = (block->first_row + ITEMS_PER_PART - 1) / ITEMS_PER_PART;
  for (; part < end; part += PARTS - part % PARTS) {
    const uint32_t c = part / PARTS;
    if (a->split.status[c] != SPLIT_DONE || a->split.n_tracks[c] == 0) continue; /* or skipped */
    const Cluster cluster = load_cluster(a, event_of_cluster(a, c), c);
    const size_t mark = scratch_mark(block);
    search_problem(block, pose_problem(block, &cluster, a->split.n_tracks[c]), (int)(part % PARTS),
                   min_int((int)(end - c * PARTS), PARTS), best_key(a, c));
    scratch_release(block, mark);
  }
}
KERNEL(search_clusters, 128, 46)

DEVICE void locate(const Cluster *cluster, int position, float *x, float *y) {
  for (int p = 0; p < cluster->n_pixels; p++) {
    const Standing standing = standing_of(cluster, p);
    for (int step = 0; step < steps_of(cluster); step++) {
      if (position_of(cluster, standing, step) != position) continue;
      *x = (float)cluster->x[p] + step_offset(step / cluster->steps_y, cluster->steps_x);
      *y = (float)cluster->y[p] + step_offset(step % cluster->steps_y, cluster->steps_y);
      return;
    }
  }
}

DEVICE void place_tracks(const Args *a, Block *block) {
  FOR_CLUSTERS(c, a, block->event) {
    if (a->split.status[c] != SPLIT_DONE) continue;
    const Cluster cluster = load_cluster(a, block->event, c);
    const uint64_t key = *best_key(a, c);
    uint64_t rank = key & (((uint64_t)1 << RANK_BITS) - 1);
    a->split.chi2[c] =
        (float)(uint32_t)(key >> RANK_BITS) * square(a->track_charge / UNITS_PER_TRACK / a->noise);
    for (int t = a->split.n_tracks[c] - 1; t >= 0; t--)
      locate(&cluster, take_last_position(&rank, t + 1), &a->split.x[c][t], &a->split.y[c][t]);
  }
}
KERNEL(place_tracks, 128, 0)

HOST void run(Step *step, Args *a) {
  if (a->clusters.rows > INT32_MAX / ITEMS_PER_CLUSTER)
    step_fail(step, "it takes at most %d clusters at once", INT32_MAX / ITEMS_PER_CLUSTER);
  share_rows(step, &a->split, &a->clusters);
  LAUNCH(step, choose_clusters, a);
  LAUNCH_FLAT(step, search_clusters, a, a->clusters.rows * ITEMS_PER_CLUSTER);
  LAUNCH(step, place_tracks, a);
}
