/* The true particle that a track, a cluster or a combination of them stands for. */
#pragma once

#include "host/checker/decay.h"
#include "host/checker/matching.h"

#include <math.h>

/* `pdg` is 0 if there is no such particle, and so are other codes that are not known. */
typedef struct {
  int32_t key, pdg, mother_key, mother_pdg, ancestor_key, ancestor_pdg;
  float p, pt, decay_time; /* NaN if not known */
  uint32_t in_chain;       /* or NOT_IN_CHAIN */
  bool is_signal;          /* it is made of the signal alone, and of no particle twice */
  bool is_whole;           /* it has all the tracks and photons of a particle of the chain */
  bool is_cluster;
} Association;

#define NO_ASSOCIATION \
  (Association) { .key = -1, .p = NAN, .pt = NAN, .decay_time = NAN, .in_chain = NOT_IN_CHAIN }

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  TrueDecay decay;
  Matcher matcher;
  bool knows_hits;
} Associator;

void associator_begin_event(Associator *associator, const Truth *truth);
void associator_free(Associator *associator);

/* By the rule of matching.h. */
Association associate_track(Associator *associator, const uint32_t *lhcbids, uint32_t n_hits);

/* Only the signal's showers are known. Two merged photons give their mother. */
Association associate_cluster(const Associator *associator, float x, float y, float energy);

/* The last particle that all of these tracks and clusters descend from. */
Association associate_combination(const Associator *associator, const Association *parts,
                                  size_t count);
