/*     decay    = name "->" daughter daughter...
 *     daughter = name | "(" decay ")"                                                            */
#include "host/sim/chain.h"

#include "base/buffer.h"

#include <string.h>

typedef struct {
  const char *next;
  const SpeciesTable *table;
  bool conjugate;
  Chain *chain;
  Error *error;
} Parser;

static bool accept(Parser *parser, const char *token) {
  parser->next += strspn(parser->next, " \t");
  if (strncmp(parser->next, token, strlen(token)) != 0) return false;
  parser->next += strlen(token);
  return true;
}

/* A name can hold brackets, as psi(2S) does, so the longest known name that fits is taken. */
static const Species *match_name(const Parser *parser) {
  const Species *best = NULL;
  for (size_t i = 0; i < parser->table->count; i++) {
    const Species *species = &parser->table->species[i];
    const size_t length = strlen(species->name);
    if (strncmp(parser->next, species->name, length) != 0) continue;
    const char *after = parser->next + length;
    const bool whole = strchr(" \t()", *after) || strncmp(after, "->", 2) == 0;
    if (whole && (!best || length > strlen(best->name))) best = species;
  }
  return best;
}

static void report_unknown_name(const Parser *parser) {
  const int length = (int)strcspn(parser->next, " \t()");
  Buffer names = {0};
  for (size_t i = 0; i < parser->table->count; i++)
    buffer_printf(&names, " %s", parser->table->species[i].name);
  if (length == 0)
    error_set(parser->error, "a particle is missing");
  else
    error_set(parser->error, "unknown particle '%.*s'; the particles are%s", length, parser->next,
              (const char *)names.data);
  buffer_free(&names);
}

static ChainLink *parse_name(Parser *parser) {
  accept(parser, "");
  const Species *species = match_name(parser);
  if (!species) {
    report_unknown_name(parser);
    return NULL;
  }
  if (parser->chain->count == MAX_CHAIN_PARTICLES) {
    error_set(parser->error, "more than %d particles", MAX_CHAIN_PARTICLES);
    return NULL;
  }
  parser->next += strlen(species->name);
  ChainLink *link = &parser->chain->links[parser->chain->count++];
  link->species = parser->conjugate ? species->conjugate : species;
  link->min_mass = species->min_mass;
  return link;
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
  *daughter = parse_name(parser);
  return *daughter != NULL;
}

static bool parse_decay(Parser *parser, const ChainLink **decay) {
  ChainLink *mother = parse_name(parser);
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

bool chain_parse(Chain chains[2], const char *text, const SpeciesTable *table, Error *error) {
  for (int conjugate = 0; conjugate < 2; conjugate++) {
    Parser parser = {text, table, conjugate, &chains[conjugate], error};
    const ChainLink *mother;
    if (!parse_decay(&parser, &mother)) return FAIL_IN(error, "decay '%s'", text);
    if (*parser.next) return FAIL(error, "decay '%s': a ')' has no '(' before it", text);
  }
  return true;
}
