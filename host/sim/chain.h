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

/* Fills two zeroed chains: the decay, and its conjugate. */
bool chain_parse(Chain chains[2], const char *text, const SpeciesTable *table, Error *error);
