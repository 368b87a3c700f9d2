/* How many nucleons take part when two nuclei collide, by a Monte Carlo Glauber model. */
#pragma once

#include "host/sim/random.h"

enum { MAX_NUCLEONS = 208 };

/* Its density is a Woods-Saxon shape. */
typedef struct {
  int nucleons;
  double radius_fm, skin_fm;
} Nucleus;

extern const Nucleus LEAD, ARGON;

typedef struct {
  uint32_t participants; /* the nucleons that are struck at all */
  uint32_t collisions;   /* the pairs that strike each other */
} Overlap;

/* Draws an encounter in which at least one pair collides. `nucleon_mb` is the inelastic
 * cross-section of two nucleons. */
Overlap draw_overlap(const Nucleus *first, const Nucleus *second, double nucleon_mb,
                     Random *random);
