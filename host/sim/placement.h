/* Where faults put the beam and the detector's elements, from where the geometry has them. */
#pragma once

#include "device/model/scifi_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/sim/faults.h"

/* Lengths are in mm, as x, y and z. */
typedef struct Placement {
  double beam[3];
  double half_angle[2]; /* of each beam to the z axis, in radians */
  double opening;       /* of each VELO half, outwards */
  double modules[VELO_MODULES][3];
  double quarters[SCIFI_QUARTERS][3];
  bool magnet_off;
} Placement;

bool placement_of(const Faults *faults, Placement *placement, Error *error);
