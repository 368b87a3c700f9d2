/* The field, the motion in it, and what decays and matter do to particles. */
#include "test/unit/testing.h"

#include "host/conditions/conditions.h"
#include "host/sim/collision.h"
#include "host/sim/transport.h"

typedef struct {
  SpeciesTable table;
  Generator generator;
  MagneticField *down, *up;
  PackedField *packed_down, *packed_up, *no_field;
  Event event;
  Material material;
  Transport transport;
} Fixture;

static int set_up(void **state) {
  Fixture *fixture = *state = allocate(1, sizeof *fixture);
  Error error;
  fixture->down = condition_build("MagneticField", &(Geometry){.polarity = -1}, NULL, &error);
  fixture->up = condition_build("MagneticField", &(Geometry){.polarity = 1}, NULL, &error);
  if (!fixture->down || !fixture->up) return 1;
  fixture->packed_down = packed_field_of(fixture->down);
  fixture->packed_up = packed_field_of(fixture->up);
  fixture->no_field = allocate(1, sizeof(PackedField));
  return !(species_load(&fixture->table, NULL, &error) &&
           generator_load(&fixture->generator, &fixture->table, NULL, &error));
}

static int tear_down(void **state) {
  Fixture *fixture = *state;
  free(fixture->down);
  free(fixture->up);
  free(fixture->packed_down);
  free(fixture->packed_up);
  free(fixture->no_field);
  event_free(&fixture->event);
  free(fixture);
  return 0;
}

static void assert_near(double value, double expected, double tolerance) {
  if (!(fabs(value - expected) <= tolerance))
    fail_msg("%g is not within %g of %g", value, tolerance, expected);
}

/* Empties the event, and starts one particle in it. */
static Particle *launch(Fixture *fixture, const char *name, Vector momentum, uint64_t seed) {
  event_begin(&fixture->event, seed, 0);
  const Source source = event_add_collision(&fixture->event, (Point){{0, 0, 0}, 0});
  fixture->transport.key = (uint32_t)random_bits(&fixture->event.random);
  return event_add(&fixture->event, &source, species_named(&fixture->table, name), momentum);
}

/* A world with no beam pipe, and one wide sheet before the ECal. */
static void set_world(Fixture *fixture, const PackedField *field, float z, Slab slab) {
  static const Plane ecal = {.kind = PLANE_ECAL};
  Material *material = &fixture->material;
  *material = (Material){.sheets = {{.z = -3000},
                                    {.z = z, .outer_radius = 1e4f, .slab = slab},
                                    {.z = 12000, .plane = &ecal},
                                    {.z = 20000}},
                         .count = 4,
                         .tracker_end_z = 9500};
  material_index(material);
  fixture->transport.world = (World){field, material, &fixture->table, sim_kernels_best()};
  fixture->transport.event = &fixture->event;
}

