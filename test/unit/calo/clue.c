/* The core of CLUE, apart from any calorimeter. */
#include "device/calo/clue.h"
#include "test/unit/testing.h"

enum { MAX_POINTS = 100000, SCRATCH_BYTES = 4 << 20 };

typedef struct {
  float density[MAX_POINTS], distance[MAX_POINTS];
  int32_t nearest_higher[MAX_POINTS], expected[MAX_POINTS];
  int count;
  _Alignas(SCRATCH_ALIGNMENT) uint8_t scratch[SCRATCH_BYTES];
} Problem;

static int make_problem(void **state) {
  Problem *problem = *state = aligned_alloc(SCRATCH_ALIGNMENT, sizeof *problem);
  problem->count = 0;
  return 0;
}

static int free_problem(void **state) {
  free(*state);
  return 0;
}

static void add_point(Problem *problem, float density, float distance, int higher, int expected) {
  problem->density[problem->count] = density;
  problem->distance[problem->count] = distance;
  problem->nearest_higher[problem->count] = higher;
  problem->expected[problem->count++] = expected;
}

static void expect_clusters(Problem *problem, ClueCuts cuts) {
  DeviceState device = {0};
  const Launch launch = {.state = &device, .spill = problem->scratch, .spill_size = SCRATCH_BYTES};
  Block block = {.launch = &launch};
  const CluePoints points = {problem->density, problem->distance, problem->nearest_higher,
                             problem->count};
  const ClueClusters clusters = clue_cluster(&block, points, cuts);
  assert_true(clusters.count > 0);
  assert_memory_equal(clusters.of_point, problem->expected, problem->count * sizeof(int32_t));
  for (int c = 0; c < clusters.count; c++)
    assert_int_equal(problem->expected[clusters.seeds[c]], c);
}

static void read_reference(Problem *problem, const char *name) {
  enum { DENSITY = 5, DISTANCE, HIGHER, IS_SEED, CLUSTER, COLUMNS };
  FILE *file = fopen(sample_path(name).text, "r");
  char line[256];
  assert_non_null(fgets(line, sizeof line, file)); /* the header */
  while (fgets(line, sizeof line, file)) {
    float cells[COLUMNS];
    char *at = line;
    for (int c = 0; c < COLUMNS; c++, at++) cells[c] = strtof(at, &at);
    add_point(problem, cells[DENSITY], cells[DISTANCE], (int)cells[HIGHER], (int)cells[CLUSTER]);
  }
  fclose(file);
}

static void clusters_are_those_of_the_paper(void **state) {
  read_reference(*state, "clue/output/toyDetector_10000_5_10_5_8.csv");
  expect_clusters(*state, (ClueCuts){8, 5, 10});
}

static void a_seed_may_have_any_number_of_followers(void **state) {
  add_point(*state, 9, 9, -1, 0);
  for (int p = 1; p < MAX_POINTS; p++) add_point(*state, 1, 1, 0, 0);
  expect_clusters(*state, (ClueCuts){5, 2, 2});
}

static void long_chains_end_at_their_seed_or_outlier(void **state) {
  for (int p = 0; p < MAX_POINTS - 2; p++) add_point(*state, 1, 1, p + 2, p % 2 ? CLUE_NOISE : 0);
  add_point(*state, 9, 9, -1, 0);
  add_point(*state, 2, 9, -1, CLUE_NOISE);
  expect_clusters(*state, (ClueCuts){5, 2, 2});
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_problem, free_problem)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(clusters_are_those_of_the_paper),
      TEST(a_seed_may_have_any_number_of_followers),
      TEST(long_chains_end_at_their_seed_or_outlier),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
