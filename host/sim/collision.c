/* A collision is a number of light hadrons, drawn independently from spectra that are tuned to
 * Pythia 8 (constants/collisions.txt), and sometimes a pair of heavy ones, each with a small jet.
 */
#include "host/sim/collision.h"

#include "host/sim/glauber.h"

#include "host/sim/words.h"

#include <string.h>

static const double BEAM_ENERGY_MEV = 7e6;

/* Heavy hadrons or pairs of them for each light hadron. At 14 TeV 56 mb of collisions have 118
 * light hadrons each, and the cross-sections are about 9 mb for charm, 0.6 mb for beauty, 70 ub for
 * prompt J/psi and 10 ub for psi(2S). Open flavours are shared out by fragmentation fractions. */
#define PER_MILLIBARN (1 / (56.0 * 118))
static const struct {
  const char *name;
  double rate;
} HEAVY[HEAVY_SPECIES] = {
    {"D0", 9 * PER_MILLIBARN * 0.17},           {"D+", 9 * PER_MILLIBARN * 0.15},
    {"D*0", 9 * PER_MILLIBARN * 0.23},          {"D*+", 9 * PER_MILLIBARN * 0.23},
    {"Ds+", 9 * PER_MILLIBARN * 0.03},          {"Ds*+", 9 * PER_MILLIBARN * 0.07},
    {"Lambda_c+", 9 * PER_MILLIBARN * 0.12},    {"B0", 0.6 * PER_MILLIBARN * 0.36},
    {"B+", 0.6 * PER_MILLIBARN * 0.36},         {"Bs0", 0.6 * PER_MILLIBARN * 0.09},
    {"Lambda_b~0", 0.6 * PER_MILLIBARN * 0.19}, {"J/psi", 0.07 * PER_MILLIBARN},
    {"psi(2S)", 0.01 * PER_MILLIBARN},          {"Upsilon(1S)", 0.0015 * PER_MILLIBARN}};

/* Mean pT against mass, as LHCb measures it for strange, charm, J/psi, beauty, Upsilon and Z. */
static const struct {
  double mass, mean_pt;
} HEAVY_MEAN_PT[] = {{0, 600},     {1100, 950},  {1870, 2100},  {3100, 2700},
                     {5300, 5400}, {9500, 5900}, {91000, 17000}};
static const double HEAVY_BULK_SHAPE = 2.6, HEAVY_TAIL_SHAPE = 8;
static const double PARTNER_RAPIDITY_SPREAD = 1.5;

/* The rest of a heavy quark's jet: how many hadrons, their mean share of the heavy hadron's
 * momentum, and their mean momentum across it. */
static const double JET_HADRONS = 2, JET_MOMENTUM_SHARE = 0.12, JET_MEAN_KT_MEV = 450;

/* LHCb's samples keep a signal decay if its daughters are between these angles to the beam. */
static const double MIN_CHARGED_ANGLE = 0.010, MIN_NEUTRAL_ANGLE = 0.005, MAX_ANGLE = 0.400;
enum { MAX_SIGNAL_ATTEMPTS = 1000000 };

static bool parse_kind(Words *words, Generator *generator, Error *error) {
  if (generator->n_kinds == MAX_COLLISION_KINDS) return FAIL(error, "too many kinds");
  double *share = &generator->kind_shares[generator->n_kinds];
  CollisionKind *kind = &generator->kinds[generator->n_kinds++];
  words_next(words);
  if (strcmp(words->word, "non_diffractive") == 0) generator->non_diffractive = kind;
  if (strcmp(words->word, "gas") == 0) generator->gas = kind;
  return words_numbers(words, share, 1, error) &&
         words_numbers(words, &kind->mean_hadrons, 1, error) &&
         words_numbers(words, &kind->shape, 1, error) &&
         words_numbers(words, kind->density, RAPIDITY_BINS, error) &&
         words_numbers(words, kind->pt_factor, RAPIDITY_BINS, error);
}

static bool parse_hadron(Words *words, Generator *generator, Error *error) {
  double figures[3];
  if (generator->n_hadrons == MAX_HADRON_SPECIES) return FAIL(error, "too many hadrons");
  if (!words_numbers(words, figures, COUNT_OF(figures), error)) return false;
  const size_t i = generator->n_hadrons++;
  generator->hadrons[i] =
      species_with_pdg(generator->table, (int32_t)sim_clamp(figures[0], 0, INT32_MAX));
  generator->hadron_sums[i] = (i ? generator->hadron_sums[i - 1] : 0) + figures[1];
  generator->hadron_mean_pt[i] = figures[2];
  return generator->hadrons[i] || FAIL(error, "unknown PDG code %.0f", figures[0]);
}

