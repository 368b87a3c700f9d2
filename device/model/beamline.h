/* The luminous region. */
#pragma once

#include "device/portable/vector.h"

/* The beam passes through (x, y, z) with slopes tx and ty. What a blob does not give is 0. */
typedef struct {
  float x, y, z;
  float tx, ty;
} Beamline;

HOT vfloat beam_x_at(const Beamline *beam, vfloat z) { return (z - beam->z) * beam->tx + beam->x; }
HOT vfloat beam_y_at(const Beamline *beam, vfloat z) { return (z - beam->z) * beam->ty + beam->y; }
