/* Follows particles through the field and the matter of the detector. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

typedef struct {
  const MagneticField *field;
  const Material *material;
  const SpeciesTable *table;
} World;

/* Working memory, one for each thread. Zero-initialise it, and reuse it. */
typedef struct {
  Buffer journeys, unused;       /* of Journey, and the indices of those that have ended */
  Buffer waiting[2][MAX_SHEETS]; /* the journeys bound for each sheet: backwards, forwards */
  Buffer flying, arrived, strayed;
} Transport;

/* Decays or follows every particle of the event, and all that they give rise to, and shows the
 * readout where they cross its planes. */
void transport_event(Transport *transport, const World *world, Event *event, Readout *readout);
void transport_free(Transport *transport);