static bool parse_generator(Words *words, void *result, Error *error) {
  Generator *generator = result;
  double spectrum[4];
  if (!words_accept(words, "spectrum")) return FAIL(error, "the spectrum must come first");
  if (!words_numbers(words, spectrum, COUNT_OF(spectrum), error)) return false;
  generator->bulk_shape = spectrum[0];
  generator->tail_shape = spectrum[1];
  generator->usual_hadrons = spectrum[2];
  generator->hardening = spectrum[3];
  while (words_accept(words, "kind"))
    if (!parse_kind(words, generator, error)) return false;
  while (words_accept(words, "hadron"))
    if (!parse_hadron(words, generator, error)) return false;
  if (words_next(words)) return FAIL(error, "unexpected '%s'", words->word);
  return (generator->non_diffractive && generator->gas && generator->n_hadrons > 0) ||
         FAIL(error, "a kind of collision or the hadrons are missing");
}

bool generator_load(Generator *generator, const SpeciesTable *table, const char *constants,
                    Error *error) {
  generator->table = table;
  for (size_t i = 0; i < HEAVY_SPECIES; i++) {
    generator->heavy[i] = species_named(table, HEAVY[i].name);
    if (!generator->heavy[i]) return FAIL(error, "the particle table lacks %s", HEAVY[i].name);
  }
  return words_parse_constants(constants, "collisions.txt", parse_generator, generator, error);
}

/* Has mean 1, a thermal bulk and a power-law tail. */
static double draw_relative_pt(Random *random, double bulk_shape, double tail_shape) {
  const double bulk = random_gamma(random, bulk_shape) / bulk_shape;
  return bulk * (tail_shape - 1) / random_gamma(random, tail_shape);
}

static double draw_mass(const Species *species, Random *random) {
  return species_draw_mass(species, species->min_mass, INFINITY, random);
}

static size_t draw_hadron(const Generator *generator, Random *random) {
  return random_choice_by_sums(random, generator->hadron_sums, generator->n_hadrons);
}

static void add_light_hadrons(const Generator *generator, const CollisionKind *kind, uint32_t count,
                              Event *event, const Source *source) {
  Random *random = &event->random;
  const double hardness = sim_pow(count / generator->usual_hadrons, generator->hardening);
  double density_sums[RAPIDITY_BINS], sum = 0;
  for (size_t bin = 0; bin < RAPIDITY_BINS; bin++) density_sums[bin] = sum += kind->density[bin];
  for (uint32_t i = 0; i < count; i++) {
    const size_t hadron = draw_hadron(generator, random);
    const size_t bin = random_choice_by_sums(random, density_sums, RAPIDITY_BINS);
    const double rapidity = (double)bin - RAPIDITY_BINS / 2.0 + random_uniform(random);
    const double pt = generator->hadron_mean_pt[hadron] * kind->pt_factor[bin] * hardness *
                      draw_relative_pt(random, generator->bulk_shape, generator->tail_shape);
    const Species *species = species_either_sign(generator->hadrons[hadron], random);
    const double mass = draw_mass(species, random);
    Vector momentum = momentum_at_rapidity(random, mass, pt, rapidity);
    momentum.z = sim_clamp(momentum.z, -BEAM_ENERGY_MEV, BEAM_ENERGY_MEV);
    event_add(event, source, species, momentum)->mass = mass;
  }
}

/* A rare process picks a collision in proportion to its activity, which adds 1 to the shape. */
static uint32_t draw_hadron_count(const CollisionKind *kind, bool has_signal, Random *random) {
  const double activity = random_gamma(random, kind->shape + has_signal) / kind->shape;
  return random_poisson(random, kind->mean_hadrons * activity);
}

static double draw_heavy_pt(double mass, Random *random) {
  size_t i = 1;
  while (i + 1 < COUNT_OF(HEAVY_MEAN_PT) && HEAVY_MEAN_PT[i].mass < mass) i++;
  const double along =
      (mass - HEAVY_MEAN_PT[i - 1].mass) / (HEAVY_MEAN_PT[i].mass - HEAVY_MEAN_PT[i - 1].mass);
  const double mean = HEAVY_MEAN_PT[i - 1].mean_pt * (1 - along) + HEAVY_MEAN_PT[i].mean_pt * along;
  return mean * draw_relative_pt(random, HEAVY_BULK_SHAPE, HEAVY_TAIL_SHAPE);
}

