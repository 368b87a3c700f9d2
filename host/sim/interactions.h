/* What happens to a particle in matter. New particles are added to the event. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

#include <stdlib.h>

/* Softer electrons and photons are not made; their energy counts as continuous loss. */
#define MIN_KINETIC_MEV 1.0f
#define MIN_PHOTON_MEV 2.0f

/* Photons that are proposed for each radiation length, and each factor e in their energy. */
SIM_INLINE double radiation_rate(const Species *charged) {
  return abs(charged->behaves_as) == PDG_ELECTRON ? 4.0 / 3 : 0;
}

/* How often a slab proposes, on average, each way in which a charged particle makes new ones:
 * bremsstrahlung, collisions with nuclei, and knock-on electrons. */
typedef struct {
  double radiation, nuclei, electrons;
  double log_range; /* of the energies of the photons, which end at the particle's own */
} Chances;

/* `depth_left` is the optical depth that the particle had, less the sum of the chances. Returns the
 * depth to its next interaction after the slab. */
double interact(Flight *flight, const Chances *chances, double depth_left,
                const SpeciesTable *table, Event *event);

/* The rates at which matter absorbs a neutral particle. */
typedef struct {
  double per_radiation_length, per_gram, per_interaction_length;
} Opacity;

SIM_INLINE double optical_depth(const Opacity *opacity, const Slab *slab) {
  return opacity->per_radiation_length * slab->radiation_lengths +
         opacity->per_gram * slab->grams_per_cm2 +
         opacity->per_interaction_length * slab->interaction_lengths;
}

/* Ends a neutral particle by conversion, Compton scattering or a collision with a nucleus. */
void absorb(Flight *flight, const Opacity *opacity, const Slab *slab, const SpeciesTable *table,
            Event *event);
