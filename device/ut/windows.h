/* The first step of search.h: the window that a road opens in each layer, and the hits in it.
 *
 * A hit's *offset* is how far the road would have to move in x, at the UT's middle, to meet it. It
 * is counted in steps of OFFSET_STEP_MM, so that it fits in 16 bits. */
#pragma once

#include "device/portable/lookup.h"
#include "device/ut/bins.h"
#include "device/ut/road.h"

#define OFFSET_STEP_MM 0.008f
#define MAX_HALF_WIDTH_MM 200.0f /* an offset has room for 262 */
#define MAX_SENSOR_DZ_MM 8.0f    /* from its layer */

/* The hits as the search reads them. A strip's `ends` are two numbers of 15 bits, so that one
 * subtraction compares both with a window: see y_range(). */
typedef struct {
  float *x, *dz; /* the latter is from its layer */
  int32_t *ends;
  const uint32_t *bin_starts; /* as rows of the whole batch */
} HitIndex;

enum { INDEX_COLUMNS = 3, TAKEN_HIT_ENDS = 0x7FFF7FFF };
#define Y_STEPS_PER_MM 8.0f
#define Y_BORROW_BITS 0x80008000U

/* Both halves rise with the first argument, and fall with the second. */
HOT vuint y_range(vfloat first, vfloat second) {
  const float zero = 1 << 14, most = 2 * zero - 2;
  const vfloat low = vclamp(vfma(first, vsplat(Y_STEPS_PER_MM), vsplat(zero)), 0, most);
  const vfloat high = vclamp(vfma(second, vsplat(-Y_STEPS_PER_MM), vsplat(zero)), 0, most);
  return (vuint)(vto_int(high) << 16 | vto_int(low));
}

/* The words that an index takes. Whole vectors may be read and written past its last hit. */
HOT int index_column_size(const UtHits *hits) { return ((int)hits->rows / LANES + 2) * LANES; }

/* The hits of the tracks in `taken` get ends that meet no window. */
HOT HitIndex index_hits(const UtHits *table, const UtGeometry *geometry,
                        const LongTrackUtHits *taken, int32_t *memory) {
  const UtHits own = *table, *hits = &own; /* a copy, which the stores cannot change */
  const ptrdiff_t size = index_column_size(hits);
  const HitIndex index = {(float *)memory, (float *)memory + size, memory + 2 * size,
                          hits->offsets};
  for (int layer = 0; layer < UT_LAYERS; layer++) {
    const int first = GROUP_START(*hits, layer * UT_LAYER_BINS);
    const int n = GROUP_START(*hits, (layer + 1) * UT_LAYER_BINS) - first;
    const float layer_z = geometry->layer_z[layer];
    FOR_LANES(i, n) {
      const int h = first + i;
      const vmask live = vfirst(n - i);
      const vfloat y = vload(hits->y + h, live), half_length = vload(hits->half_length + h, live);
      vstore(index.x + h, vload(hits->x + h, live), vall());
      vstore(index.dz + h, vload(hits->z + h, live) - layer_z, vall());
      vistore(index.ends + h, (vint)y_range(y - half_length, y + half_length), vall());
    }
  }
  block_sync();
  FOR_ITEMS(t, taken ? taken->rows : 0) {
    UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
      const int row = min_int(taken->ut_hits[t][layer], (int)hits->rows);
      atomic_max((uint32_t *)index.ends + row, TAKEN_HIT_ENDS);
    }
  }
  return index;
}

/* A road at one layer. A hit that is dz behind the layer, and r from the road there, has an offset
 * of r (scale + scale_slope dz) steps. */
typedef struct {
  vfloat x, slope, scale, scale_slope;
  vuint y_limits; /* y_range() of its top and bottom, with Y_BORROW_BITS */
  vint first_bin, last_bin;
} Window;

