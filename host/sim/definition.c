#include "host/sim/definition.h"

#include "host/sim/event.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_OWN_CODE = 9900001 }; /* the PDG leaves 99xxxxx to generators */
enum { PDG_MUON_NEUTRINO = 14, PDG_TAU = 15, MAX_UNITS = 6 };
static const char SPACE[] = " \t";

typedef struct {
  const char *name;
  double factor;
} Unit;

/* A bare number has the first. A time becomes the length that light goes in it. */
static const Unit ENERGIES[MAX_UNITS] = {
    {"MeV", 1}, {"eV", 1e-6}, {"keV", 1e-3}, {"GeV", 1e3}, {"TeV", 1e6}};
static const Unit LENGTHS[MAX_UNITS] = {{"mm", 1}, {"um", 1e-3}, {"cm", 10}, {"m", 1e3}};
static const Unit TIMES[MAX_UNITS] = {{"ps", 1e-3 * LIGHT_MM_PER_NS},
                                      {"fs", 1e-6 * LIGHT_MM_PER_NS},
                                      {"ns", LIGHT_MM_PER_NS},
                                      {"us", 1e3 * LIGHT_MM_PER_NS},
                                      {"s", 1e9 * LIGHT_MM_PER_NS}};

typedef struct {
  const char *name;
  size_t offset;
  const Unit *units; /* NULL for a whole number */
  double min, max;
} Key;

static const Key KEYS[] = {
    {"mass", offsetof(Definition, mass), ENERGIES, 1e-3, 5e6},
    {"width", offsetof(Definition, width), ENERGIES, 1e-22, 5e6},
    {"ctau", offsetof(Definition, ctau_mm), LENGTHS, 0, 1e12},
    {"tau", offsetof(Definition, ctau_mm), TIMES, 0, 1e12},
    {"lifetime", offsetof(Definition, ctau_mm), TIMES, 0, 1e12},
    {"charge", offsetof(Definition, charge), NULL, -2, 2},
    {"pdg", offsetof(Definition, pdg), NULL, -INT32_MAX, INT32_MAX},
};

static bool is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && strncmp(text, word, length) == 0;
}

static bool apply_unit(const char **text, const Key *key, double *value, Error *error) {
  *text += strspn(*text, SPACE);
  const char *word = *text;
  const size_t length = strcspn(word, " \t,]");
  *text += length;
  Buffer names = {0};
  for (const Unit *unit = key->units; unit && unit->name; unit++) {
    if (length == 0 || is_word(word, length, unit->name)) {
      *value *= unit->factor;
      buffer_free(&names);
      return true;
    }
    buffer_printf(&names, " %s", unit->name);
  }
  if (length > 0)
    error_set(error, "'%.*s' is no unit of %s, which takes%s", (int)length, word, key->name,
              key->units ? (const char *)names.data : " none");
  buffer_free(&names);
  return length == 0;
}

static bool parse_value(const char **text, const Key *key, double *value, Error *error) {
  char *end;
  *value = strtod(*text, &end);
  if (end == *text) return FAIL(error, "%s needs a number", key->name);
  *text = end;
  if (!apply_unit(text, key, value, error)) return false;
  const double factor = key->units ? key->units->factor : 1;
  if (*value >= key->min && *value <= key->max && (key->units || *value == floor(*value)))
    return true;
  return FAIL(error, "%s takes a %snumber from %.10g to %.10g%s%s", key->name,
              key->units ? "" : "whole ", key->min / factor, key->max / factor,
              key->units ? " " : "", key->units ? key->units->name : "");
}

static bool parse_setting(const char **text, Definition *definition, Error *error) {
  const char *word = *text + strspn(*text, SPACE);
  const size_t length = strcspn(word, " \t=,]");
  const Key *key = KEYS;
  while (!is_word(word, length, key->name))
    if (++key == KEYS + COUNT_OF(KEYS))
      return FAIL(error, "'%.*s' is none of mass, width, ctau, tau, lifetime, charge and pdg",
                  (int)length, word);
  *text = word + length + strspn(word + length, SPACE);
  if (**text != '=') return FAIL(error, "'=' must follow %s", key->name);
  ++*text;
  double *value = (double *)((char *)definition + key->offset);
  if (!isnan(*value)) return FAIL(error, "%s repeats what is already given", key->name);
  return parse_value(text, key, value, error);
}

