/*     decay    = particle "->" daughter daughter...
 *     daughter = particle | "(" decay ")"
 *     particle = name | name "[" key "=" value, ... "]"                                          */
#include "host/sim/chain.h"

#include "host/sim/definition.h"
#include "host/sim/pdg.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *next;
  const SpeciesTable *table;
  Chain *chains; /* the decay and its conjugate */
  Error *error;
} Parser;

static bool accept(Parser *parser, const char *token) {
  parser->next += strspn(parser->next, " \t");
  if (strncmp(parser->next, token, strlen(token)) != 0) return false;
  parser->next += strlen(token);
  return true;
}

/* A name can hold brackets, as psi(2S) does. Those of a decay have an arrow in them. */
static size_t name_length(const char *text) {
  size_t length = 0;
  while (!strchr(" \t)[", text[length]) && strncmp(text + length, "->", 2) != 0) {
    const size_t inside = text[length] == '(' ? strcspn(text + length + 1, " \t()[>") + 1 : 0;
    if (inside > 0 && text[length + inside] != ')') break;
    length += inside + 1;
  }
  return length;
}

/* The latest of the chain's own species with this name or code, or NULL. */
static const Species *defined_before(const Parser *parser, const char *name, int32_t pdg) {
  for (size_t i = parser->chains[0].count; i-- > 0;)
    for (int sign = 0; sign < 2; sign++) {
      const Species *species = parser->chains[sign].links[i].species;
      if (species == &parser->chains[sign].own[i] &&
          (species->pdg == pdg || strcmp(species->name, name) == 0))
        return species;
    }
  return NULL;
}

/* Reads the square brackets after a name, into the next link's own species. */
static bool define(Parser *parser, const char *name, const Species *known) {
  const size_t number = parser->chains[0].count;
  Species *own = &parser->chains[0].own[number];
  Definition definition;
  if (!definition_parse(&parser->next, &definition, parser->error)) return false;
  if (!known) definition_start_new(name, number, own);
  if (known && known != own) *own = *known;
  if (!definition_apply(&definition, known, own, &parser->chains[1].own[number], parser->error))
    return false;
  if (known) return true;
  const Species *rival = species_with_pdg(parser->table, abs(own->pdg));
  if (!rival) rival = defined_before(parser, "", own->pdg);
  if (rival) return FAIL(parser->error, "PDG code %d is that of %s", rival->pdg, rival->name);
  const bool decays = strncmp(parser->next + strspn(parser->next, " \t"), "->", 2) == 0;
  if (decays && isinf(own->ctau_mm)) own->ctau_mm = parser->chains[1].own[number].ctau_mm = 0;
  return true;
}

static bool parse_species(Parser *parser, const char *name, const Species **species) {
  const size_t number = parser->chains[0].count;
  Species *own = &parser->chains[0].own[number];
  const Species *known = defined_before(parser, name, 0);
  if (!known &&
      !pdg_find(name, parser->table, own, &parser->chains[1].own[number], &known, parser->error))
    return false;
  const Species *changed = known ? defined_before(parser, name, known->pdg) : NULL;
  *species = changed ? changed : known;
  if (accept(parser, "[")) {
    if (!define(parser, name, *species)) return FAIL_IN(parser->error, "%s", name);
    *species = own;
  }
  if (!*species) {
    const Error unknown = *parser->error;
    return FAIL(parser->error, "%s Or define it: %s[mass=2.5GeV,ctau=100mm]", unknown.message,
                name);
  }
  return *species != own || own->mass > 0 ||
         FAIL(parser->error, "the mass of %s is not known: write %s[mass=...]", name, name);
}

