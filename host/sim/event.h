/* The collisions and particles of one simulated crossing. A mother comes before her daughters. */
#pragma once

#include "base/buffer.h"
#include "host/sim/chain.h"
#include "host/sim/readout.h"

#define LIGHT_MM_PER_NS 299.792458

typedef struct {
  Vector position;
  double ct; /* time since the bunches crossed, in mm of light's travel */
} Point;

typedef struct Product Product;

typedef struct {
  const Species *species;  /* NULL for one that only a generator knows, and has decayed */
  const ChainLink *chain;  /* its place in a forced decay, or NULL */
  const Product *products; /* the decay that a generator gave it, or NULL */
  int32_t pdg;
  uint32_t mother;    /* or NO_PARTICLE */
  uint32_t collision; /* its index in the event */
  bool signal, decayed;
  bool heads_signal; /* the rest of the signal descends from it */
  Point origin;
  Vector momentum; /* at the origin */
  double mass;
  double proper_ct; /* how long it lives, in mm, if nothing stops it first */
} Particle;

/* A daughter that waits for its mother's decay. Its momentum is in her rest frame. */
struct Product {
  Particle particle;
  const Product *next;
};

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  Random random;
  Buffer collisions; /* of Point */
  Buffer particles;  /* of Particle */
} Event;

SIM_INLINE uint32_t event_size(const Event *event) {
  return (uint32_t)(event->particles.size / sizeof(Particle));
}

/* The pointer holds until a particle is added. */
SIM_INLINE Particle *event_particle(const Event *event, uint32_t index) {
  return (Particle *)event->particles.data + index;
}

SIM_INLINE uint32_t event_collision_count(const Event *event) {
  return (uint32_t)(event->collisions.size / sizeof(Point));
}

void event_begin(Event *event, uint64_t seed, uint64_t number);
void event_free(Event *event);

/* Where new particles come from, and what they inherit. */
typedef struct {
  Point point;
  uint32_t mother, collision;
  bool signal;
} Source;

Source event_add_collision(Event *event, Point point);

/* The source of the particles that `mother` makes in material at this point. */
Source event_secondary_source(const Event *event, uint32_t mother, Point point);

/* Adds a particle with its nominal mass, and draws its lifetime. */
Particle *event_add(Event *event, const Source *source, const Species *species, Vector momentum);

/* Adds a particle that a generator gave. If it has yet to decay and its lifetime is 0, one is
 * drawn. */
void event_add_given(Event *event, const Particle *given);

/* Replaces a particle, which has come to this point with this momentum, by its daughters. */
void event_decay(Event *event, uint32_t index, Point point, Vector momentum);

/* Decays the particle, in a straight line from its origin, if it is too short-lived to transport.
 */
void event_decay_if_prompt(Event *event, uint32_t index);
