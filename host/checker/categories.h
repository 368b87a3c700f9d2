/* The classes of true particles that efficiencies are quoted for. */
#pragma once

#include "host/checker/checker.h"

typedef struct {
  const char *key;
  uint32_t kinds;  /* bit k: it is a row of the table for CheckedKind k */
  uint32_t traits; /* all that a particle must have */
} Category;

enum { N_CATEGORIES = 31 };
extern const Category CATEGORIES[];

/* Bit c is set if the particle is in category c. */
uint64_t categories_of(const TrueParticle *particle);

enum { PDG_ELECTRON = 11, PDG_MUON = 13 };

/* LHCb also quotes ghosts among the tracks that are reconstructed above these momenta. */
enum { HARD_P_MEV = 3000, HARD_PT_MEV = 500 };
