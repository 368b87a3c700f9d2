/* The bins that order the UT's hits. */
#pragma once

#include "device/model/ut.h"
#include "device/portable/vector.h"

/* The outermost bins of a layer take all that lies beyond them. */
HOT vint bin_of_x(vfloat x) {
  const vfloat bin = vfma(x, vsplat(1 / UT_BIN_MM), vsplat(0.5f * UT_LAYER_BINS));
  return vto_int(vclamp(bin, 0, UT_LAYER_BINS - 1));
}
