/* Each definition, on events small enough to score by hand. */
#include "test/unit/checker/figures.h"

#define VELO(n) (0x20000000U + (n))
#define UT(n) (0x30000000U + (n))
#define SCIFI(n) (0x50000000U + (n))
#define TRACK(...) \
  .lhcbids = (const uint32_t[]){__VA_ARGS__}, .n_hits = COUNT_OF(((const uint32_t[]){__VA_ARGS__}))

enum { PION = 211, MUON = 13, ELECTRON = 11 };
static const uint32_t VELO_HITS[] = {VELO(0), VELO(1), VELO(2), VELO(3), VELO(4), VELO(5), VELO(6)};
static const uint32_t UT_HITS[] = {UT(0), UT(1), UT(2), UT(3)};
static const uint32_t SCIFI_HITS[] = {SCIFI(0), SCIFI(1), SCIFI(2), SCIFI(3), SCIFI(4), SCIFI(5)};
#define WHOLE_TRACK TRACK(VELO(0), VELO(1), VELO(2), SCIFI(0), SCIFI(1), SCIFI(2))

static TrueParticle long_particle(int32_t pdg) {
  return (TrueParticle){.key = 1,
                        .mother_key = 1,
                        .pdg = pdg,
                        .p = 10000,
                        .pt = 1500,
                        .eta = 3,
                        .charge = 1,
                        .is_long = true,
                        .in_velo = true,
                        .in_scifi = true,
                        .n_hits = {COUNT_OF(VELO_HITS), COUNT_OF(UT_HITS), COUNT_OF(SCIFI_HITS)},
                        .hits = {VELO_HITS, UT_HITS, SCIFI_HITS}};
}

static int create(void **state) {
  *state = checker_create();
  return 0;
}

static int destroy(void **state) {
  checker_destroy(*state);
  return 0;
}

static void add(Checker *checker, const TrueParticle *particles, uint32_t n_particles,
                CheckedKind kind, CheckedTrack track) {
  const TrueVertex origin = {0};
  const Truth truth = {.particles = particles,
                       .n_particles = n_particles,
                       .has_particles = true,
                       .vertices = &origin,
                       .n_vertices = 1};
  CheckedEvent event = {.muon_id_ran = true, .electron_id_ran = true};
  event.tracks[kind].ran = true;
  event.tracks[kind].tracks = &track;
  event.tracks[kind].count = 1;
  checker_add(checker, &truth, &event);
}

static void exactly_70_percent_of_the_hits_match(void **state) {
  const TrueParticle pion = long_particle(PION);
  add(*state, &pion, 1, CHECKED_VELO,
      (CheckedTrack){TRACK(VELO(0), VELO(1), VELO(2), VELO(3), VELO(4), VELO(5), VELO(6), VELO(97),
                           VELO(98), VELO(99))});
  expect_share(*state, "tracks/velo/ghosts", 0, 1);
  expect_near(*state, "tracks/velo/categories/long/purity", 0.7, 1e-6);
  add(*state, &pion, 1, CHECKED_VELO, (CheckedTrack){TRACK(VELO(0), VELO(1), VELO(99))});
  expect_share(*state, "tracks/velo/ghosts", 1, 2);
}

static void a_downstream_track_may_have_one_foreign_ut_hit(void **state) {
  TrueParticle pion = long_particle(PION);
  pion.in_velo = pion.is_long = false;
  pion.is_downstream = pion.from_strange = true;
  pion.mother_pdg = -3122;
  add(*state, &pion, 1, CHECKED_DOWNSTREAM,
      (CheckedTrack){TRACK(UT(0), UT(1), UT(2), UT(9), SCIFI(0), SCIFI(1), SCIFI(2))});
  add(*state, &pion, 1, CHECKED_DOWNSTREAM,
      (CheckedTrack){TRACK(UT(0), UT(1), UT(8), UT(9), SCIFI(0), SCIFI(1), SCIFI(2))});
  expect_share(*state, "tracks/downstream/categories/down_lambda_p5/efficiency", 1, 2);
  expect_share(*state, "tracks/downstream/categories/down_k_short_p5/efficiency", 0, 0);
}

static void a_decay_in_flight_is_no_ghost(void **state) {
  TrueParticle family[] = {long_particle(PION), long_particle(MUON)};
  family[0].n_hits[TRUTH_SCIFI] = family[1].n_hits[TRUTH_VELO] = 0;
  family[1].key = 2;
  add(*state, family, 2, CHECKED_LONG, (CheckedTrack){WHOLE_TRACK});
  expect_share(*state, "tracks/long/categories/long/efficiency", 2, 2);
  family[1].mother_key = 2;
  add(*state, family, 2, CHECKED_LONG, (CheckedTrack){WHOLE_TRACK});
  expect_share(*state, "tracks/long/ghosts", 1, 2);
}

static void hit_efficiency_counts_only_a_particles_own_hits(void **state) {
  TrueParticle family[] = {long_particle(PION), long_particle(MUON)};
  family[0].n_hits[TRUTH_SCIFI] = 1;
  family[1] = (TrueParticle){
      .key = 2, .mother_key = 1, .n_hits[TRUTH_SCIFI] = 2, .hits[TRUTH_SCIFI] = SCIFI_HITS + 1};
  add(*state, family, 2, CHECKED_LONG, (CheckedTrack){WHOLE_TRACK});
  expect_share(*state, "tracks/long/categories/long/efficiency", 1, 1);
  expect_near(*state, "tracks/long/categories/long/hit_efficiency", 1, 1e-6);
}

