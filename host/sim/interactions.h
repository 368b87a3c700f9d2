/* What happens to a particle in matter. New particles are added to the event. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

/* Multiple scattering of a charged particle, and its loss of energy by ionisation. */
void scatter_and_slow(Flight *flight, const Slab *slab, Random *random);

/* All by which a charged particle makes new ones: knock-on electrons, bremsstrahlung, and
 * collisions with nuclei. */
void interact(Flight *flight, const Slab *slab, const SpeciesTable *table, Event *event);

/* The rates at which matter absorbs a neutral particle. */
typedef struct {
  double per_radiation_length, per_gram, per_interaction_length;
} Opacity;

Opacity opacity_for(const Flight *flight);

SIM_INLINE double optical_depth(const Opacity *opacity, const Slab *slab) {
  return opacity->per_radiation_length * slab->radiation_lengths +
         opacity->per_gram * slab->grams_per_cm2 +
         opacity->per_interaction_length * slab->interaction_lengths;
}

/* Ends a neutral particle by conversion, Compton scattering or a collision with a nucleus. */
void absorb(Flight *flight, const Opacity *opacity, const Slab *slab, const SpeciesTable *table,
            Event *event);
