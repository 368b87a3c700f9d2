/* A particle on its way through the detector, and its motion in the magnetic field. */
#pragma once

#include "device/model/field.h"
#include "host/sim/event.h"

#define VELO_END_Z 800.0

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
  bool precise;     /* it could be reconstructed as a track; others take longer steps */
} Flight;

SIM_INLINE void flight_set_slopes(Flight *flight, double tx, double ty) {
  flight->tx = tx;
  flight->ty = ty;
  flight->secant = sqrt(1 + tx * tx + ty * ty);
}

SIM_INLINE Vector flight_direction(const Flight *flight) {
  return vector_scaled((Vector){flight->tx, flight->ty, 1}, flight->heading / flight->secant);
}

SIM_INLINE Point flight_point(const Flight *flight) {
  return (Point){{flight->x, flight->y, flight->z}, flight->ct};
}

void flight_set_momentum(Flight *flight, Vector momentum);

void flight_go_straight(Flight *flight, double dz);

/* For the VELO, where the field is weak and the same across the beam. */
void flight_cross_velo_field(Flight *flight, double dz, const MagneticField *field);

enum { FLIGHTS_AT_ONCE = 32 };

/* Moves each of up to FLIGHTS_AT_ONCE charged particles along z by its `dz`, or by less if that is
 * too long a step for the field there. Leaves in `dz` what remains. */
void flights_step(Flight *const *flights, double *dz, size_t count, const MagneticField *field);

/* Takes a particle that the field has turned sideways round its loop, until its secant is down to
 * this one. Returns false if that takes too long, or never happens. */
bool flight_loop_round(Flight *flight, const MagneticField *field, double secant);
