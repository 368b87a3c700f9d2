/* Finds tracks in the SciFi tracker alone.
 *
 * A pass finds roads in the six x layers, gives each a y from the six stereo layers (both in
 * seed_roads.h), fits the hits along them and removes the clones. The first pass is strict. Each
 * later one starts from other layers and asks for less, among the hits that are left. */
#include "device/scifi/long_candidate.h"
#include "device/scifi/seed_roads.h"

#define ALGORITHM scifi_seeding
#define HELP "Finds tracks in the SciFi tracker alone."
#define SIGNATURE                                                                               \
  INPUT(SciFiHits, hits, "the hits")                                                            \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits are to be left out")                \
  OUTPUT(SciFiSeeds, seeds, "the tracks")                                                       \
  CONDITION(SciFiGeometry, geometry)                                                            \
  PROPERTY(int, passes, 3, 1, 3, "", "more passes find more tracks that lack hits or are slow") \
  PROPERTY(float, min_p_mev, 1500, 1000, 1e5, "MeV", "about the lowest momentum looked for")
#include "stream/declare.h"

#define INTERCEPT_MEV_MM 6.4e6f /* a track's intercept times its momentum */

enum { MIN_SEED_HITS = 9, MAX_SHARED_HITS = 2 };

DEVICE Pass pass_of(const Args *a, int index) {
  /* See Pass for the columns. */
  const Pass strict = {0, 11, 3000, 1300, 0.95f, 0.25f, 60, 5, 5, 10, 40};
  const Pass wide = {3, 8, 5000, 2000, 0.85f, 0.45f, 150, 5, 4, 9, 40};
  const Pass loose = {0, 11, 5000, 2000, 0.7f, 0.6f, 150, 4, 4, 9, 40};
  Pass pass = index == 0 ? strict : index == 1 ? wide : loose;
  pass.max_intercept = min_float(pass.max_intercept, INTERCEPT_MEV_MM / a->min_p_mev);
  pass.core_intercept = min_float(pass.core_intercept, pass.max_intercept);
  return pass;
}

typedef struct {
  Search search;
  Roads roads;
  Ranges ranges;
  Queue queue;
  Candidates candidates;
  int32_t *taken; /* for each hit, whether a track has it */
} Workspace;

DEVICE int layer_hits(const SciFiHits *hits, int layer) {
  return GROUP_START(*hits, zone_of(layer + 1, 0)) - GROUP_START(*hits, zone_of(layer, 0));
}

DEVICE Workspace workspace_allocate(const Args *a, Block *block, const SciFiHits *hits) {
  const int n_slots = SLOTS_PER_HIT * max_int(layer_hits(hits, 0), layer_hits(hits, 3));
  Workspace work;
  work.queue = queue_allocate(block);
  work.search.geometry = a->geometry;
  work.search.map = hit_map_allocate(block, (int)hits->rows);
  work.search.slots = roads_allocate(block, n_slots);
  work.roads = roads_allocate(block, n_slots);
  work.ranges.first = SCRATCH(block, int32_t, n_slots);
  work.ranges.end = SCRATCH(block, int32_t, n_slots);
  work.candidates = candidates_allocate(block, n_slots, (int)hits->rows);
  work.taken = SCRATCH(block, int32_t, hits->rows);
  return work;
}

/* Leaves complete roads in `work->roads`, and returns their number. */
DEVICE int find_roads(const Workspace *work) {
  const Search *search = &work->search;
  const int n_slots = SLOTS_PER_HIT * layer_size(&search->map, search->pass.first_layer);
  roads_clear(&search->slots, n_slots);
  for (int half = 0; half < 2; half++) search_x(search, half, work->ranges, work->queue);
  const int n_roads = roads_compact(&search->slots, n_slots, &work->roads);
  roads_clear(&search->slots, n_roads);
  for (int pivot_layer = 5; pivot_layer <= 6; pivot_layer++)
    search_stereo(search, pivot_layer, &work->roads, n_roads, work->ranges, work->queue);
  return roads_compact(&search->slots, n_roads, &work->roads);
}

DEVICE int fit_roads(const Workspace *work, int n_roads) {
  const Search *search = &work->search;
  int count = 0;
  FOR_LANES_TOGETHER(i, n_roads) {
    const vmask live = vfirst(n_roads - i);
    const Fit fit =
        fit_road(&search->map, search->geometry, load_road(&work->roads, i, live), live);
    const vfloat cost = vfma(vto_float(SCIFI_LAYERS - fit.n_hits), vsplat(10), fit.chi2);
    const vmask good = vand(vige(fit.n_hits, visplat(search->pass.min_hits)),
                            vlt(cost, vsplat(search->pass.max_cost)));
    append_candidate(&work->candidates, key_of(cost, viota(i)), &fit,
                     block_append(vand(live, good), &count));
  }
  return count;
}

/* Adds the candidates that are no clones to the `count` seeds, and returns the new number. */
DEVICE int write_seeds(const Workspace *work, int n, const SciFiSeeds *seeds, int count) {
  const Candidates *list = &work->candidates;
  const int first = count;
  int32_t *chosen = work->ranges.first - first;
  claim_hits(list, n, &work->search.map);
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vmask keep = vand(live, vile(hits_lost(list, i, live), visplat(MAX_SHARED_HITS)));
    const Segment s = lean(load_road(&list->roads, i, live), -layer_lean(work->search.geometry));
    const Append at = block_append(keep, &count);
    vappend(seeds->x, s.x, at);
    vappend(seeds->y, s.y, at);
    vappend(seeds->tx, s.tx, at);
    vappend(seeds->ty, s.ty, at);
    vappend(seeds->bend, s.bend, at);
    vappend(seeds->chi2, vload(list->chi2 + i, live), at);
    viappend(chosen, viota(i), at);
  }
  block_sync();
  FOR_ITEMS(i, count - first) {
    const int seed = first + i;
    seeds->n_hits[seed] = write_hits(list, chosen[seed], &work->search.map, seeds->hits[seed]);
    take_hits(work->taken, seeds->hits[seed], seeds->n_hits[seed]);
  }
  block_sync();
  return count;
}

DEVICE void find_seeds(const Args *a, Block *block) {
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  Workspace work = workspace_allocate(a, block, &hits);
  mark_taken_hits(work.taken, (int)hits.rows, &found);
  int count = 0;
  for (int pass = 0; pass < a->passes; pass++) {
    work.search.pass = pass_of(a, pass);
    hit_map_build(&work.search.map, &hits, work.taken);
    count = write_seeds(&work, fit_roads(&work, find_roads(&work)), &seeds, count);
  }
  if (thread_index() == 0) seeds.counts[0] = (uint32_t)count;
}
KERNEL(find_seeds, 256, 47)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_SEED_HITS - MAX_SHARED_HITS - 3,
                             1}; /* each has hits of its own */
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  LAUNCH(step, find_seeds, a);
  compact_rows(step, &a->seeds);
}
