/* What square brackets say of a particle in a decay, as in "X[mass=2.5GeV, ctau=100mm]". */
#pragma once

#include "host/sim/species.h"

/* In MeV and mm; NaN for what is not given. */
typedef struct {
  double mass, width, ctau_mm, charge, pdg;
} Definition;

/* Reads from behind the opening bracket, and leaves `*text` behind the closing one. */
bool definition_parse(const char **text, Definition *definition, Error *error);

/* Makes a particle that no table has, with a code of its own for each `number`. It is stable. */
void definition_start_new(const char *name, size_t number, Species *particle);

/* Changes a copy of a particle, and makes its antiparticle unless it is its own. `known` is what it
 * is a copy of, or NULL for a new one. */
bool definition_apply(const Definition *definition, const Species *known, Species *particle,
                      Species *antiparticle, Error *error);
