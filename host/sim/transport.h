/* Follows particles through the field and the matter of the detector. */
#pragma once

#include "host/sim/swarm.h"

/* Neutral particles wait with others that start nearby and go the same way. */
enum { BACKWARDS, FROM_VELO, FROM_BEYOND_VELO, NEUTRAL_QUEUES };

/* One for each thread. Zero-initialise it, set the first three, and reuse it. */
typedef struct {
  World world;
  Event *event;
  Readout *readout;
  uint32_t key; /* of the event's random numbers in kernels */
  Swarm swarm;
  Neutrals neutrals[NEUTRAL_QUEUES];
} Transport;

/* Decays or follows every particle of the event, and all that they give rise to, and shows the
 * readout where they cross its planes. */
void transport_event(Transport *transport);

/* Puts a charged particle into the swarm, which must have room, unless it is lost at once. */
void charged_launch(Transport *transport, uint32_t index);

/* One step with each particle of the swarm. Those that end leave it. */
void charged_step(Transport *transport);

/* Queues a neutral particle, and empties the queue if that fills it. */
void neutral_launch(Transport *transport, uint32_t index);

/* Takes those in the queue to their ends. */
void neutrals_follow(Transport *transport, Neutrals *queue);
