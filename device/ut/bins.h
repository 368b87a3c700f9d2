/* The bins that order the UT's hits. They widen from 3 mm at the beam to 90 mm at the edge, so that
 * all hold about as many hits. */
#pragma once

#include "device/model/ut.h"
#include "device/portable/vector.h"

#define BIN_KNEE_MM 200.0f /* where a bin is four times as wide as at the beam */
#define BINNED_X_MM 900.0f /* the outermost bins also take all that lies beyond */

HOT vint bin_of_x(vfloat x) {
  const float middle = 0.5f * UT_LAYER_BINS, scale = middle * (1 + BIN_KNEE_MM / BINNED_X_MM);
  const vfloat bin = vfma(x / (vabs(x) + BIN_KNEE_MM), vsplat(scale), vsplat(middle));
  return vto_int(vclamp(bin, 0, UT_LAYER_BINS - 1));
}
