/* Electromagnetic processes use the textbook cross-sections for high energies, in the forms that
 * the Particle Data Group's review gives. */
#include "host/sim/interactions.h"

#include "host/sim/nuclear.h"

#include <stdlib.h>

/* Softer electrons and photons are not made; their energy counts as continuous loss. */
static const double MIN_KINETIC_MEV = 1, MIN_PHOTON_MEV = 3;

static const double IONISATION_MEV_CM2_PER_GRAM = 1.6; /* for a minimum-ionising particle */
static const double KNOCK_ON_MEV_CM2_PER_GRAM = 0.0768; /* K Z / 2A */
static const double COMPTON_CM2_PER_GRAM = 0.075;       /* pi r_e^2 N_A Z / A */
static const double CONVERSION_ONSET_MEV = 25; /* where pairs reach half their limiting rate */

/* Beyond three standard deviations, single scattering takes over with a tail in 1 / angle^2. It
 * ends where the nucleus is no longer a point. */
static const double HARD_SCATTER_CHANCE = 0.03, HARD_SCATTER_SIGMAS = 3, MAX_SCATTER_MEV = 100;

/* A thick slab is crossed in slices, in each of which at most one thing of a kind happens. */
static const double MAX_SLICE_RADIATION_LENGTHS = 0.05;

static void deflect(Flight *flight, double angle_x, double angle_y) {
  const double tx = flight->tx, ty = flight->ty, secant = flight_secant(flight);
  const double along_x = sqrt(1 + tx * tx), scale = secant / along_x;
  flight->tx += scale * (1 + tx * tx) * angle_x;
  flight->ty += scale * (tx * ty * angle_x + secant * angle_y);
}

static void lose_energy(Flight *flight, double lost_mev) {
  const double mass = flight->species->mass, kinetic = flight_energy(flight) - mass - lost_mev;
  flight->p = kinetic > MIN_KINETIC_MEV ? momentum_of(kinetic, mass) : 0;
}

void scatter_and_slow(Flight *flight, const Slab *slab, Random *random) {
  if (flight->species->charge == 0) return;
  const double per_beta = flight_energy(flight) / flight->p;
  const double kick_mev = sqrt(slab->scattering_mev2), per_mev = per_beta / flight->p;
  double kick_x = kick_mev * random_gaussian(random), kick_y = kick_mev * random_gaussian(random);
  if (random_chance(random, HARD_SCATTER_CHANCE)) {
    const double hard = HARD_SCATTER_SIGMAS * kick_mev / sqrt(random_uniform(random));
    double cosine, sine;
    random_azimuth(random, &cosine, &sine);
    kick_x += sim_min(hard, MAX_SCATTER_MEV) * cosine;
    kick_y += sim_min(hard, MAX_SCATTER_MEV) * sine;
  }
  deflect(flight, kick_x * per_mev, kick_y * per_mev);
  lose_energy(flight, IONISATION_MEV_CM2_PER_GRAM * slab->grams_per_cm2 * per_beta * per_beta);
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

static void knock_on(Flight *flight, const Slab *slab, const Species *electron, Event *event) {
  const double energy = flight_energy(flight), mass = flight->species->mass, m = electron->mass;
  const double chance = KNOCK_ON_MEV_CM2_PER_GRAM * slab->grams_per_cm2 / MIN_KINETIC_MEV *
                        sim_square(energy / flight->p);
  if (!random_chance(&event->random, chance)) return;
  const double kinetic = MIN_KINETIC_MEV / random_uniform(&event->random);
  const double most = 2 * m * sim_square(flight->p) / (mass * mass + 2 * m * energy + m * m);
  if (kinetic > sim_min(most, (energy - mass) / 2)) return;
  const double cosine = kinetic * (energy + m) / (momentum_of(kinetic, m) * flight->p);
  emit(flight, electron, kinetic,
       random_direction_about(&event->random, flight_direction(flight), cosine), event);
  lose_energy(flight, kinetic);
}

/* Photons of a share y of the energy come at a rate of (4/3 (1 - y) + y^2) / y. */
static void radiate(Flight *flight, const Slab *slab, const Species *photon, Event *event) {
  Random *random = &event->random;
  if (flight->p < MIN_PHOTON_MEV) return;
  const double log_range = sim_log(flight->p / MIN_PHOTON_MEV);
  if (!random_chance(random, 4.0 / 3 * slab->radiation_lengths * log_range)) return;
  const double share = sim_exp(-log_range * random_uniform(random));
  if (!random_chance(random, 1 - share + 0.75 * share * share)) return;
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

static void absorb_photon(Flight *flight, const Slab *slab, const Species *electron, Event *event) {
  const double energy = flight->p, drawn = random_uniform(&event->random);
  const double pair = 7.0 / 9 * slab->radiation_lengths * energy / (energy + CONVERSION_ONSET_MEV);
  if (drawn < pair) {
    convert(flight, electron, event);
    return;
  }
  /* Compton's cross-section goes as (ln 2k + 1/2) / k, which is below 1: a cheap first test. */
  const double k = energy / electron->mass, scale = COMPTON_CM2_PER_GRAM * slab->grams_per_cm2;
  if (drawn < pair + scale && drawn < pair + scale * (sim_log(2 * k) + 0.5) / k)
    compton_scatter(flight, electron, event);
}

static void interact_in_slice(Flight *flight, const Slab *slice, const SpeciesTable *table,
                              Event *event) {
  const int32_t pdg = flight->species->pdg;
  if (pdg == PDG_PHOTON) absorb_photon(flight, slice, table->electron, event);
  else if (abs(pdg) == PDG_ELECTRON) radiate(flight, slice, table->photon, event);
  else if (abs(pdg) != PDG_MUON) meet_nuclei(flight, slice->interaction_lengths, table, event);
  if (flight->p > 0 && flight->species->charge != 0) knock_on(flight, slice, table->electron, event);
}

void interact(Flight *flight, const Slab *slab, const SpeciesTable *table, Event *event) {
  const int slices = 1 + (int)(slab->radiation_lengths * (1 / MAX_SLICE_RADIATION_LENGTHS));
  const Slab slice = slices == 1 ? *slab : slab_scaled(*slab, 1.0 / slices);
  for (int i = 0; i < slices && flight->p > 0; i++) interact_in_slice(flight, &slice, table, event);
}