HOT Window window_at(const UtGeometry *geometry, int layer, Road road, vfloat half_height) {
  const UtState s = road.state;
  const float dz = geometry->layer_z[layer] - UT_MIDDLE_Z_MM, dx_dy = geometry->layer_dx_dy[layer];
  const vfloat kick = s.curvature * (UT_FIELD_MEV_PER_MM * dz), y = s.y + s.ty * dz;
  const vfloat reach = half_height + MAX_SENSOR_DZ_MM * vabs(s.ty);
  Window w;
  w.x = s.x + (s.tx + 0.5f * kick) * dz - dx_dy * y;
  w.slope = s.tx + kick - dx_dy * s.ty;
  w.scale = 1 / ((1 + road.lever * dz) * OFFSET_STEP_MM);
  w.scale_slope = -OFFSET_STEP_MM * road.lever * w.scale * w.scale;
  w.y_limits = y_range(y + reach, y - reach) | Y_BORROW_BITS;
  w.first_bin = w.last_bin = visplat(0);
  return w;
}

/* Finds the bins that can hold hits with offsets up to `half_width`. */
HOT void find_bins(Window *w, vfloat half_width) {
  const float margin = 1.02f; /* for `scale_slope`, and for rounding */
  const vfloat reach = (half_width + 1) * margin / w->scale + MAX_SENSOR_DZ_MM * vabs(w->slope);
  w->first_bin = bin_of_x(w->x - reach);
  w->last_bin = bin_of_x(w->x + reach);
}

HOT vint front_window_hits(const HitIndex *index, const Window *w) {
  const int32_t *starts = (const int32_t *)index->bin_starts;
  return vilookup(starts + 1, UT_LAYER_BINS, w->last_bin, vall()) -
         vilookup(starts, UT_LAYER_BINS, w->first_bin, vall());
}

/* The window of one lane, in all lanes. */
HOT Window window_of_lane(const Window *w, UNUSED int lane) {
  const Window own = {vsplat(LANE(w->x, lane)),
                      vsplat(LANE(w->slope, lane)),
                      vsplat(LANE(w->scale, lane)),
                      vsplat(LANE(w->scale_slope, lane)),
                      (vuint)visplat((int32_t)LANE(w->y_limits, lane)),
                      visplat(LANE(w->first_bin, lane)),
                      visplat(LANE(w->last_bin, lane))};
  return own;
}

HOT vfloat offset_of(const Window *w, vfloat x, vfloat dz) {
  return (x - vfma(dz, w->slope, w->x)) * vfma(dz, w->scale_slope, w->scale);
}

/* Whether a strip reaches into the window: then neither half of the subtraction borrows. */
HOT vmask meets_in_y(const Window *w, vint ends) {
  return vieq((vint)(~(w->y_limits - (vuint)ends) & Y_BORROW_BITS), visplat(0));
}

/* A listed hit is one word: its offset above its row. */
HOT vint listed_offset(vint word) { return word >> 16; }
HOT vint listed_row(vint word) { return word & 0xFFFF; }

/* A warp lists the hits in the window of one lane, and returns their number. Those past the first
 * `room` are counted, but all land just behind these. */
HOT int list_hits(const HitIndex *index, int layer, const Window *w, int lane, float half_width,
                  int32_t *list, int room) {
  const float whole = 3 << 22; /* a float this large holds a whole number in its lowest bits */
  const uint32_t *starts = index->bin_starts + (ptrdiff_t)layer * UT_LAYER_BINS;
  const int first = (int)(starts[LANE(w->first_bin, lane)] - index->bin_starts[0]);
  const int end = (int)(starts[LANE(w->last_bin, lane) + 1] - index->bin_starts[0]);
  const Window own = window_of_lane(w, lane);
  int count = 0;
  vint row = viota(first + warp_lane() * LANES);
  FOR_CANDIDATES(h, first, end) {
    const vmask live = vilt(row, visplat(end));
    const vfloat offset =
        offset_of(&own, vload_padded(index->x + h, live), vload_padded(index->dz + h, live));
    const vmask inside = vand(vand(live, meets_in_y(&own, viload_padded(index->ends + h, live))),
                              vlt(vabs(offset), vsplat(half_width)));
    Append at = warp_append(inside, &count);
    at.first = min_int(at.first, room);
    viappend_padded(list, (vint)((vuint)vbits(offset + whole) << 16) | row, at);
    row += warp_threads() * LANES;
  }
  return count;
}
