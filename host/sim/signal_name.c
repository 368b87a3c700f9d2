/* A decay fits a chain if each of the chain's daughters is found once, and nothing else. Radiated
 * photons do not count, and a resonance that the chain does not name stands for its daughters:
 * "B0 -> K+ pi- mu+ mu-" takes in B0 -> K*0 mu+ mu- gamma, but not B0 -> (D- -> ...) mu+ nu. */
#include "host/sim/signal_name.h"

#include "host/sim/pdg.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_GENERATIONS = 32 }; /* copies included; it bounds the recursion */

typedef struct {
  const HepmcRecord *record;
  const SpeciesTable *table;
  const ChainLink *decay;
  bool found[MAX_DAUGHTERS];
} Search;

static bool decays_as(Search search, const Listed *particle, int depth);

/* Daughters with a decay of their own are tried first, since the others would fit as well. */
static bool take_as_daughter(Search *search, const Listed *particle, int depth) {
  for (int with_decay = 1; with_decay >= 0; with_decay--)
    for (size_t i = 0; i < search->decay->n_daughters; i++) {
      const ChainLink *link = search->decay->daughters[i];
      if (search->found[i] || link->species->pdg != particle->pdg ||
          (link->n_daughters > 0) != with_decay)
        continue;
      const Search below = {search->record, search->table, link, {false}};
      if (!with_decay || decays_as(below, particle, depth)) return search->found[i] = true;
    }
  return false;
}

/* Otherwise its photons are what it decays into, as in pi0 -> gamma gamma or D*0 -> D0 gamma. */
static bool may_radiate(const HepmcRecord *record, const Listed *mother) {
  int others = 0;
  for (uint32_t i = mother->first_daughter; i != NO_PARTICLE; i = record->particles[i].next_sibling)
    others += record->particles[i].pdg != PDG_PHOTON;
  return others >= 2 || hepmc_is_continued(record, mother);
}

static bool is_resonance(const Search *search, const Listed *particle) {
  const Species *species = species_with_pdg(search->table, particle->pdg);
  return particle->first_daughter != NO_PARTICLE && (!species || species->ctau_mm == 0);
}

static bool take_daughters(Search *search, const Listed *mother, int depth) {
  const Listed *particles = search->record->particles;
  if (depth == MAX_GENERATIONS) return false;
  const bool radiates = may_radiate(search->record, mother);
  for (uint32_t i = mother->first_daughter; i != NO_PARTICLE; i = particles[i].next_sibling) {
    const Listed *daughter = &particles[i];
    const bool is_copy = abs(daughter->pdg) == abs(mother->pdg);
    if (!is_copy && take_as_daughter(search, daughter, depth + 1)) continue;
    if (daughter->pdg == PDG_PHOTON && radiates) continue;
    if (!(is_copy || is_resonance(search, daughter)) ||
        !take_daughters(search, daughter, depth + 1))
      return false;
  }
  return true;
}

static bool decays_as(Search search, const Listed *particle, int depth) {
  bool fits = take_daughters(&search, particle, depth);
  for (size_t i = 0; i < search.decay->n_daughters; i++) fits &= search.found[i];
  return fits;
}

bool signal_name_fits(const SignalName *name, const HepmcRecord *record, const Listed *particle,
                      const SpeciesTable *table) {
  if (name->pdg == 0) return particle->status == STATUS_LHCB_SIGNAL;
  if (abs(particle->pdg) != name->pdg) return false;
  /* Either chain may fit either sign, since neutral mesons oscillate. */
  return name->chains[0].count == 0 ||
         decays_as((Search){record, table, name->chains[0].links, {false}}, particle, 0) ||
         decays_as((Search){record, table, name->chains[1].links, {false}}, particle, 0);
}

bool signal_name_parse(SignalName *name, const char *text, const SpeciesTable *table,
                       Error *error) {
  if (strstr(text, "->")) {
    if (!chain_parse(name->chains, text, table, error)) return false;
    name->pdg = abs(name->chains[0].links[0].species->pdg);
    return true;
  }
  const Species *species;
  if (!pdg_find(text, table, name->chains[0].own, name->chains[1].own, &species, error))
    return false;
  char *end;
  const long code = strtol(text, &end, 10);
  if (species) name->pdg = abs(species->pdg);
  if (*end == '\0' && code >= -INT32_MAX && code <= INT32_MAX) name->pdg = abs((int32_t)code);
  return name->pdg != 0 || FAIL(error,
                                "the signal '%s' is no particle's name, no PDG code, and no decay "
                                "such as 'B0 -> K+ pi-'",
                                text);
}
