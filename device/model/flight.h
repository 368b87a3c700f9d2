/* A long track or a seed on its way from the SciFi tracker to the calorimeter and the muon
 * stations. */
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

HOT vfloat momentum_of(vfloat q_over_p) {
  const float least_q_over_p = 1e-7f;
  return 1 / vmax(vabs(q_over_p), vsplat(least_q_over_p));
}

/* From the state at SCIFI_END_Z_MM. */
HOT Flight leave_field(Flight flight) {
  const vfloat fringe = FRINGE_KICK_SHARE * flight.kick;
  flight.x -= fringe * (FRINGE_KICK_Z_MM - SCIFI_END_Z_MM);
  flight.tx += fringe;
  return flight;
}

/* Lanes outside `valid` get finite values. */
HOT Flight load_flight(const LongTracks *tracks, const VeloStates *velo, int first, vmask valid) {
  const vfloat tx = vload(tracks->end_tx + first, valid);
  const vint velo_track = viload(tracks->velo_track + first, valid);
  const Flight flight = {vload(tracks->end_x + first, valid),
                         vload(tracks->end_y + first, valid),
                         tx,
                         vload(tracks->end_ty + first, valid),
                         momentum_of(vload(tracks->q_over_p + first, valid)),
                         tx - vgather(velo->end_tx, velo_track, valid),
                         velo_track};
  return leave_field(flight);
}

HOT Flight gather_flight(const LongTracks *tracks, const VeloStates *velo, vint row, vmask valid) {
  const vfloat tx = vgather(tracks->end_tx, row, valid);
  const vint velo_track = vigather(tracks->velo_track, row, valid);
  const Flight flight = {vgather(tracks->end_x, row, valid),
                         vgather(tracks->end_y, row, valid),
                         tx,
                         vgather(tracks->end_ty, row, valid),
                         momentum_of(vgather(tracks->q_over_p, row, valid)),
                         tx - vgather(velo->end_tx, velo_track, valid),
                         velo_track};
  return leave_field(flight);
}

/* A seed's momentum is taken from its kick, as if it came from the origin. The daughter of a heavy
 * particle does not, and so may seem not to bend at all. */
#define SEED_KICK_MEV 1200.0f
#define SEED_KICK_Z_MM 5300.0f
#define SEED_KICK_ERROR 0.015f

HOT vfloat seed_kick(vfloat x, vfloat tx) {
  return (tx * SCIFI_MIDDLE_Z_MM - x) * (1 / SEED_KICK_Z_MM);
}

HOT vfloat seed_momentum(vfloat kick) {
  return SEED_KICK_MEV / vsqrt(vnorm2(kick, vsplat(SEED_KICK_ERROR)));
}

HOT Flight gather_seed_flight(const SciFiSeeds *seeds, vint row, vmask valid) {
  const float dz = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM, fall = SCIFI_FIELD_FALL_PER_MM * dz;
  const vfloat x = vgather(seeds->x, row, valid), tx = vgather(seeds->tx, row, valid);
  const vfloat ty = vgather(seeds->ty, row, valid), kick = seed_kick(x, tx);
  const vfloat turn = vgather(seeds->bend, row, valid) * dz;
  const Flight flight = {x + (tx + turn * (1 + fall)) * dz,
                         vgather(seeds->y, row, valid) + ty * dz,
                         tx + turn * (2 + 3 * fall),
                         ty,
                         seed_momentum(kick),
                         kick,
                         visplat(0)};
  return leave_field(flight);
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
