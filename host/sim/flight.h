/* One particle on its way through the detector. swarm.h has the form for many at once. */
#pragma once

#include "host/sim/event.h"
#include "host/sim/packed_field.h"

#define VELO_END_Z 800.0f
#define MAGNET_BEGIN_Z 2850.0f

typedef struct {
  uint32_t index; /* in the event */
  const Species *species;
  double x, y, z, tx, ty;
  double secant; /* length of path for each mm in z */
  double energy;
  double heading;   /* +1 towards the magnet, -1 away from it */
  double p;         /* 0 once it has stopped, decayed or been destroyed */
  double ct;        /* as in Point */
  double proper_ct; /* that is left until it decays */
} Flight;

SIM_INLINE Vector flight_direction(const Flight *flight) {
  return vector_scaled((Vector){flight->tx, flight->ty, 1}, flight->heading / flight->secant);
}

SIM_INLINE Point flight_point(const Flight *flight) {
  return (Point){{flight->x, flight->y, flight->z}, flight->ct};
}

SIM_INLINE void flight_set_momentum(Flight *flight, Vector momentum) {
  const double least_pz = 1e-9, pz = fabs(momentum.z) < least_pz ? least_pz : momentum.z;
  const double per_pz = 1 / pz;
  flight->p = vector_length(momentum);
  flight->energy = energy_of(momentum, flight->species->mass);
  flight->heading = copysign(1, pz);
  flight->tx = momentum.x * per_pz;
  flight->ty = momentum.y * per_pz;
  flight->secant = flight->p * fabs(per_pz);
}

/* At its origin. */
HOT Flight flight_of(const Event *event, uint32_t index) {
  const Particle *particle = event_particle(event, index);
  Flight flight = {.index = index,
                   .species = particle->species,
                   .x = particle->origin.position.x,
                   .y = particle->origin.position.y,
                   .z = particle->origin.position.z,
                   .ct = particle->origin.ct,
                   .proper_ct = particle->proper_ct};
  flight_set_momentum(&flight, particle->momentum);
  return flight;
}

void flight_go_straight(Flight *flight, double to_z);

void flight_decay(Flight *flight, Event *event);

/* Takes a particle that the field has turned sideways round its loop, until its secant is down to
 * this one. Returns false if that takes too long, or never happens. */
bool flight_loop_round(Flight *flight, const PackedField *field, double secant);
