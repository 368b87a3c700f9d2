/* A sketch of hadronic physics, which gets the numbers, momenta and angles of secondaries about
 * right. It conserves energy, and neither charge nor flavour. */
#include "host/sim/nuclear.h"

static const double ELASTIC_KICK_MEV = 140; /* the rms, for light nuclei */

/* Nucleons knocked out of the nucleus. */
static const double MEAN_NUCLEONS = 4, NUCLEON_KINETIC_MEV = 110, NUCLEON_FORWARD_PUSH = 0.7;

/* Mesons made: MESONS_AT_1_GEV times (kinetic energy in GeV) ^ MESON_GROWTH. */
static const double MESONS_AT_1_GEV = 1.1, MESON_GROWTH = 0.48, MESON_MEAN_PT_MEV = 330;
static const double LEADER_SHAPE = 1.5, MESON_SHAPE = 0.8; /* of their shares of the energy */
enum { MAX_MESONS = 40 };

/* Charged particles that leak to the first muon station, for each GeV of a hadron's energy. Showers
 * near the beam leak more, through the hole in the calorimeters and off the pipe's shielding. */
static const double LEAKS_PER_GEV = 0.025, HOLE_LEAKS_PER_GEV = 0.05;
static const double HOLE_RADIUS_MM = 330, PIPE_RADIUS_MM = 60;
static const double LEAK_SPREAD_MM = 220, LEAK_SLOPE = 0.3, LEAK_MOMENTUM_MEV = 400;
static const double LEAK_DELAY_MM = 900;
static const double DEEPER_LEAK_CHANCE = 0.1; /* that a leak starts one station further on */

/* A pion or kaon may decay before it showers, or pass without one: then a stiff track goes on. */
static const double STIFF_LEAK_CHANCE = 0.004;

static const Species *draw_meson(const SpeciesTable *table, Random *random) {
  const Species *const mesons[] = {table->pion, table->pi_zero, table->kaon, table->k_zero};
  static const double shares[] = {0.62, 0.32, 0.03, 0.03};
  return species_either_sign(mesons[random_choice(random, shares, COUNT_OF(shares))], random);
}

/* Returns the kinetic energy that is left. */
static double eject_nucleons(double kinetic, Vector axis, const Source *source,
                             const SpeciesTable *table, Event *event) {
  Random *random = &event->random;
  for (uint32_t left = random_poisson(random, MEAN_NUCLEONS); left > 0; left--) {
    const double taken = sim_min(NUCLEON_KINETIC_MEV * random_exponential(random), kinetic / 2);
    const Vector way =
        vector_sum(random_direction(random), vector_scaled(axis, NUCLEON_FORWARD_PUSH));
    const Species *nucleon = random_chance(random, 0.5) ? table->proton : table->neutron;
    event_add(event, source, nucleon,
              vector_scaled(way, momentum_of(taken, nucleon->mass) / vector_length(way)));
    kinetic -= taken;
  }
  return kinetic;
}

void break_nucleus(Flight *flight, const SpeciesTable *table, Event *event) {
  Random *random = &event->random;
  const Source source = event_secondary_source(event, flight->index, flight_point(flight));
  const Vector axis = flight_direction(flight);
  double kinetic =
      eject_nucleons(flight->energy - flight->species->mass, axis, &source, table, event);

  const Species *products[1 + MAX_MESONS] = {flight->species};
  double shares[1 + MAX_MESONS] = {random_gamma(random, LEADER_SHAPE)}, total = shares[0];
  size_t count = 1;
  uint32_t mesons = random_poisson(random, MESONS_AT_1_GEV * sim_pow(kinetic / 1000, MESON_GROWTH));
  for (; mesons > 0 && count < COUNT_OF(products); mesons--) {
    products[count] = draw_meson(table, random);
    if (products[count]->mass >= kinetic) continue;
    kinetic -= products[count]->mass;
    total += shares[count++] = random_gamma(random, MESON_SHAPE);
  }
  for (size_t i = 0; i < count; i++) {
    const double p = momentum_of(kinetic * shares[i] / total, products[i]->mass);
    const double angle = MESON_MEAN_PT_MEV * random_gamma(random, 2) / 2 / p;
    const double cosine = 2 / (1 + sim_square(angle / 2)) - 1; /* slow ones go anywhere */
    event_add(event, &source, products[i],
              vector_scaled(random_direction_about(random, axis, cosine), p));
  }
  flight->p = 0;
}

void meet_nucleus(Flight *flight, const SpeciesTable *table, Event *event) {
  Random *random = &event->random;
  if (random_chance(random, inelastic_rate(flight->species) / nuclear_rate(flight->species))) {
    break_nucleus(flight, table, event);
    return;
  }
  const double angle2 = sim_square(ELASTIC_KICK_MEV / flight->p) * random_exponential(random);
  const Vector way = random_direction_about(random, flight_direction(flight), 1 - angle2 / 2);
  flight_set_momentum(flight, vector_scaled(way, flight->p));
}

/* Leaks are followed as muons, which the filters stop according to their momentum. */
static void add_leak(const Flight *flight, const Material *material, const Species *muon,
                     Event *event) {
  Random *random = &event->random;
  size_t station = 0;
  while (station + 1 < COUNT_OF(material->muon_z) && random_chance(random, DEEPER_LEAK_CHANCE))
    station++;
  const double z = material->muon_z[station] - 1, dz = z - flight->z;
  const double spread = LEAK_SPREAD_MM * random_exponential(random);
  Point point = {{flight->x + flight->tx * dz, flight->y + flight->ty * dz, z}, flight->ct};
  point.ct += dz * flight->secant + LEAK_DELAY_MM * random_exponential(random);
  point.position.x += spread * random_gaussian(random);
  point.position.y += spread * random_gaussian(random);
  const double cosine = 1 - sim_square(LEAK_SLOPE) * random_exponential(random);
  const Vector way = random_direction_about(random, flight_direction(flight), cosine);
  const Source source = event_secondary_source(event, flight->index, point);
  event_add(event, &source, species_either_sign(muon, random),
            vector_scaled(way, LEAK_MOMENTUM_MEV * random_exponential(random)));
}

void punch_through(const Flight *flight, const Material *material, const SpeciesTable *table,
                   Event *event) {
  Random *random = &event->random;
  const double radius2 = flight->x * flight->x + flight->y * flight->y;
  if (!pdg_is_hadron(flight->species->pdg) || radius2 < sim_square(PIPE_RADIUS_MM)) return;
  const double rate = radius2 < sim_square(HOLE_RADIUS_MM) ? HOLE_LEAKS_PER_GEV : LEAKS_PER_GEV;
  /* Showers fluctuate widely, so leaks come in bursts. */
  const double mean = rate * flight->p / 1000 * random_exponential(random);
  for (uint32_t left = random_poisson(random, mean); left > 0; left--)
    add_leak(flight, material, table->muon, event);
  if (flight->species->charge == 0 || !random_chance(random, STIFF_LEAK_CHANCE)) return;
  const Source source = event_secondary_source(event, flight->index, flight_point(flight));
  event_add(event, &source, flight->species->charge < 0 ? table->muon : table->muon->conjugate,
            vector_scaled(flight_direction(flight), flight->p * random_uniform(random)));
}
