/* The search for UT hits against its plain twin, on straight tracks among random hits. */
#include "device/ut/plain_search.h"
#include "test/unit/testing.h"

enum { TRACKS = 300, MAX_HITS = 20000, SCRATCH_BYTES = 4 << 20 };
#define STRIP_HALF_LENGTH_MM 50.0f

typedef struct {
  int group, track; /* the latter is -1 for noise */
  float x, y, z;
} MadeHit;

typedef struct {
  UtGeometry geometry;
  MadeHit made[MAX_HITS];
  float x[MAX_HITS], y[MAX_HITS], z[MAX_HITS], half_length[MAX_HITS];
  uint32_t offsets[UT_HIT_GROUPS + 1];
  UtHits hits;
#define ROAD_COLUMN(type, name) type road_##name[TRACKS];
  UT_ROADS(ROAD_COLUMN, )
  UtRoads roads;
  int32_t index[INDEX_COLUMNS * (MAX_HITS + 2)];
  PlainRoad plain;
  unsigned short random[3];
  _Alignas(SCRATCH_ALIGNMENT) uint8_t scratch[SCRATCH_BYTES];
} Event;

static int make_event(void **state) {
  Event *e = *state = memset(aligned_alloc(SCRATCH_ALIGNMENT, sizeof *e), 0, sizeof *e);
  const float z[] = {2327.5f, 2372.5f, 2597.5f, 2642.5f}, dx_dy[] = {0, 0.0875f, -0.0875f, 0};
  memcpy(e->geometry.layer_z, z, sizeof z);
  memcpy(e->geometry.layer_dx_dy, dx_dy, sizeof dx_dy);
  e->hits = (UtHits){
      .offsets = e->offsets, .x = e->x, .y = e->y, .z = e->z, .half_length = e->half_length};
#define POINT_TO_COLUMN(type, name) e->roads.name = e->road_##name;
  UT_ROADS(POINT_TO_COLUMN, )
  e->roads.rows = TRACKS;
  return 0;
}

static int free_event(void **state) {
  free(*state);
  return 0;
}

static float within(Event *e, float limit) { return limit * (float)(2 * erand48(e->random) - 1); }

/* As in the detector, most are near the beam. */
static float anywhere(Event *e) { return within(e, 30) * within(e, 30); }

static void add_hit(Event *e, int layer, int track, UtState s) {
  const float z = e->geometry.layer_z[layer] + within(e, 7.5f), dz = z - UT_MIDDLE_Z_MM;
  const float y = s.y + s.ty * dz;
  const float x = s.x + s.tx * dz - e->geometry.layer_dx_dy[layer] * y + within(e, 0.08f);
  e->made[e->hits.rows++] = (MadeHit){layer * UT_LAYER_BINS + bin_of_x(x), track, x,
                                      y + within(e, STRIP_HALF_LENGTH_MM), z};
}

static int by_group(const void *a, const void *b) {
  return ((const MadeHit *)a)->group - ((const MadeHit *)b)->group;
}

/* Each track is up to `sigma_mm` from its road's middle, and every fifth lacks a hit. */
static void fill_event(Event *e, float sigma_mm, int noise_hits) {
  for (int t = 0; t < TRACKS; t++) {
    const float lever = within(e, 5e-4f), miss = within(e, sigma_mm);
    UtState s = {anywhere(e), anywhere(e), within(e, 0.3f), within(e, 0.25f), 0};
    const Road road = {s, lever, square(sigma_mm), square(sigma_mm), square(4e-4f)};
    append_road(&e->roads, t, road, (Append){true, t});
    s.x += miss, s.tx += lever * miss, s.y += within(e, sigma_mm);
    for (int layer = 0; layer < UT_LAYERS; layer++)
      if (t % 20 != 5 * layer) add_hit(e, layer, t, s);
  }
  for (int h = 0; h < noise_hits; h++)
    add_hit(e, h % UT_LAYERS, -1, (UtState){anywhere(e), anywhere(e), 0, 0, 0});
  qsort(e->made, e->hits.rows, sizeof *e->made, by_group);
  for (uint32_t h = 0; h < e->hits.rows; h++) {
    e->x[h] = e->made[h].x, e->y[h] = e->made[h].y, e->z[h] = e->made[h].z;
    e->half_length[h] = STRIP_HALF_LENGTH_MM;
    for (int group = e->made[h].group; group < UT_HIT_GROUPS; group++) e->offsets[group + 1]++;
  }
}

typedef struct {
  int found, right; /* roads with hits, and those whose hits are all their own track's */
} Outcome;

