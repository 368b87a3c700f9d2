/* A decay that is forced on a signal particle, such as "B0 -> (D- -> K+ pi- pi-) pi+" or
 * "X[mass=2.5GeV, ctau=100mm] -> mu+ mu-". */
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
  Species own[MAX_CHAIN_PARTICLES]; /* of each link whose species is not the table's */
} Chain;

/* Fills two zeroed chains: the decay, and its conjugate, which point at each other. */
bool chain_parse(Chain chains[2], const char *text, const SpeciesTable *table, Error *error);

/* Whether each particle that the chain leaves to itself is stable, or has decays in the table. */
bool chain_can_be_made(const Chain *chain, Error *error);
