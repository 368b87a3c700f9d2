/* A particle on its way through the detector, and its motion in the magnetic field. */
#pragma once

#include "device/model/field.h"
#include "host/sim/event.h"

typedef struct {
  uint32_t index; /* in the event */
  const Species *species;
  double x, y, z, tx, ty;
  double heading;   /* +1 towards the magnet, -1 away from it */
  double p;         /* 0 once it has stopped, decayed or been destroyed */
  double ct;        /* as in Point */
  double proper_ct; /* that is left until it decays */
} Flight;

/* Length of path for each mm in z. */
SIM_INLINE double flight_secant(const Flight *flight) {
  return sqrt(1 + flight->tx * flight->tx + flight->ty * flight->ty);
}

SIM_INLINE double flight_energy(const Flight *flight) {
  return sqrt(flight->p * flight->p + sim_square(flight->species->mass));
}

SIM_INLINE Vector flight_direction(const Flight *flight) {
  return vector_scaled((Vector){flight->tx, flight->ty, 1}, flight->heading / flight_secant(flight));
}

SIM_INLINE Point flight_point(const Flight *flight) {
  return (Point){{flight->x, flight->y, flight->z}, flight->ct};
}

void flight_set_momentum(Flight *flight, Vector momentum);

/* Moves along z by `dz`, or by less if that would be too long a step for the field there. Pass no
 * field for a straight line. Returns the distance in z that is left. */
double flight_step(Flight *flight, const MagneticField *field, double dz);
