/* Takes a charged particle through the magnetic field, by fourth-order Runge-Kutta steps in z.
 * There is no matter, and the particle must not turn back. Units are mm and MeV. */
#pragma once

#include "device/model/field.h"

typedef struct {
  float x, y, tx, ty;
} TrackState;

/* The change of a state with z. */
HOT TrackState state_rate(const MagneticField *field, TrackState at, float z, float q_over_p) {
  const FieldVector b = field_at(field, at.x, at.y, z);
  const float tx = at.tx, ty = at.ty;
  const float bending = MEV_PER_TESLA_MM * q_over_p * sqrtf(1 + tx * tx + ty * ty);
  const TrackState rate = {tx, ty, bending * (ty * (tx * b.x + b.z) - (1 + tx * tx) * b.y),
                           bending * ((1 + ty * ty) * b.x - tx * (ty * b.y + b.z))};
  return rate;
}

HOT TrackState state_moved(TrackState from, TrackState rate, float dz) {
  const TrackState to = {from.x + rate.x * dz, from.y + rate.y * dz, from.tx + rate.tx * dz,
                         from.ty + rate.ty * dz};
  return to;
}

/* In either direction. Steps shorter than FIELD_STEP_Z gain nothing. */
DEVICE TrackState propagate(const MagneticField *field, TrackState state, float q_over_p,
                            float from_z, float to_z, int steps) {
  const float dz = (to_z - from_z) / (float)steps;
  for (int step = 0; step < steps; step++) {
    const float z = from_z + (float)step * dz;
    const TrackState k1 = state_rate(field, state, z, q_over_p);
    const TrackState k2 = state_rate(field, state_moved(state, k1, dz / 2), z + dz / 2, q_over_p);
    const TrackState k3 = state_rate(field, state_moved(state, k2, dz / 2), z + dz / 2, q_over_p);
    const TrackState k4 = state_rate(field, state_moved(state, k3, dz), z + dz, q_over_p);
    state = state_moved(state_moved(state, k1, dz / 6), k2, dz / 3);
    state = state_moved(state_moved(state, k3, dz / 3), k4, dz / 6);
  }
  return state;
}
