/* A decay that is forced on a signal particle, such as "B0 -> (D- -> K+ pi- pi-) pi+". */
#pragma once

#include "host/sim/species.h"

enum { MAX_CHAIN_PARTICLES = 32 };

typedef struct ChainLink ChainLink;
struct ChainLink {
  const Species *species;
  double min_mass;
  size_t n_daughters; /* 0 leaves the particle to its own decays */
  const ChainLink *daughters[MAX_DAUGHTERS];
};

/* links[0] is the mother. Links point at each other, so a chain must stay where it is. */
typedef struct {
  size_t count;
  ChainLink links[MAX_CHAIN_PARTICLES];
} Chain;

/* Fills a zeroed chain, with every particle's antiparticle if `conjugate` is set. */
bool chain_parse(Chain *chain, const char *text, bool conjugate, const SpeciesTable *table,
                 Error *error);
