/* The luminous region. */
#pragma once

/* The beam passes through (x, y, z) with slopes tx and ty. What a blob does not give is 0. */
typedef struct {
  float x, y, z;
  float tx, ty;
} Beamline;
