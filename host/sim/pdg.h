/* Particles by the names that the Particle Data Group and EvtGen give them, from constants/pdg.txt.
 */
#pragma once

#include "host/sim/species.h"

/* Sets `found` to the table's species if the name, in any of its forms, is that of one. Otherwise
 * it is `particle`, which is filled with its `antiparticle` and has no decays; its mass is 0 if the
 * PDG has none. It is NULL for an unknown name, and `error` then suggests another. Returns false
 * only if the file cannot be read. */
bool pdg_find(const char *name, const SpeciesTable *table, Species *particle, Species *antiparticle,
              const Species **found, Error *error);
