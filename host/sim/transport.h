/* Follows particles through the field and the matter of the detector. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

typedef struct {
  const MagneticField *field;
  const Material *material;
  const SpeciesTable *table;
} World;

/* Decays or follows every particle of the event, and all that they give rise to, and shows the
 * readout where they cross its planes. Particles that no tracker sees may be dropped from the
 * event. */
void transport_event(const World *world, Event *event, Readout *readout);
