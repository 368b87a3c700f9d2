#include "host/sim/pdg.h"

#include "base/suggest.h"
#include "host/sim/words.h"

#include <stdio.h>
#include <string.h>

typedef struct {
  const char *name;
  Species *particle, *antiparticle;
  bool found;
  Suggestion nearest;
  char nearest_name[SPECIES_NAME_SIZE];
} Search;

/* Underscores and brackets do not count, so that LHCb's B_s0 and f_0(980) are the PDG's B(s)0 and
 * f(0)(980). */
static bool is_spelt_alike(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, "_()");
    b += strspn(b, "_()");
    if (*a != *b || *a == '\0') return *a == *b;
  }
}

static bool matches(Search *search, const char *name) {
  suggest(&search->nearest, name);
  if (search->nearest.best == name) {
    snprintf(search->nearest_name, sizeof search->nearest_name, "%.31s", name);
    search->nearest.best = search->nearest_name;
  }
  return is_spelt_alike(search->name, name);
}

/* The figures are a row's: code, charge, mass and width. */
static void take(Search *search, const double *figures, int sign, const char *own,
                 const char *other) {
  Species *species = search->particle;
  *species = (Species){.pdg = sign * (int32_t)sim_clamp(figures[0], 0, INT32_MAX),
                       .charge = sign > 0 ? figures[1] : 0 - figures[1],
                       .mass = figures[2],
                       .conjugate = species};
  snprintf(species->name, sizeof species->name, "%.31s", own);
  species->behaves_as = species->pdg;
  species_set_width(species, figures[3]);
  species->min_mass = species_min_mass(species, 0);
  if (strcmp(other, "=") != 0) species_make_antiparticle(species, search->antiparticle, other);
  search->found = true;
}

static bool search_rows(Words *words, void *result, Error *error) {
  Search *search = result;
  for (Words ahead = *words; !search->found && words_next(&ahead); ahead = *words) {
    double figures[4];
    if (!words_numbers(words, figures, COUNT_OF(figures), error)) return false;
    while (!search->found && !words_at_line_end(words) && words_next(words)) {
      const Words first = *words;
      words_next(words);
      if (matches(search, first.word))
        take(search, figures, 1, first.word, words->word);
      else if (strcmp(words->word, "=") != 0 && matches(search, words->word))
        take(search, figures, -1, words->word, first.word);
    }
  }
  return true;
}

bool pdg_find(const char *name, const SpeciesTable *table, Species *particle, Species *antiparticle,
              const Species **found, Error *error) {
  Search search = {name, particle, antiparticle, .nearest = {.wrong = name}};
  *found = species_named(table, name);
  if (*found) return true;
  for (size_t i = 0; i < table->count; i++) suggest(&search.nearest, table->species[i].name);
  if (!words_parse_constants(NULL, "pdg.txt", search_rows, &search, error)) return false;
  if (!search.found) {
    error_set(error, "unknown particle '%s'%s", name, did_you_mean(&search.nearest));
    return true;
  }
  *found = species_with_pdg(table, particle->pdg);
  if (!*found) *found = particle;
  return true;
}
