/* Hadrons on nuclei: in the thin matter of the tracker, and in the calorimeters. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

#include <stdlib.h>

/* Collisions for each interaction length: the inelastic ones, and all. */
SIM_INLINE double inelastic_rate(const Species *hadron) {
  const double meson_rate = 0.8;
  return abs(hadron->pdg) < PDG_NEUTRON ? meson_rate : 1;
}

SIM_INLINE double nuclear_rate(const Species *hadron) {
  const double elastic_rate = 0.08;
  return inelastic_rate(hadron) + elastic_rate;
}

void break_nucleus(Flight *flight, const SpeciesTable *table, Event *event);

/* Lets a hadron scatter off a nucleus, or break it up. */
void meet_nucleus(Flight *flight, const SpeciesTable *table, Event *event);

/* Adds what leaks into the muon stations from the shower of a particle that has reached the ECal.
 */
void punch_through(const Flight *flight, const Material *material, const SpeciesTable *table,
                   Event *event);