/* Takes the event's first particle through that sheet. `p` is 0 if it does not come out. */
static Flight cross_sheet(Fixture *fixture) {
  Swarm *swarm = &fixture->transport.swarm;
  const Flights *f = &swarm->flights;
  event_particle(&fixture->event, 0)->proper_ct = INFINITY;
  charged_launch(&fixture->transport, 0);
  do charged_step(&fixture->transport);
  while (swarm->count > 0 && f->next[0] == 1);
  const Flight flight = {
      .x = f->x[0], .y = f->y[0], .tx = f->tx[0], .p = swarm->count ? f->p[0] : 0};
  swarm->count = swarm->started = 0;
  return flight;
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void transport_gives_the_kick_of_lhcbs_field_map(void **state) {
  Fixture *fixture = *state;
  enum { TRACKS = 7947 };
  double misses[TRACKS];
  Buffer text = {0};
  Error error;
  assert_true(
      buffer_read_file(&text, sample_path("field/tracks_2665_7826.csv").text, 1 << 22, &error));
  enum { X, Y, TX, TY, KICK_PER_TESLA_M, END_TX = 7, COLUMNS = 9 };
  char *next = strchr((char *)text.data, '\n');
  set_world(fixture, fixture->packed_down, 7826, (Slab){0});
  for (int track = 0; track < TRACKS; track++) {
    double row[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) row[i] = strtod(next + 1, &next);
    next = strchr(next, '\n');
    const Vector way = {row[TX], row[TY], 1};
    const double p = 1000 * MEV_PER_TESLA_MM / fabs(row[KICK_PER_TESLA_M]);
    Particle *particle = launch(fixture, row[KICK_PER_TESLA_M] > 0 ? "pi+" : "pi-",
                                vector_scaled(way, p / vector_length(way)), 1);
    particle->origin.position = (Vector){row[X], row[Y], 2665};
    const Flight flight = cross_sheet(fixture);
    misses[track] = fabs((flight.tx - row[END_TX]) / (row[END_TX] - row[TX]));
  }
  qsort(misses, TRACKS, sizeof *misses, by_size);
  print_message("kick off by %.3f%% (median)\n", 100 * misses[TRACKS / 2]);
  assert_near(misses[TRACKS / 2], 0, 0.0015);
  assert_near(misses[TRACKS * 95 / 100], 0, 0.006);
  buffer_free(&text);
}

static FieldVector gradient(const MagneticField *field, Vector at, Vector step) {
  const FieldVector a =
      field_at(field, (float)(at.x - step.x), (float)(at.y - step.y), (float)(at.z - step.z));
  const FieldVector b =
      field_at(field, (float)(at.x + step.x), (float)(at.y + step.y), (float)(at.z + step.z));
  const float length = (float)(2 * vector_length(step));
  return (FieldVector){(b.x - a.x) / length, (b.y - a.y) / length, (b.z - a.z) / length};
}

/* Gradients reach 1e-3 T/mm; what is left here comes from the interpolation. */
static void field_has_no_divergence_and_no_curl(void **state) {
  const MagneticField *field = ((Fixture *)*state)->down;
  Random random = random_seeded(1, 0);
  for (int i = 0; i < 2000; i++) {
    const double z = random_between(&random, 2500, 9500), step = 100;
    const Vector at = {z * random_between(&random, -0.3, 0.3),
                       z * random_between(&random, -0.15, 0.15), z};
    const FieldVector x = gradient(field, at, (Vector){step, 0, 0});
    const FieldVector y = gradient(field, at, (Vector){0, step, 0});
    const FieldVector z_wards = gradient(field, at, (Vector){0, 0, step});
    const double tolerance = 4e-5;
    assert_near(x.x + y.y + z_wards.z, 0, tolerance);
    assert_near(x.y, y.x, tolerance);
    assert_near(y.z, z_wards.y, tolerance);
    assert_near(z_wards.x, x.z, tolerance);
  }
}

static void field_peaks_where_lhcbs_does(void **state) {
  assert_near(field_at(((Fixture *)*state)->down, 0, 0, 4700).y, -1.048, 0.01);
}

static void reversed_field_and_charge_give_the_same_path(void **state) {
  Fixture *fixture = *state;
  const Vector momentum = {-300, 400, 5000};
  set_world(fixture, fixture->packed_down, 9000, (Slab){0});
  launch(fixture, "mu+", momentum, 1);
  const Flight positive = cross_sheet(fixture);
  set_world(fixture, fixture->packed_up, 9000, (Slab){0});
  launch(fixture, "mu-", momentum, 1);
  const Flight negative = cross_sheet(fixture);
  assert_true(positive.tx > 0.1);
  assert_true(positive.x == negative.x && positive.y == negative.y);
}

static void every_decay_conserves_energy_momentum_and_charge(void **state) {
  Fixture *fixture = *state;
  const Vector momentum = {700, -200, 30000};
  for (const Species *s = fixture->table.species; s < fixture->table.species + fixture->table.count;
       s++) {
    for (uint64_t seed = 0; s->n_modes > 0 && seed < 60; seed++) {
      launch(fixture, s->name, momentum, seed);
      event_decay(&fixture->event, 0, (Point){{0, 0, 0}, 0}, momentum);
      Vector left = momentum;
      double energy = energy_of(momentum, s->mass), charge = s->charge;
      for (uint32_t i = 1; i < event_size(&fixture->event); i++) {
        const Particle *daughter = event_particle(&fixture->event, i);
        left = vector_sum(left, vector_scaled(daughter->momentum, -1));
        energy -= energy_of(daughter->momentum, daughter->mass);
        charge -= daughter->species->charge;
      }
      assert_near(vector_length(left) + fabs(energy) + fabs(charge), 0, 1e-3);
    }
  }
}

/* For three massless bodies the density of x = 2 E / M is 2 x. */
static void three_bodies_fill_phase_space_evenly(void **state) {
  (void)state;
  Random random = random_seeded(1, 0);
  enum { DECAYS = 20000 };
  int soft[3] = {0};
  for (int i = 0; i < DECAYS; i++) {
    Vector momenta[3];
    phase_space_decay(&random, (Vector){0, 0, 0}, 2, (double[]){0, 0, 0}, 3, momenta);
    for (int k = 0; k < 3; k++) soft[k] += vector_length(momenta[k]) < 0.5;
  }
  for (int k = 0; k < 3; k++) assert_near((double)soft[k] / DECAYS, 0.25, 0.012);
}

static void beauty_flies_as_far_as_its_lifetime_says(void **state) {
  Fixture *fixture = *state;
  enum { DECAYS = 5000 };
  double sum = 0;
  for (uint64_t seed = 0; seed < DECAYS; seed++) {
    launch(fixture, "B+", (Vector){0, 0, 20 * 5279.34}, seed);
    event_decay_if_prompt(&fixture->event, 0);
    sum += event_particle(&fixture->event, 1)->origin.position.z;
  }
  assert_near(sum / DECAYS, 20 * 0.4911, 0.5);
}

static void scattering_has_the_width_of_the_slab(void **state) {
  Fixture *fixture = *state;
  enum { CROSSINGS = 20000 };
  set_world(fixture, fixture->no_field, 100, (Slab){.grams_per_cm2 = 1e-6f, .scattering_mev2 = 4});
  int inside = 0;
  for (uint64_t seed = 0; seed < CROSSINGS; seed++) {
    launch(fixture, "mu+", (Vector){0, 0, 10000}, seed)->origin.position.x = 1;
    inside += fabs(cross_sheet(fixture).tx) < 2.0 / 10000;
  }
  assert_near((double)inside / CROSSINGS, 0.67, 0.025);
}

static void electron_keeps_1_over_e_of_its_energy_in_a_radiation_length(void **state) {
  Fixture *fixture = *state;
  enum { CROSSINGS = 4000 };
  set_world(fixture, fixture->no_field, 100,
            (Slab){.radiation_lengths = 1, .grams_per_cm2 = 1e-6f});
  double kept = 0;
  for (uint64_t seed = 0; seed < CROSSINGS; seed++) {
    launch(fixture, "e-", (Vector){0, 0, 10000}, seed)->origin.position.x = 1;
    const Flight flight = cross_sheet(fixture);
    double radiated = 0;
    for (uint32_t i = 1; i < event_size(&fixture->event); i++)
      radiated += vector_length(event_particle(&fixture->event, i)->momentum);
    assert_near(flight.p + radiated, 10000, 2);
    kept += flight.p / 10000;
  }
  assert_near(kept / CROSSINGS, 0.368, 0.025);
}

static void photon_converts_to_a_pair_at_7_9ths_of_a_radiation_length(void **state) {
  Fixture *fixture = *state;
  enum { PHOTONS = 10000 };
  Transport *transport = &fixture->transport;
  set_world(fixture, fixture->no_field, -100, (Slab){.radiation_lengths = 1});
  int pairs = 0;
  for (uint64_t seed = 0; seed < PHOTONS; seed++) {
    launch(fixture, "gamma", (Vector){0, 0, -50000}, seed)->origin.position.x = 1;
    neutral_launch(transport, 0);
    neutrals_follow(transport, &transport->neutrals[BACKWARDS]);
    if (event_size(&fixture->event) < 3) continue;
    const Particle *pair = event_particle(&fixture->event, 1);
    assert_true(pair[0].pdg == PDG_ELECTRON && pair[1].pdg == -PDG_ELECTRON);
    assert_near(pair[0].momentum.z + pair[1].momentum.z, -50000, 5);
    assert_near(pair[0].origin.position.z, -100, 0);
    pairs++;
  }
  assert_near((double)pairs / PHOTONS, 1 - exp(-7.0 / 9), 0.02);
}

static void packed_field_is_the_field(void **state) {
  const Fixture *fixture = *state;
  assert_near(fixture->packed_down->tesla_per_unit, 0, 2e-4);
  Random random = random_seeded(1, 0);
  for (int i = 0; i < 2000; i++) {
    const float z = (float)random_between(&random, -1000, 14000);
    const float x = z * (float)random_between(&random, -0.6, 0.6);
    const float y = z * (float)random_between(&random, -0.3, 0.3);
    assert_near(packed_field_upwards(fixture->packed_down, x, y, z),
                field_at(fixture->down, x, y, z).y, 0.51 * fixture->packed_down->tesla_per_unit);
  }
}

static void heavy_quarks_come_in_pairs(void **state) {
  Fixture *fixture = *state;
  int pairs = 0;
  for (uint64_t seed = 0; seed < 2000; seed++) {
    event_begin(&fixture->event, seed, 0);
    const Source source = event_add_collision(&fixture->event, (Point){{0, 0, 0}, 0});
    generate_minimum_bias(&fixture->generator, &fixture->event, &source);
    int charm = 0;
    for (uint32_t i = 0; i < event_size(&fixture->event); i++) {
      const Species *species = event_particle(&fixture->event, i)->species;
      if (!pdg_has_quark(species->pdg, QUARK_CHARM) || species->conjugate == species) continue;
      charm += species->pdg > 0 ? 1 : -1;
      pairs += species->pdg > 0;
    }
    assert_int_equal(charm, 0);
  }
  assert_near(pairs / 2000.0, 9.0 / 100, 0.025); /* 9 mb of about 100 */
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(transport_gives_the_kick_of_lhcbs_field_map),
      cmocka_unit_test(field_has_no_divergence_and_no_curl),
      cmocka_unit_test(field_peaks_where_lhcbs_does),
      cmocka_unit_test(reversed_field_and_charge_give_the_same_path),
      cmocka_unit_test(every_decay_conserves_energy_momentum_and_charge),
      cmocka_unit_test(three_bodies_fill_phase_space_evenly),
      cmocka_unit_test(beauty_flies_as_far_as_its_lifetime_says),
      cmocka_unit_test(scattering_has_the_width_of_the_slab),
      cmocka_unit_test(electron_keeps_1_over_e_of_its_energy_in_a_radiation_length),
      cmocka_unit_test(photon_converts_to_a_pair_at_7_9ths_of_a_radiation_length),
      cmocka_unit_test(packed_field_is_the_field),
      cmocka_unit_test(heavy_quarks_come_in_pairs),
  };
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
