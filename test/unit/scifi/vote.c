/* The fast road search against its plain twin, on random hits, strips and roads. */
#include "device/scifi/vote.h"

#include "test/unit/testing.h"

enum { ZONE_HITS = 600, N_HITS = SCIFI_LAYERS * ZONE_HITS, ITEMS = 12, WORDS = 4096 };

typedef struct {
  HitMap map;
  Search search;
  float x[N_HITS];
  int32_t owner[N_HITS];
  uint64_t seed;
  int32_t words[WORDS];
} Problem;

static float uniform(Problem *p, float low, float high) {
  p->seed = p->seed * 6364136223846793005U + 1442695040888963407U;
  return low + (high - low) * (float)(p->seed >> 40) / (float)(1 << 24);
}

/* Most hits are near x = 0, where the roads are, and some are beyond the layers' ends. */
static void make_hits(Problem *p) {
  HitIndex *index = &p->map.index;
  index->x = p->x;
  index->owner = p->owner;
  for (int h = 0; h < N_HITS; h++) {
    p->x[h] = uniform(p, -1, 1) * (h % 8 ? 600 : 4000);
    p->owner[h] = uniform(p, 0, 3) < 1 ? TAKEN : NO_KEY;
  }
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    index->first_row[l] = index->first_place[l];
    index->first_place[l + 1] =
        index->first_place[l] + (int)uniform(p, l % 5 ? 250 : NEAR_HITS, ZONE_HITS);
    index->layers[l] = (Layer){(float)(l - 6) * 130, 0, is_stereo(l) ? 0.09f : 0};
  }
}

static void make_strips(Problem *p, Roles roles) {
  for (int k = 0; k < roles.n_strips; k++) {
    const float scale = uniform(p, 0.3f, 3) * (k % 3 ? 1 : -1);
    p->search.strips[k] =
        (Strip){k % SCIFI_LAYERS, scale, .window = {uniform(p, 0, 2), uniform(p, 0, 9), 900}};
    if (roles.n_pivots == 2 && k / 2 == 1) p->search.strips[k] = p->search.strips[k - 2];
  }
  draw_strips(&p->search, &p->map, roles);
  for (int k = roles.n_pivots; k < roles.n_thin; k++)
    widen_to(&p->search, &p->search.strips[k], uniform(p, 0, k % 2 ? 4 : 12));
}

static int make_stretches(Problem *p, Roles roles) {
  int count = 0;
  for (int item = 0; item < ITEMS; item++) {
    const Segment road = {uniform(p, -1, 1) * (item % 4 ? 400 : 5000), uniform(p, -0.2f, 0.2f), 0,
                          uniform(p, -900, 900), 0};
    const int length = (int)uniform(p, 1, (float)(roles.max_stretches * roles.stretch_bins));
    const int lenient = roles.n_pivots == 2 ? (int)uniform(p, 0, 100) : 0;
    const int votes = (int)uniform(p, 1, (float)(roles.n_strips - roles.n_pivots));
    add_stretches(&p->search, &p->map.index, roles, item, road, uniform(p, 0, 128),
                  stretch_rules(length, lenient, votes), true, &count);
  }
  return count;
}

/* Returns the number of peaks. An item has one stretch at a time. */
static int expect_plain_peaks(Problem *p, Roles roles, int n_stretches, Peaks *peaks) {
  static bool found[ITEMS << 16];
  memset(found, 0, sizeof found);
  Search *search = &p->search;
  int n_peaks = 0, n_plain = 0;
  begin_votes(search, roles, n_stretches, peaks);
  for (bool more = true; more;) {
    more = fill_queue(search, roles, peaks);
    for (int i = take_peaks(search, peaks); i-- > 0; n_peaks++) found[search->queue[i]] = true;
  }
  for (int s = 0; s < n_stretches; s++)
    for (int bin = 0; bin < roles.stretch_bins; bin++) {
      const bool is_peak = plain_peak(search, &p->map, roles, s, bin);
      assert_int_equal(found[search->items[s] | (search->starts[s] + bin)], is_peak);
      n_plain += is_peak;
    }
  assert_int_equal(n_peaks, n_plain);
  return n_peaks;
}

static void the_peaks_are_those_of_the_plain_search(void **state) {
  (void)state;
  static Problem problem;
  const Roles kinds[] = {{1, 5, 1, LONG_STRETCH, 2},
                         {2, 8, 8, SHORT_STRETCH, 1},
                         {2, MAX_STRIPS, MAX_STRIPS, SHORT_STRETCH, 1}};
  for (int trial = 0; trial < 9; trial++) {
    const Roles roles = kinds[trial % 3];
    problem.seed = (uint64_t)trial;
    assert_true(search_words(ITEMS, roles.n_strips) <= WORDS);
    open_search(&problem.search, problem.words, ITEMS, roles.n_strips);
    make_hits(&problem);
    make_strips(&problem, roles);
    Peaks peaks = new_peaks(&problem.search);
    int n_peaks = 0;
    for (int n = make_stretches(&problem, roles); n > 0;
         n = advance_stretches(&problem.search, roles, n))
      n_peaks += expect_plain_peaks(&problem, roles, n, &peaks);
    assert_true(n_peaks > 10);
    assert_int_equal(problem.search.n_peaks, n_peaks);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_peaks_are_those_of_the_plain_search)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
