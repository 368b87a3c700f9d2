/* A long track on its way from the SciFi tracker to the calorimeter and the muon stations. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/model/velo.h"
#include "device/portable/vector.h"

/* From the field map: what is left of the field beyond the tracker acts as one kick, of this share
 * of the magnet's. Going by the track's own kick needs neither its charge nor the polarity. */
#define FRINGE_KICK_SHARE 0.016f
#define FRINGE_KICK_Z_MM 10150.0f

typedef struct {
  vfloat x, y, tx, ty; /* a straight line beyond the field, given at SCIFI_END_Z_MM */
  vfloat p;
  vfloat kick; /* the magnet's change of tx */
  vint velo_track;
} Flight;

/* Lanes outside `valid` get finite values. */
HOT Flight load_flight(const LongTracks *tracks, const VeloStates *velo, int first, vmask valid) {
  const float least_q_over_p = 1e-7f;
  Flight flight;
  const vfloat end_tx = vload(tracks->end_tx + first, valid);
  flight.velo_track = viload(tracks->velo_track + first, valid);
  flight.kick = end_tx - vgather(velo->end_tx, flight.velo_track, valid);
  const vfloat fringe = FRINGE_KICK_SHARE * flight.kick;
  flight.x = vload(tracks->end_x + first, valid) - fringe * (FRINGE_KICK_Z_MM - SCIFI_END_Z_MM);
  flight.y = vload(tracks->end_y + first, valid);
  flight.tx = end_tx + fringe;
  flight.ty = vload(tracks->end_ty + first, valid);
  flight.p = 1 / vmax(vabs(vload(tracks->q_over_p + first, valid)), vsplat(least_q_over_p));
  return flight;
}

HOT vfloat flight_x(const Flight *flight, float z) {
  return vfma(flight->tx, vsplat(z - SCIFI_END_Z_MM), flight->x);
}

HOT vfloat flight_y(const Flight *flight, float z) {
  return vfma(flight->ty, vsplat(z - SCIFI_END_Z_MM), flight->y);
}

/* Of a direction with these slopes. */
HOT vfloat sine_to_beam(vfloat tx, vfloat ty) {
  const vfloat slope2 = vnorm2(tx, ty);
  return vsqrt(slope2 / (1 + slope2));
}
