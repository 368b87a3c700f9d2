#include "host/sim/species.h"

#include "host/sim/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line shape is cut off this many widths from its peak, or at this share of its mass. */
static const double MAX_WIDTHS = 12, MAX_MASS_SHARE = 0.45;
static const double LONG_LIVED_CTAU_MM = 10;
static const double LEAST_WIDTH_MEV = 1e-3, HBAR_C_MEV_MM = 1.973269804e-10;

const Species *species_named(const SpeciesTable *table, const char *name) {
  for (size_t i = 0; i < table->count; i++)
    if (strcmp(table->species[i].name, name) == 0) return &table->species[i];
  return NULL;
}

const Species *species_with_pdg(const SpeciesTable *table, int32_t pdg) {
  for (size_t i = 0; i < table->count; i++)
    if (table->species[i].pdg == pdg) return &table->species[i];
  return NULL;
}

const Species *species_either_sign(const Species *species, Random *random) {
  return random_chance(random, 0.5) ? species : species->conjugate;
}

static double line_reach(const Species *species) {
  return sim_min(MAX_WIDTHS * species->width, MAX_MASS_SHARE * species->mass);
}

double species_min_mass(const Species *species, double threshold) {
  return sim_max(species->mass - line_reach(species), threshold);
}

double species_draw_mass(const Species *species, double low, double high, Random *random) {
  if (species->width == 0) return species->mass;
  const double half_width = species->width / 2;
  const double top = sim_min(high - species->mass, line_reach(species));
  const double angle = random_between(random, sim_atan2(low - species->mass, half_width),
                                      sim_atan2(top, half_width));
  double sine, cosine;
  sim_sincos(angle, &sine, &cosine);
  return sim_clamp(species->mass + half_width * sine / cosine, low, high);
}

void species_set_width(Species *species, double width) {
  const bool is_narrow = width > 0 && width < LEAST_WIDTH_MEV;
  species->width = is_narrow ? 0 : width;
  species->ctau_mm = is_narrow ? HBAR_C_MEV_MM / width : 0;
}

bool species_is_long_lived(const Species *species) {
  return species->ctau_mm > LONG_LIVED_CTAU_MM &&
         !(pdg_is_neutrino(species->behaves_as) && isfinite(species->ctau_mm));
}

bool pdg_is_neutrino(int32_t pdg) { return abs(pdg) == 12 || abs(pdg) == 14 || abs(pdg) == 16; }

bool pdg_is_heavy_boson(int32_t pdg) { return abs(pdg) >= 23 && abs(pdg) <= 25; }

/* The last four digits of a hadron's code are its quarks and its spin. A diquark has no third. */
bool pdg_is_hadron(int32_t pdg) { return abs(pdg) > 100 && abs(pdg) / 10 % 10 != 0; }

bool pdg_is_parton(int32_t pdg) {
  enum { LAST_QUARK = 8, GLUON = 21, FIRST_INTERNAL = 81, LAST_DIQUARK = 5503 };
  const int code = abs(pdg);
  return code <= LAST_QUARK || code == GLUON ||
         (code >= FIRST_INTERNAL && code <= LAST_DIQUARK && !pdg_is_hadron(pdg));
}

bool pdg_has_quark(int32_t pdg, int quark) {
  const int first_nucleus = 1000000000, code = abs(pdg);
  return code > 100 * quark && pdg_is_hadron(pdg) && code < first_nucleus &&
         (code / 10 % 10 == quark || code / 100 % 10 == quark || code / 1000 % 10 == quark);
}

static bool parse_mode(Words *words, const SpeciesTable *table, Species *species, Error *error) {
  if (species->n_modes == MAX_MODES) return FAIL(error, "more than %d modes", MAX_MODES);
  if (!words_numbers(words, &species->weights[species->n_modes], 1, error)) return false;
  DecayMode *mode = &species->modes[species->n_modes++];
  double threshold = 0, charge = 0;
  while (!words_at_line_end(words) && words_next(words)) {
    const Species *daughter = species_named(table, words->word);
    if (!daughter) return FAIL(error, "unknown daughter '%s'", words->word);
    if (mode->count == MAX_DAUGHTERS) return FAIL(error, "more than %d daughters", MAX_DAUGHTERS);
    mode->daughters[mode->count++] = daughter;
    threshold += daughter->min_mass;
    charge += daughter->charge;
  }
  if (mode->count == 0 || charge != species->charge || threshold > species->mass)
    return FAIL(error, "mode %zu does not conserve charge or energy", species->n_modes);
  species->min_mass = sim_max(species->min_mass, threshold);
  return true;
}

void species_make_antiparticle(Species *particle, Species *anti, const char *name) {
  *anti = *particle;
  snprintf(anti->name, sizeof anti->name, "%.31s", name);
  anti->pdg = -particle->pdg;
  anti->behaves_as = -particle->behaves_as;
  anti->charge = 0 - particle->charge;
  anti->conjugate = particle;
  particle->conjugate = anti;
  for (DecayMode *mode = anti->modes; mode < anti->modes + anti->n_modes; mode++)
    for (size_t i = 0; i < mode->count; i++) mode->daughters[i] = mode->daughters[i]->conjugate;
}

static bool parse_species(Words *words, SpeciesTable *table, Error *error) {
  if (table->count + 2 > MAX_SPECIES) return FAIL(error, "more than %d species", MAX_SPECIES);
  Species *species = &table->species[table->count];
  snprintf(species->name, sizeof species->name, "%.31s", words->word);
  words_next(words);
  const Words anti = *words;
  double figures[5];
  if (!words_numbers(words, figures, COUNT_OF(figures), error))
    return FAIL_IN(error, "%s", species->name);
  species->pdg = species->behaves_as = (int32_t)sim_clamp(figures[0], 0, INT32_MAX);
  species->charge = figures[1];
  species->mass = figures[2];
  species->width = figures[3];
  species->ctau_mm = figures[4];
  species->min_mass = species_min_mass(species, 0);
  species->conjugate = species;
  while (words_accept(words, "->"))
    if (!parse_mode(words, table, species, error)) return FAIL_IN(error, "%s", species->name);
  if (isfinite(species->ctau_mm) && species->n_modes == 0)
    return FAIL(error, "%s is unstable and has no decay", species->name);
  table->count++;
  if (strcmp(anti.word, "=") != 0)
    species_make_antiparticle(species, &table->species[table->count++], anti.word);
  return true;
}

static bool parse_table(Words *words, void *result, Error *error) {
  SpeciesTable *table = result;
  while (words_next(words))
    if (!parse_species(words, table, error)) return false;
  const struct {
    const Species **species;
    int32_t pdg;
  } needed[] = {{&table->photon, PDG_PHOTON},   {&table->electron, PDG_ELECTRON},
                {&table->muon, PDG_MUON},       {&table->pion, PDG_PION},
                {&table->pi_zero, PDG_PI_ZERO}, {&table->kaon, PDG_KAON},
                {&table->k_zero, PDG_K_ZERO},   {&table->proton, PDG_PROTON},
                {&table->neutron, PDG_NEUTRON}};
  for (size_t i = 0; i < COUNT_OF(needed); i++) {
    *needed[i].species = species_with_pdg(table, needed[i].pdg);
    if (!*needed[i].species) return FAIL(error, "PDG code %d is missing", needed[i].pdg);
  }
  return true;
}

bool species_load(SpeciesTable *table, const char *constants, Error *error) {
  return words_parse_constants(constants, "particles.txt", parse_table, table, error);
}