static void tags_are_counted_by_true_species(void **state) {
  const TrueParticle muon = long_particle(-MUON), electron = long_particle(ELECTRON);
  add(*state, &muon, 1, CHECKED_LONG, (CheckedTrack){WHOLE_TRACK, .is_muon = true});
  add(*state, &muon, 1, CHECKED_LONG, (CheckedTrack){WHOLE_TRACK, .is_electron = true});
  add(*state, &electron, 1, CHECKED_LONG, (CheckedTrack){WHOLE_TRACK, .is_electron = true});
  add(*state, &muon, 1, CHECKED_LONG, (CheckedTrack){TRACK(VELO(99)), .is_muon = true});
  expect_share(*state, "muon_id/efficiency", 1, 2);
  expect_share(*state, "muon_id/misidentified", 0, 1);
  expect_share(*state, "muon_id/misidentified_ghosts", 1, 1);
  expect_share(*state, "electron_id/efficiency", 1, 1);
  expect_share(*state, "electron_id/misidentified", 1, 2);
  expect_share(*state, "tracks/long/categories/long_electrons/efficiency", 1, 1);
  expect_share(*state, "tracks/long/categories/long_positive/efficiency", 2, 3);
}

static void a_state_is_compared_at_its_own_z(void **state) {
  const TrueParticle pion = long_particle(PION);
  const float tx = 1 / sinhf(pion.eta);
  const CheckedState fitted = {.z = 10,
                               .x = 10 * tx + 0.02F,
                               .y = -0.03F,
                               .tx = tx,
                               .ty = -1e-3F,
                               .variance_x = 1e-4F,
                               .variance_ty = 1e-6F,
                               .ip = 0.05F};
  add(*state, &pion, 1, CHECKED_LONG,
      (CheckedTrack){WHOLE_TRACK, .p = 9900, .charge = -1, .has_state = true, .state = fitted});
  expect_near(*state, "tracks/long/pulls/x/mean", 2, 1e-3);
  expect_near(*state, "tracks/long/pulls/ty/mean", -1, 1e-3);
  expect_near(*state, "tracks/long/pulls/y/entries", 0, 0);
  expect_near(*state, "tracks/long/ip/2/y/mean", -0.02, 1e-5);
  expect_near(*state, "tracks/long/ip/2/to_vertex/width", 0.05, 2e-4);
  expect_near(*state, "tracks/long/momentum/median_abs", 0.01, 4e-5);
  expect_share(*state, "tracks/long/wrong_charge", 1, 1);
}

static void vertices_match_within_five_of_their_own_sigmas(void **state) {
  const TrueVertex collisions[] = {
      {.z = 0, .n_particles = 4}, {.z = 5, .n_particles = 3}, {.z = 50, .n_particles = 9}};
  const CheckedVertex found[] = {{.z = 0.2F, .variance_z = 0.01F},
                                 {.z = -0.4F, .variance_z = 0.01F},
                                 {.z = 50.6F, .variance_z = 0.01F},
                                 {.z = NAN, .variance_z = 0.01F}};
  const Truth truth = {.vertices = collisions, .n_vertices = 3, .has_vertices = true};
  checker_add(*state, &truth, &(CheckedEvent){.vertices = {true, found, COUNT_OF(found)}});
  expect_share(*state, "pvs/efficiency", 1, 2);
  expect_share(*state, "pvs/efficiency_isolated", 0, 1);
  expect_share(*state, "pvs/false", 2, 3);
  expect_share(*state, "pvs/clones", 1, 1);
  expect_near(*state, "pvs/pulls/z/mean", -4, 1e-4);
  checker_add(*state, &truth, &(CheckedEvent){.vertices.ran = true, .velo_open = true});
  expect_share(*state, "pvs/efficiency", 1, 5);
}

static void vertex_efficiency_is_of_findable_collisions(void **state) {
  const TrueVertex collisions[] = {{.z = 0, .n_particles = 4}, {.z = 50, .n_particles = 3}};
  const CheckedVertex found[] = {{.z = 0, .variance_z = 0.01F}, {.z = 50, .variance_z = 0.01F}};
  const Truth truth = {.vertices = collisions, .n_vertices = 2, .has_vertices = true};
  checker_add(*state, &truth, &(CheckedEvent){.vertices = {true, found, COUNT_OF(found)}});
  expect_share(*state, "pvs/efficiency", 1, 1);
  expect_share(*state, "pvs/false", 0, 2);
  expect_share(*state, "pvs/clones", 0, 2);
}

static void an_event_without_truth_is_only_counted(void **state) {
  checker_add(*state, &(Truth){0}, &(CheckedEvent){.tracks[CHECKED_VELO].ran = true});
  expect_near(*state, "events_without_truth", 1, 0);
  assert_true(isnan(figure(*state, "tracks/velo/events")));
}

#define WITH_CHECKER(test) cmocka_unit_test_setup_teardown(test, create, destroy)

int main(void) {
  const struct CMUnitTest tests[] = {
      WITH_CHECKER(exactly_70_percent_of_the_hits_match),
      WITH_CHECKER(a_downstream_track_may_have_one_foreign_ut_hit),
      WITH_CHECKER(a_decay_in_flight_is_no_ghost),
      WITH_CHECKER(hit_efficiency_counts_only_a_particles_own_hits),
      WITH_CHECKER(tags_are_counted_by_true_species),
      WITH_CHECKER(a_state_is_compared_at_its_own_z),
      WITH_CHECKER(vertices_match_within_five_of_their_own_sigmas),
      WITH_CHECKER(vertex_efficiency_is_of_findable_collisions),
      WITH_CHECKER(an_event_without_truth_is_only_counted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