bool definition_parse(const char **text, Definition *definition, Error *error) {
  *definition = (Definition){NAN, NAN, NAN, NAN, NAN};
  for (char after = ','; after != ']'; ++*text) {
    if (!parse_setting(text, definition, error)) return false;
    *text += strspn(*text, SPACE);
    after = **text;
    if (after != ',' && after != ']') return FAIL(error, "a ',' or a ']' is missing");
  }
  return isnan(definition->width) || isnan(definition->ctau_mm) ||
         FAIL(error, "give a width or a lifetime, not both");
}

/* The signs that a name ends in. */
static int charge_in_name(const char *name) {
  int charge = 0;
  for (const char *last = name + strlen(name) - 1; last > name && strchr("+-", *last); last--)
    charge += *last == '+' ? 1 : -1;
  return charge;
}

void definition_start_new(const char *name, size_t number, Species *particle) {
  *particle = (Species){
      .pdg = FIRST_OWN_CODE + (int32_t)number, .charge = charge_in_name(name), .ctau_mm = INFINITY};
  snprintf(particle->name, sizeof particle->name, "%s", name);
}

/* S- for S+, and Q~ for a Q whose name does not show its charge. */
static void name_antiparticle(const char *name, char anti[SPECIES_NAME_SIZE]) {
  const bool shows_charge = charge_in_name(name) != 0;
  snprintf(anti, SPECIES_NAME_SIZE, "%.30s%s", name, shows_charge ? "" : "~");
  for (char *last = anti + strlen(anti) - 1; last > anti && strchr("+-", *last); last--)
    *last = *last == '+' ? '-' : '+';
}

static bool set_identity(const Definition *definition, bool is_new, Species *particle,
                         Error *error) {
  const bool other_charge = !isnan(definition->charge) && definition->charge != particle->charge;
  if (other_charge && (!is_new || particle->charge != 0))
    return FAIL(error, "its charge is %g", particle->charge);
  if (other_charge) particle->charge = definition->charge;
  if (fabs(particle->charge) > 2) return FAIL(error, "a charge is at most 2");
  if (definition->pdg == 0) return FAIL(error, "0 is no PDG code");
  if (!isnan(definition->pdg) && !is_new && definition->pdg != particle->pdg)
    return FAIL(error, "its PDG code is %d", particle->pdg);
  if (!isnan(definition->pdg)) particle->pdg = (int32_t)definition->pdg;
  if (is_new || pdg_is_heavy_boson(particle->pdg) || abs(particle->pdg) == PDG_TAU)
    particle->behaves_as = particle->charge != 0 ? PDG_MUON : PDG_MUON_NEUTRINO;
  return true;
}

/* The table's decays may not be open at another mass, so they are then dropped. */
static void set_figures(const Definition *definition, Species *particle) {
  if (!isnan(definition->mass)) {
    particle->mass = definition->mass;
    particle->n_modes = 0;
  }
  if (!isnan(definition->width)) species_set_width(particle, definition->width);
  if (!isnan(definition->ctau_mm)) {
    particle->ctau_mm = definition->ctau_mm;
    particle->width = 0;
  }
  particle->min_mass = species_min_mass(particle, particle->n_modes ? particle->min_mass : 0);
}

bool definition_apply(const Definition *definition, const Species *known, Species *particle,
                      Species *antiparticle, Error *error) {
  char anti_name[SPECIES_NAME_SIZE];
  const bool was_own_antiparticle = !known || known->conjugate == known;
  if (known) memcpy(anti_name, known->conjugate->name, sizeof anti_name);
  if (!known) name_antiparticle(particle->name, anti_name);
  if (!set_identity(definition, !known, particle, error)) return false;
  set_figures(definition, particle);
  particle->conjugate = particle;
  if (!was_own_antiparticle || particle->charge != 0)
    species_make_antiparticle(particle, antiparticle, anti_name);
  return true;
}
