/* Hadrons on nuclei: in the thin matter of the tracker, and in the calorimeters. */
#pragma once

#include "host/sim/flight.h"
#include "host/sim/material.h"

/* Inelastic collisions for each interaction length. */
double inelastic_rate(const Species *hadron);

void break_nucleus(Flight *flight, const SpeciesTable *table, Event *event);

/* Lets a hadron scatter off a nucleus, or break it up, in this much matter. */
void meet_nuclei(Flight *flight, double interaction_lengths, const SpeciesTable *table,
                 Event *event);

/* Adds what leaks into the muon stations from the shower of a particle that has reached the ECal.
 */
void punch_through(const Flight *flight, const Material *material, const SpeciesTable *table,
                   Event *event);
