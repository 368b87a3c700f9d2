/* The bins that order the UT's hits. */
#pragma once

#include "device/model/ut.h"
#include "device/portable/vector.h"

/* The group of hits that holds x. The outermost bins take all that lies beyond them. */
HOT vint group_of(vint layer, vfloat x) {
  const vfloat bin = vfma(x, vsplat(1 / UT_BIN_MM), vsplat(0.5f * UT_LAYER_BINS));
  return layer * (int)UT_LAYER_BINS + vto_int(vclamp(bin, 0, UT_LAYER_BINS - 1));
}
