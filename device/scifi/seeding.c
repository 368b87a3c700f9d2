/* Finds tracks in the SciFi tracker alone.
 *
 * A pass (passes.h) finds roads in the six x layers (x_roads.h), gives each a y from the six stereo
 * layers (stereo_roads.h), fits the hits along them and removes the clones (harvest.h). The first
 * pass is strict. Later ones start from other layers and ask for less, among the hits left. */
#include "device/scifi/harvest.h"
#include "device/scifi/stereo_roads.h"
#include "device/scifi/x_roads.h"

#include <assert.h>

#define ALGORITHM scifi_seeding
#define HELP "Finds tracks in the SciFi tracker alone."
#define SIGNATURE                                                                \
  INPUT(SciFiHits, hits, "the hits")                                             \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits are to be left out") \
  OUTPUT(SciFiSeeds, seeds, "the tracks")                                        \
  ROW_NUMBERS(seeds.hits, hits)                                                  \
  CONDITION(SciFiGeometry, geometry)                                             \
  PROPERTY(int, passes, PASSES, 1, PASSES, "",                                   \
           "more passes find more tracks that lack hits or are slow")            \
  PROPERTY(float, min_p_mev, 1400, 1400, 1e5, "MeV", "about the lowest momentum looked for")
#include "stream/declare.h"

static_assert((int)PASSES <= (int)MAX_HARVESTS, "a claim has no room for more passes");

DEVICE int layer_hits(const SciFiHits *hits, int layer) {
  return GROUP_START(*hits, zone_of(layer + 1, 0)) - GROUP_START(*hits, zone_of(layer, 0));
}

/* Leaves complete roads in `search->roads`, and returns their number. */
DEVICE int find_roads(const Search *search, const int32_t *owner, const Pass *pass) {
  open_layers(search, owner, pass->first_layer, pass->last_layer);
  open_layers(search, owner, MIDDLE_U, MIDDLE_V);
  const int n_slots =
      SLOTS_PER_HIT * free_in_layer(&search->free_hits, &search->map, pass->first_layer);
  roads_clear(&search->slots, n_slots);
  search_x(search, pass);
  const int n_roads = roads_compact(&search->slots, n_slots, &search->roads);
  roads_clear(&search->slots, n_roads);
  for (int pivot_layer = MIDDLE_U; pivot_layer <= MIDDLE_V; pivot_layer++)
    search_stereo(search, pass, pivot_layer, n_roads);
  return roads_compact(&search->slots, n_roads, &search->roads);
}

DEVICE void find_seeds(const Args *a, Block *block) {
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const int n_slots = SLOTS_PER_HIT * max_int(layer_hits(&hits, 0), layer_hits(&hits, 3));
  if (!slots_suffice(block, n_slots)) return;
  Search *search =
      search_allocate(block, a->geometry, (int)hits.rows, n_slots, OTHER_STEREO_LAYERS);
  const Harvest *harvest = harvest_allocate(block, (int)hits.rows, n_slots);
  hit_map_build(&search->map, &hits);
  take_long_track_hits(harvest, &search->map, &found);
  for (int index = 0; index < a->passes; index++) {
    const Pass pass = pass_of(index, a->min_p_mev);
    const int n_roads = find_roads(search, harvest->owner, &pass);
    harvest_roads(harvest, search, index, n_roads, pass.min_hits, &a->seeds, block->event);
  }
}
KERNEL(find_seeds, 128, 4)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_SEED_HITS, 0};
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  LAUNCH_IN_HALVES(step, find_seeds, a);
  compact_rows(step, &a->seeds);
}