static Outcome search_both_ways(Event *e, SearchCuts cuts, const LongTrackUtHits *taken) {
  DeviceState device = {0};
  const Launch launch = {.state = &device, .spill = e->scratch, .spill_size = SCRATCH_BYTES};
  Block block = {.launch = &launch};
  search_roads(&block, &e->hits, &e->geometry, taken, cuts, &e->roads);
  const HitIndex index = index_hits(&e->hits, &e->geometry, taken, e->index);
  Outcome outcome = {0, 0};
  for (int r = 0; r < TRACKS; r++) {
    Search search;
    start_search(&search, &index, &e->geometry, load_road(&e->roads, r, true), cuts);
    const PlainTrack plain = plain_search(&e->hits, &index, &search, cuts, &e->plain);
    const int rows[UT_LAYERS] = {plain.front, plain.u, plain.v, plain.back};
    int n_hits = 0, n_own = 0;
    for (int layer = 0; layer < UT_LAYERS; layer++) {
      assert_int_equal(hit_in_layer(load_hit_words(&e->roads, r, true), layer), rows[layer]);
      n_hits += rows[layer] != NO_UT_HIT;
      n_own += rows[layer] != NO_UT_HIT && e->made[rows[layer]].track == r;
    }
    assert_true(n_hits == 0 || n_hits >= 3);
    outcome.found += n_hits > 0;
    outcome.right += n_hits > 0 && n_own == n_hits;
  }
  return outcome;
}

static const SearchCuts USUAL = {2.6f, 2.6f, 12, 40, 16, 150, MAX_LAYER_HITS};

static void narrow_roads_find_their_own_hits(void **state) {
  fill_event(*state, 1, 300);
  assert_in_range(search_both_ways(*state, USUAL, NULL).right, 0.95 * TRACKS, TRACKS);
}

static void wide_roads_match_the_twin(void **state) {
  fill_event(*state, 20, 500);
  assert_in_range(search_both_ways(*state, USUAL, NULL).right, TRACKS / 2, TRACKS);
  SearchCuts all_lead = USUAL;
  all_lead.sparse_hits = 2 * MAX_LAYER_HITS;
  search_both_ways(*state, all_lead, NULL);
}

static void crowded_roads_are_narrowed_alike(void **state) {
  fill_event(*state, 70, MAX_HITS - UT_LAYERS * TRACKS);
  SearchCuts cuts = USUAL;
  assert_true(search_both_ways(*state, cuts, NULL).found > TRACKS / 2);
  cuts.max_window_hits = MAX_HITS;
  assert_true(search_both_ways(*state, cuts, NULL).found > TRACKS / 2);
  cuts.max_layer_hits = 1;
  search_both_ways(*state, cuts, NULL);
}

static void a_road_gives_up_on_too_many_hits_in_one_place(void **state) {
  Event *e = *state;
  fill_event(e, 1, 0);
  for (uint32_t h = 0; h < e->hits.rows; h++)
    e->x[h] = e->y[h] = 0, e->z[h] = e->geometry.layer_z[0];
  for (int group = 0; group <= UT_HIT_GROUPS; group++)
    e->offsets[group] = group > bin_of_x(0) ? e->hits.rows : 0;
  for (int r = 0; r < TRACKS; r++) e->road_x[r] = e->road_y[r] = e->road_tx[r] = 0;
  assert_int_equal(search_both_ways(e, USUAL, NULL).found, 0);
}

static void taken_hits_are_left_out(void **state) {
  Event *e = *state;
  fill_event(e, 1, 0);
  search_both_ways(e, USUAL, NULL);
  uint16_t rows[TRACKS][UT_LAYERS];
  for (int r = 0; r < TRACKS; r++)
    write_hit_rows(rows, r, e->road_front_hits[r], e->road_back_hits[r]);
  const LongTrackUtHits taken = {.rows = TRACKS, .ut_hits = rows};
  assert_int_equal(search_both_ways(e, USUAL, &taken).found, 0);
}

int main(void) {
#define WITH_EVENT(test) cmocka_unit_test_setup_teardown(test, make_event, free_event)
  const struct CMUnitTest tests[] = {WITH_EVENT(narrow_roads_find_their_own_hits),
                                     WITH_EVENT(wide_roads_match_the_twin),
                                     WITH_EVENT(crowded_roads_are_narrowed_alike),
                                     WITH_EVENT(a_road_gives_up_on_too_many_hits_in_one_place),
                                     WITH_EVENT(taken_hits_are_left_out)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