static double max_rapidity(double mass, double pt) {
  return sim_log(2 * BEAM_ENERGY_MEV / sqrt(mass * mass + pt * pt));
}

/* Adds a particle whose density in rapidity is (1 - (y / y_max)^2)^2, and returns that rapidity. */
static double add_heavy(const Species *species, double mass, Event *event, const Source *source) {
  Random *random = &event->random;
  double share;
  do share = random_between(random, -1, 1);
  while (!random_chance(random, sim_square(1 - share * share)));
  const double pt = draw_heavy_pt(mass, random), rapidity = share * max_rapidity(mass, pt);
  event_add(event, source, species, momentum_at_rapidity(random, mass, pt, rapidity))->mass = mass;
  return rapidity;
}

static void add_jet(const Generator *generator, Vector leader, Event *event, const Source *source) {
  Random *random = &event->random;
  const Vector axis = vector_scaled(leader, 1 / vector_length(leader));
  for (uint32_t left = random_poisson(random, JET_HADRONS); left > 0; left--) {
    const Vector along = vector_scaled(leader, JET_MOMENTUM_SHARE * random_exponential(random));
    const double kt = JET_MEAN_KT_MEV * random_gamma(random, 2) / 2;
    const Vector across = vector_scaled(random_direction_about(random, axis, 0), kt);
    const Species *species =
        species_either_sign(generator->hadrons[draw_hadron(generator, random)], random);
    const double mass = draw_mass(species, random);
    event_add(event, source, species, vector_sum(along, across))->mass = mass;
  }
}

/* The heavy quark that a hadron is left with, or 0: charmonium has none. */
static int open_flavour(const Species *species) {
  if (species->conjugate == species) return 0;
  if (pdg_has_quark(species->pdg, QUARK_BEAUTY)) return QUARK_BEAUTY;
  return pdg_has_quark(species->pdg, QUARK_CHARM) ? QUARK_CHARM : 0;
}

/* Whether a hadron has the heavy quark of those in HEAVY, c or anti-b, and not its antiquark. */
static bool has_listed_sign(const Species *species) {
  const bool is_baryon = species->pdg / 1000 % 10 != 0;
  return (species->pdg > 0) != (is_baryon && open_flavour(species) == QUARK_BEAUTY);
}

/* Draws one of HEAVY: of this open flavour, or any for 0. */
static const Species *draw_heavy_species(const Generator *generator, int flavour, Random *random) {
  double rates[HEAVY_SPECIES];
  for (size_t i = 0; i < HEAVY_SPECIES; i++)
    rates[i] = flavour == 0 || open_flavour(generator->heavy[i]) == flavour ? HEAVY[i].rate : 0;
  return generator->heavy[random_choice(random, rates, HEAVY_SPECIES)];
}

/* Adds the hadron of the other heavy quark, and the jets of both. */
static void add_partner(const Generator *generator, uint32_t first, double first_rapidity,
                        Event *event, const Source *source) {
  Random *random = &event->random;
  const Particle leader = *event_particle(event, first);
  const int flavour = open_flavour(leader.species);
  if (flavour == 0) return;
  const Species *listed = draw_heavy_species(generator, flavour, random);
  const Species *species = has_listed_sign(leader.species) ? listed->conjugate : listed;
  const double pt = draw_heavy_pt(species->mass, random), limit = max_rapidity(species->mass, pt);
  const double rapidity =
      sim_clamp(first_rapidity + PARTNER_RAPIDITY_SPREAD * random_gaussian(random), -limit, limit);
  const Vector momentum = momentum_at_rapidity(random, species->mass, pt, rapidity);
  event_add(event, source, species, momentum);
  add_jet(generator, leader.momentum, event, source);
  add_jet(generator, momentum, event, source);
}

static void add_heavy_flavour(const Generator *generator, uint32_t n_light, Event *event,
                              const Source *source) {
  double rate = 0;
  for (size_t i = 0; i < HEAVY_SPECIES; i++) rate += HEAVY[i].rate;
  for (uint32_t left = random_poisson(&event->random, rate * n_light); left > 0; left--) {
    const Species *species =
        species_either_sign(draw_heavy_species(generator, 0, &event->random), &event->random);
    const uint32_t first = event_size(event);
    add_partner(generator, first, add_heavy(species, species->mass, event, source), event, source);
  }
}

void generate_minimum_bias(const Generator *generator, Event *event, const Source *source) {
  const CollisionKind *kind =
      &generator->kinds[random_choice(&event->random, generator->kind_shares, generator->n_kinds)];
  const uint32_t count = draw_hadron_count(kind, false, &event->random);
  add_light_hadrons(generator, kind, count, event, source);
  if (kind == generator->non_diffractive) add_heavy_flavour(generator, count, event, source);
}