/* Adds a link to both chains, and returns that of the first. */
static ChainLink *parse_particle(Parser *parser) {
  accept(parser, "");
  char name[SPECIES_NAME_SIZE] = "";
  const size_t length = name_length(parser->next), number = parser->chains[0].count;
  if (length == 0)
    error_set(parser->error, "a particle is missing");
  else if (length >= sizeof name - 1)
    error_set(parser->error, "a particle's name has at most %zu characters", sizeof name - 2);
  else if (number == MAX_CHAIN_PARTICLES)
    error_set(parser->error, "more than %d particles", MAX_CHAIN_PARTICLES);
  else
    memcpy(name, parser->next, length);
  parser->next += length;
  const Species *species;
  if (!name[0] || !parse_species(parser, name, &species)) return NULL;
  for (int sign = 0; sign < 2; sign++) {
    Chain *chain = &parser->chains[sign];
    chain->links[chain->count++] =
        (ChainLink){.species = sign ? species->conjugate : species, .min_mass = species->min_mass};
  }
  return &parser->chains[0].links[number];
}

static bool check_decay(ChainLink *mother, Error *error) {
  const Species *species = mother->species;
  double threshold = 0, charge = 0;
  for (size_t i = 0; i < mother->n_daughters; i++) {
    threshold += mother->daughters[i]->min_mass;
    charge += mother->daughters[i]->species->charge;
  }
  if (!isfinite(species->ctau_mm)) return FAIL(error, "%s is stable", species->name);
  if (mother->n_daughters < 2) return FAIL(error, "%s needs two daughters or more", species->name);
  if (charge != species->charge)
    return FAIL(error, "%s has charge %g, and its daughters %g", species->name, species->charge,
                charge);
  if (threshold >= species->mass)
    return FAIL(error, "%s weighs %.0f MeV, and its daughters %.0f", species->name, species->mass,
                threshold);
  mother->min_mass = species_min_mass(species, threshold);
  return true;
}

static bool parse_decay(Parser *parser, const ChainLink **decay);

static bool parse_daughter(Parser *parser, const ChainLink **daughter) {
  if (accept(parser, "("))
    return parse_decay(parser, daughter) &&
           (accept(parser, ")") || FAIL(parser->error, "a ')' is missing"));
  *daughter = parse_particle(parser);
  return *daughter != NULL;
}

static bool parse_decay(Parser *parser, const ChainLink **decay) {
  ChainLink *mother = parse_particle(parser);
  if (!mother) return false;
  if (!accept(parser, "->"))
    return FAIL(parser->error, "'->' must follow %s", mother->species->name);
  while (accept(parser, "") && *parser->next && *parser->next != ')') {
    if (mother->n_daughters == MAX_DAUGHTERS)
      return FAIL(parser->error, "more than %d daughters", MAX_DAUGHTERS);
    if (!parse_daughter(parser, &mother->daughters[mother->n_daughters++])) return false;
  }
  *decay = mother;
  return check_decay(mother, parser->error);
}

static void copy_decays(const Chain *from, Chain *to) {
  for (size_t i = 0; i < from->count; i++) {
    to->links[i].min_mass = from->links[i].min_mass;
    to->links[i].n_daughters = from->links[i].n_daughters;
    for (size_t d = 0; d < from->links[i].n_daughters; d++)
      to->links[i].daughters[d] = to->links + (from->links[i].daughters[d] - from->links);
  }
}

bool chain_parse(Chain chains[2], const char *text, const SpeciesTable *table, Error *error) {
  Parser parser = {text, table, chains, error};
  const ChainLink *mother;
  if (!parse_decay(&parser, &mother)) return FAIL_IN(error, "decay '%.400s'", text);
  if (*parser.next) return FAIL(error, "decay '%.400s': a ')' has no '(' before it", text);
  copy_decays(&chains[0], &chains[1]);
  return true;
}

bool chain_can_be_made(const Chain *chain, Error *error) {
  for (const ChainLink *link = chain->links; link < chain->links + chain->count; link++)
    if (link->n_daughters == 0 && link->species->n_modes == 0 && isfinite(link->species->ctau_mm))
      return FAIL(error, "%s has no decays of its own: write (%s -> ...)", link->species->name,
                  link->species->name);
  return true;
}
