/* Electromagnetic processes use the textbook cross-sections for high energies, in the forms that
 * the Particle Data Group's review gives. */
#include "host/sim/interactions.h"

#include "host/sim/nuclear.h"

#include <stdlib.h>

/* Softer electrons and photons are not made; their energy counts as continuous loss. */
static const double MIN_KINETIC_MEV = 1, MIN_PHOTON_MEV = 2;
static const double ELECTRON_MASS_MEV = 0.511;

static const double IONISATION_MEV_CM2_PER_GRAM = 1.6;  /* for a minimum-ionising particle */
static const double KNOCK_ON_MEV_CM2_PER_GRAM = 0.0768; /* K Z / 2A */
static const double COMPTON_CM2_PER_GRAM = 0.075;       /* pi r_e^2 N_A Z / A */
static const double CONVERSION_ONSET_MEV = 25; /* where pairs reach half their limiting rate */

static const double RADIATION_LOG_RANGE = 13; /* from the least photon to about 1 TeV */

/* Beyond three standard deviations, single scattering takes over with a tail in 1 / angle^2. It
 * ends where the nucleus is no longer a point. */
static const double HARD_SCATTER_CHANCE = 0.022, HARD_SCATTER_SIGMAS = 3, MAX_SCATTER_MEV = 100;

/* A thick slab is crossed in slices, in each of which at most one thing happens. */
static const double MAX_SLICE_RADIATION_LENGTHS = 0.04;

/* Two sums of four uniform bytes: as good as Gaussians for the core of multiple scattering. */
static inline void quick_gaussians(Random *random, double *first, double *second) {
  const uint64_t bits = random_bits(random), bytes = UINT64_C(0x00FF00FF00FF00FF);
  const uint64_t pairs = (bits & bytes) + (bits >> 8 & bytes), sums = pairs + (pairs >> 16);
  const double sqrt_3 = 1.7320508075688772, scale = sqrt_3 / (UINT8_MAX + 1);
  *first = ((uint16_t)sums - 2 * UINT8_MAX) * scale;
  *second = ((uint16_t)(sums >> 32) - 2 * UINT8_MAX) * scale;
}

/* The angles are about two axes at right angles to the flight. */
static void deflect(Flight *flight, double angle_x, double angle_y) {
  const double tx = flight->tx, ty = flight->ty, secant = flight->secant;
  const double along = (tx * angle_x + ty * angle_y) / (1 + secant);
  flight_set_slopes(flight, tx + secant * (angle_x + tx * along),
                    ty + secant * (angle_y + ty * along));
}

static inline void lose_energy(Flight *flight, double lost_mev) {
  const double mass = flight->species->mass;
  flight->energy -= lost_mev;
  flight->p =
      flight->energy > mass + MIN_KINETIC_MEV ? momentum_of(flight->energy - mass, mass) : 0;
}

void scatter_and_slow(Flight *flight, const Slab *slab, Random *random) {
  const double per_p = 1 / flight->p, per_beta = flight->energy * per_p;
  const double kick_mev = sqrt(slab->scattering_mev2), per_mev = per_beta * per_p;
  double kick_x, kick_y;
  quick_gaussians(random, &kick_x, &kick_y);
  kick_x *= kick_mev;
  kick_y *= kick_mev;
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
 * at a rate of 4/3 / y over the widest range, so that most crossings need no logarithm. */
static void radiate(Flight *flight, const Species *photon, Event *event) {
  Random *random = &event->random;
  const double share = sim_exp(-RADIATION_LOG_RANGE * random_uniform(random));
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

Opacity opacity_for(const Flight *flight) {
  if (flight->species->pdg != PDG_PHOTON)
    return (Opacity){.per_interaction_length = inelastic_rate(flight->species)};
  const double energy = flight->p, k = energy / ELECTRON_MASS_MEV;
  return (Opacity){.per_radiation_length = 7.0 / 9 * energy / (energy + CONVERSION_ONSET_MEV),
                   .per_gram = COMPTON_CM2_PER_GRAM * (sim_log(2 * k) + 0.5) / k};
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

void interact(Flight *flight, const Slab *slab, const SpeciesTable *table, Event *event) {
  const int32_t pdg = abs(flight->species->behaves_as);
  const double radiation =
      pdg == PDG_ELECTRON ? 4.0 / 3 * RADIATION_LOG_RANGE * slab->radiation_lengths : 0;
  const double nuclei =
      pdg > PDG_MUON ? nuclear_rate(flight->species) * slab->interaction_lengths : 0;
  const double electrons = KNOCK_ON_MEV_CM2_PER_GRAM / MIN_KINETIC_MEV * slab->grams_per_cm2 *
                           sim_square(flight->energy / flight->p);
  const int slices = 1 + (int)(slab->radiation_lengths * (1 / MAX_SLICE_RADIATION_LENGTHS));
  for (int i = 0; i < slices && flight->p > 0; i++) {
    const double drawn = slices * random_uniform(&event->random);
    if (drawn >= radiation + nuclei + electrons) continue;
    if (drawn < radiation)
      radiate(flight, table->photon, event);
    else if (drawn < radiation + nuclei)
      meet_nucleus(flight, table, event);
    else
      knock_on(flight, table->electron, event);
  }
}
