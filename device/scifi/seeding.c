/* Finds tracks in the SciFi tracker alone.
 *
 * A pass finds roads in the six x layers, gives each a y from the six stereo layers (both in
 * seed_roads.h), fits the hits along them and removes the clones. The first pass is strict. Each
 * later one starts from other layers and asks for less, among the hits that are left. */
#include "device/scifi/harvest.h"
#include "device/scifi/seed_roads.h"

#define ALGORITHM scifi_seeding
#define HELP "Finds tracks in the SciFi tracker alone."
#define SIGNATURE                                                                               \
  INPUT(SciFiHits, hits, "the hits")                                                            \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits are to be left out")                \
  OUTPUT(SciFiSeeds, seeds, "the tracks")                                                       \
  CONDITION(SciFiGeometry, geometry)                                                            \
  PROPERTY(int, passes, 4, 1, 4, "", "more passes find more tracks that lack hits or are slow") \
  PROPERTY(float, min_p_mev, 1500, 1000, 1e5, "MeV", "about the lowest momentum looked for")
#include "stream/declare.h"

#define INTERCEPT_MEV_MM 6.4e6f /* a track's intercept times its momentum */

DEVICE Pass pass_of(const Args *a, int index) {
  /* See Pass for the columns. */
  const Pass pa = {0, 11, 1800, 1000, 0.95f, 0.07f, 60, 5, 5, 10, 1.9f, 3.1f, 65};
  const Pass pb = {3, 8, 4400, 2700, 0.85f, 0.45f, 120, 5, 4, 9, 1.9f, 4.5f, 60};
  const Pass pc = {0, 11, 4400, 1500, 0.7f, 0.46f, 150, 4, 4, 9, 2.2f, 3.8f, 60};
  const Pass pd = {3, 8, 2400, 1000, 0.9f, 0.39f, 48, 4, 4, 9, 2.9f, 3.8f, 60};
  Pass pass = index == 0 ? pa : index == 1 ? pb : index == 2 ? pc : pd;
  pass.max_intercept = min_float(pass.max_intercept, INTERCEPT_MEV_MM / a->min_p_mev);
  pass.core_intercept = min_float(pass.core_intercept, pass.max_intercept);
  return pass;
}

DEVICE int layer_hits(const SciFiHits *hits, int layer) {
  return GROUP_START(*hits, zone_of(layer + 1, 0)) - GROUP_START(*hits, zone_of(layer, 0));
}

/* Leaves complete roads in `search->roads`, and returns their number. */
DEVICE int find_roads(const Search *search, const Pass *pass) {
  const int n_slots = SLOTS_PER_HIT * layer_size(&search->map, pass->first_layer);
  roads_clear(&search->slots, n_slots);
  search_x(search, pass);
  const int n_roads = roads_compact(&search->slots, n_slots, &search->roads);
  roads_clear(&search->slots, n_roads);
  for (int pivot_layer = 5; pivot_layer <= 6; pivot_layer++)
    search_stereo(search, pass, pivot_layer, n_roads);
  return roads_compact(&search->slots, n_roads, &search->roads);
}

DEVICE void find_seeds(const Args *a, Block *block) {
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const int n_slots = SLOTS_PER_HIT * max_int(layer_hits(&hits, 0), layer_hits(&hits, 3));
  Search search = search_allocate(block, a->geometry, (int)hits.rows, n_slots, OTHER_STEREO_LAYERS);
  Harvest harvest = harvest_allocate(block, OF_EVENT(SciFiSeeds, a->seeds, block->event),
                                     (int)hits.rows, n_slots);
  const HitMap free_hits = hit_map_allocate(block, (int)hits.rows);
  hit_map_build(&search.all_hits, &hits, harvest.owner);
  take_long_track_hits(&harvest, &found);
  for (int index = 0; index < a->passes; index++) {
    const Pass pass = pass_of(a, index);
    if (index == 0 ? found.rows > 0 : index < 3) {
      search.map = free_hits;
      hit_map_build(&search.map, &hits, harvest.owner);
    }
    const int n_roads = find_roads(&search, &pass);
    harvest_roads(&harvest, &search, n_roads, pass.min_hits, pass.max_cost);
  }
  if (thread_index() == 0) harvest.seeds.counts[0] = (uint32_t)harvest.n_seeds;
}
KERNEL(find_seeds, 256, 47)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_OWN_HITS, 0};
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  LAUNCH(step, find_seeds, a);
  compact_rows(step, &a->seeds);
}