void generate_beam_gas(const Generator *generator, Event *event, const Source *source,
                       double heading) {
  const uint32_t first = event_size(event);
  const uint32_t count = draw_hadron_count(generator->gas, false, &event->random);
  add_light_hadrons(generator, generator->gas, count, event, source);
  for (uint32_t i = first; i < event_size(event); i++)
    event_particle(event, i)->momentum.z *= heading;
}

/* Lead on lead at 5.36 TeV a nucleon pair. Hadrons come from independent sources, most of them for
 * the participants and some for the pairs that collide. A source gives this share of the hadrons of
 * a non-diffractive collision, which makes about 2000 charged ones in a unit of rapidity head-on.
 */
static const double LEAD_NUCLEON_MB = 68, PARTICIPANTS_WEIGHT = 0.8, SOURCE_SHARE = 0.42;
static const double GAS_NUCLEON_MB = 39;    /* at 71 GeV */
static const double COHERENT_KICK_MEV = 35; /* in x and in y: hbar over the nucleus's radius */

void generate_lead_lead(const Generator *generator, Event *event, const Source *source) {
  const Overlap overlap = draw_overlap(&LEAD, &LEAD, LEAD_NUCLEON_MB, &event->random);
  const double sources =
      PARTICIPANTS_WEIGHT * overlap.participants + (1 - PARTICIPANTS_WEIGHT) * overlap.collisions;
  for (long left = lround(sources * SOURCE_SHARE); left > 0; left--) {
    const uint32_t count = draw_hadron_count(generator->non_diffractive, false, &event->random);
    add_light_hadrons(generator, generator->non_diffractive, count, event, source);
    add_heavy_flavour(generator, count, event, source);
  }
}

/* At so low an energy, every two participants give the hadrons of one collision of protons. */
void generate_lead_gas(const Generator *generator, Event *event, const Source *source) {
  const Overlap overlap = draw_overlap(&LEAD, &ARGON, GAS_NUCLEON_MB, &event->random);
  for (uint32_t left = overlap.participants / 2; left > 0; left--)
    generate_beam_gas(generator, event, source, 1);
}

static bool is_accepted(const Particle *particle) {
  const bool ends_chain = particle->chain && (!particle->decayed || !particle->chain->n_daughters);
  if (!ends_chain || pdg_is_neutrino(particle->species->behaves_as)) return true;
  const double angle = sim_atan2(vector_transverse(particle->momentum), particle->momentum.z);
  return angle < MAX_ANGLE &&
         angle > (particle->species->charge != 0 ? MIN_CHARGED_ANGLE : MIN_NEUTRAL_ANGLE);
}

static bool decay_is_accepted(Event *event, uint32_t first) {
  for (uint32_t i = first; i < event_size(event); i++) {
    event_decay_if_prompt(event, i);
    if (!is_accepted(event_particle(event, i))) return false;
  }
  return true;
}

bool generate_signal(const Generator *generator, const Chain *chain, bool is_coherent, Event *event,
                     const Source *source, Error *error) {
  const ChainLink *mother = &chain->links[0];
  const uint32_t first = event_size(event);
  for (int attempt = 0; attempt < MAX_SIGNAL_ATTEMPTS; attempt++) {
    event->particles.size = first * sizeof(Particle); /* forgets the last attempt */
    const double mass =
        species_draw_mass(mother->species, mother->min_mass, INFINITY, &event->random);
    const double rapidity = add_heavy(mother->species, mass, event, source);
    if (is_coherent) {
      const double pt = COHERENT_KICK_MEV * sqrt(2 * random_exponential(&event->random));
      event_particle(event, first)->momentum =
          momentum_at_rapidity(&event->random, mass, pt, rapidity);
    }
    event_particle(event, first)->chain = mother;
    event_particle(event, first)->signal = event_particle(event, first)->heads_signal = true;
    if (!decay_is_accepted(event, first)) continue;
    if (is_coherent) return true;
    add_partner(generator, first, rapidity, event, source);
    const uint32_t count = draw_hadron_count(generator->non_diffractive, true, &event->random);
    add_light_hadrons(generator, generator->non_diffractive, count, event, source);
    add_heavy_flavour(generator, count, event, source);
    return true;
  }
  return FAIL(error, "none of %d decays of %s fell inside the acceptance", MAX_SIGNAL_ATTEMPTS,
              mother->species->name);
}
