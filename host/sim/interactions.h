/* What happens to a particle in matter. New particles are added to the event. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

/* Multiple scattering and loss of energy by ionisation. */
void scatter_and_slow(Flight *flight, const Slab *slab, Random *random);

/* Everything that makes new particles: knock-on electrons, bremsstrahlung, conversions, Compton
 * scattering and collisions with nuclei. */
void interact(Flight *flight, const Slab *slab, const SpeciesTable *table, Event *event);
