/* Electromagnetic processes use the textbook cross-sections for high energies, in the forms that
 * the Particle Data Group's review gives. */
#include "host/sim/interactions.h"

#include "host/sim/nuclear.h"

#include <stdlib.h>

static inline void lose_energy(Flight *flight, double lost_mev) {
  const double mass = flight->species->mass;
  flight->energy -= lost_mev;
  flight->p =
      flight->energy > mass + MIN_KINETIC_MEV ? momentum_of(flight->energy - mass, mass) : 0;
}

static void emit(const Flight *flight, const Species *species, double kinetic, Vector direction,
                 Event *event) {
  if (kinetic < MIN_KINETIC_MEV) return;
  const Source source = event_secondary_source(event, flight->index, flight_point(flight));
  event_add(event, &source, species, vector_scaled(direction, momentum_of(kinetic, species->mass)));
}

/* Radiation and pairs open by about the electron's mass over its energy. */
static Vector nearly_along(const Flight *flight, double typical_angle, Random *random) {
  const double angle2 = sim_square(typical_angle) * random_exponential(random);
  return random_direction_about(random, flight_direction(flight), 1 - angle2 / 2);
}

static void knock_on(Flight *flight, const Species *electron, Event *event) {
  const double energy = flight->energy, mass = flight->species->mass, m = electron->mass;
  const double kinetic = MIN_KINETIC_MEV / random_uniform(&event->random);
  const double most = 2 * m * sim_square(flight->p) / (mass * mass + 2 * m * energy + m * m);
  if (kinetic > sim_min(most, (energy - mass) / 2)) return;
  const double cosine = kinetic * (energy + m) / (momentum_of(kinetic, m) * flight->p);
  emit(flight, electron, kinetic,
       random_direction_about(&event->random, flight_direction(flight), cosine), event);
  lose_energy(flight, kinetic);
}

/* Photons of a share y of the energy come at a rate of (4/3 (1 - y) + y^2) / y. They are proposed
 * at a rate of 4/3 / y over a range that is a little too wide, so that no exact logarithm is
 * needed. */
static void radiate(Flight *flight, double log_range, const Species *photon, Event *event) {
  Random *random = &event->random;
  const double share = sim_exp(-log_range * random_uniform(random));
  if (share * flight->p < MIN_PHOTON_MEV ||
      !random_chance(random, 1 - share + 0.75 * share * share))
    return;
  const double energy = share * flight->p;
  emit(flight, photon, energy, nearly_along(flight, flight->species->mass / flight->p, random),
       event);
  lose_energy(flight, energy);
}

/* The electron takes a share y of the energy at a rate of 1 - 4/3 y (1 - y). */
static void convert(Flight *flight, const Species *electron, Event *event) {
  Random *random = &event->random;
  double share;
  do share = random_uniform(random);
  while (random_chance(random, 4.0 / 3 * share * (1 - share)));
  const double kinetic = flight->p - 2 * electron->mass;
  const double shares[] = {share, 1 - share};
  for (int i = 0; i < 2; i++) {
    const double angle = electron->mass / (electron->mass + shares[i] * kinetic);
    emit(flight, i ? electron->conjugate : electron, shares[i] * kinetic,
         nearly_along(flight, angle, random), event);
  }
  flight->p = 0;
}

/* The photon keeps a share y at a rate of about 1 / y, and goes on only as far as this point. */
static void compton_scatter(Flight *flight, const Species *electron, Event *event) {
  const double m = electron->mass, energy = flight->p;
  const double kept = sim_pow(1 + 2 * energy / m, -random_uniform(&event->random));
  const double kinetic = energy * (1 - kept);
  const double cosine = (1 + m / energy) * sqrt(kinetic / (kinetic + 2 * m));
  emit(flight, electron, kinetic,
       random_direction_about(&event->random, flight_direction(flight), cosine), event);
  flight->p = 0;
}

void absorb(Flight *flight, const Opacity *opacity, const Slab *slab, const SpeciesTable *table,
            Event *event) {
  const double compton = opacity->per_gram * slab->grams_per_cm2 / optical_depth(opacity, slab);
  if (flight->species->pdg != PDG_PHOTON)
    break_nucleus(flight, table, event);
  else if (random_chance(&event->random, compton))
    compton_scatter(flight, table->electron, event);
  else
    convert(flight, table->electron, event);
}

double interact(Flight *flight, const Chances *chances, double depth_left,
                const SpeciesTable *table, Event *event) {
  const double total = chances->radiation + chances->nuclei + chances->electrons;
  while (depth_left < 0 && flight->p > 0) {
    const double drawn = total * random_uniform(&event->random);
    if (drawn < chances->radiation)
      radiate(flight, chances->log_range, table->photon, event);
    else if (drawn < chances->radiation + chances->nuclei)
      meet_nucleus(flight, table, event);
    else
      knock_on(flight, table->electron, event);
    depth_left += random_exponential(&event->random);
  }
  return depth_left;
}
