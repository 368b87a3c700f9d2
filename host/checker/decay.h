/* The signal's decay in one event, and which of its particles can be reconstructed. */
#pragma once

#include "host/io/truth.h"

#define NOT_LISTED UINT32_MAX

/* What holds for all the final particles that a particle of the chain needs. */
typedef enum {
  RECONSTRUCTIBLE = 1 << 0, /* as long or downstream tracks, and as photons */
  RECONSTRUCTIBLE_LONG = 1 << 1,
  IN_ACCEPTANCE = 1 << 2, /* 2 < eta < 5 */
} Quality;

typedef struct {
  ChainParticle particle;
  uint32_t listed;    /* its place among the truth's particles, or NOT_LISTED */
  uint32_t n_needed;  /* the tracks and photons that it comes to */
  uint32_t qualities; /* none, if it needs nothing */
  /* With all that it made: */
  uint32_t n_daughters, n_tracks;
  float shower_energy;
} DecayNode;

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  const Truth *truth;
  Buffer nodes;   /* of DecayNode; a mother comes before her daughters */
  Buffer showers; /* of TrueShower */
  Buffer places;  /* for each of the truth's particles: the node that is it or made it */
  Buffer by_key;  /* for decay_inference.c */
} TrueDecay;

/* From the truth's chain; without one, as far as the particles that left hits tell it. */
void true_decay_find(TrueDecay *decay, const Truth *truth);
void true_decay_free(TrueDecay *decay);

/* Whether some head of the chain is. */
bool true_decay_is_reconstructible(const TrueDecay *decay);

/* The last particle that both are or descend from, or NOT_IN_CHAIN. */
uint32_t common_ancestor(const TrueDecay *decay, uint32_t one, uint32_t other);

static inline UNUSED uint32_t decay_size(const TrueDecay *decay) {
  return (uint32_t)(decay->nodes.size / sizeof(DecayNode));
}

static inline UNUSED DecayNode *decay_node(const TrueDecay *decay, uint32_t place) {
  return (DecayNode *)decay->nodes.data + place;
}

static inline UNUSED uint32_t *decay_place_of(const TrueDecay *decay, uint32_t listed) {
  return (uint32_t *)decay->places.data + listed;
}

static inline UNUSED size_t decay_shower_count(const TrueDecay *decay) {
  return decay->showers.size / sizeof(TrueShower);
}

static inline UNUSED const TrueShower *decay_shower(const TrueDecay *decay, size_t shower) {
  return (const TrueShower *)decay->showers.data + shower;
}

/* Fills the nodes' particles, the showers and the places, for a truth without a chain. */
void infer_decay(TrueDecay *decay);
