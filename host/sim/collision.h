/* The built-in generator of collisions. */
#pragma once

#include "host/sim/event.h"

enum { RAPIDITY_BINS = 20, MAX_COLLISION_KINDS = 8, MAX_HADRON_SPECIES = 48, HEAVY_SPECIES = 14 };

typedef struct {
  double mean_hadrons, shape; /* of a negative binomial */
  double density[RAPIDITY_BINS], pt_factor[RAPIDITY_BINS];
} CollisionKind;

typedef struct {
  double bulk_shape, tail_shape;   /* pT goes as the ratio of two gamma variables */
  double usual_hadrons, hardening; /* and as (hadrons / usual_hadrons) ^ hardening */
  size_t n_kinds, n_hadrons;
  CollisionKind kinds[MAX_COLLISION_KINDS];
  double kind_shares[MAX_COLLISION_KINDS];
  const CollisionKind *non_diffractive, *gas;
  const Species *hadrons[MAX_HADRON_SPECIES];
  double hadron_sums[MAX_HADRON_SPECIES]; /* running, of their shares */
  double hadron_mean_pt[MAX_HADRON_SPECIES];
  const Species *heavy[HEAVY_SPECIES];
  const SpeciesTable *table;
} Generator;

/* Fills a zeroed generator, which must then stay where it is. */
bool generator_load(Generator *generator, const SpeciesTable *table, const char *constants,
                    Error *error);

/* Any proton-proton collision, elastic ones included. */
void generate_minimum_bias(const Generator *generator, Event *event, const Source *source);

/* A proton on a gas atom at rest. `heading` is +1 for beam 1, which goes towards the magnet. */
void generate_beam_gas(const Generator *generator, Event *event, const Source *source,
                       double heading);

/* Hadronic collisions of any centrality: of two lead ions, and of one in beam 1 with argon. */
void generate_lead_lead(const Generator *generator, Event *event, const Source *source);
void generate_lead_gas(const Generator *generator, Event *event, const Source *source);

/* A collision in which the chain's mother is made and decays within the acceptance. Fails if that
 * next to never happens. A coherent one is made alone, by the fields of two ions that pass. */
bool generate_signal(const Generator *generator, const Chain *chain, bool is_coherent, Event *event,
                     const Source *source, Error *error);
