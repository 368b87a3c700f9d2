/* The UT strips of each long track, as a fit reads them. Lengths are in mm. */
#pragma once

#include "device/model/ut_geometry.h"
#include "device/portable/table.h"

/* A row for each long track, with three columns for each layer. A track that crosses the strip at
 * (X, Y, z) has X - dx_dy Y = x. All three are 0 where it has no hit. */
#define TRACK_STRIP(COLUMN, layer) \
  COLUMN(float, x_##layer) COLUMN(float, z_##layer) COLUMN(float, dx_dy_##layer)
#define TRACK_STRIPS(COLUMN, ARRAY) \
  TRACK_STRIP(COLUMN, 0) TRACK_STRIP(COLUMN, 1) TRACK_STRIP(COLUMN, 2) TRACK_STRIP(COLUMN, 3)
TABLE(TrackStrips, TRACK_STRIPS, 1)

typedef struct {
  float *x, *z, *dx_dy;
} StripColumns;

/* For a loop over the layers that is unrolled. */
HOT StripColumns strips_in(const TrackStrips *s, int layer) {
  const StripColumns layers[UT_LAYERS] = {{s->x_0, s->z_0, s->dx_dy_0},
                                          {s->x_1, s->z_1, s->dx_dy_1},
                                          {s->x_2, s->z_2, s->dx_dy_2},
                                          {s->x_3, s->z_3, s->dx_dy_3}};
  return layers[layer];
}
