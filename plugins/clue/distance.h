/* How far the lanes of a vector, which hold consecutive points, are from points and from boxes.
 *
 * A measure is the square of a Euclidean distance, and any other distance itself. Every step here
 * rounds in the same direction as its input moves. So the measure to a box is never above that to a
 * point in it, not even in the last bit, and a search that goes by boxes misses nothing. */
#pragma once

#include "work.h"

HOT vfloat distance_of(const Work *w, vfloat measure) {
  return w->problem.metric == CLUE_EUCLIDEAN ? vsqrt(measure) : measure;
}

/* Not fused, so that it rounds as in other programs for CLUE. It has no branch, of which the
 * compiler would make a copy of the search for each side. */
HOT vfloat add_coordinate(int metric, vfloat measure, vfloat apart) {
  const vint which = visplat(metric);
  const vfloat term = apart * vselect(vieq(which, visplat(CLUE_EUCLIDEAN)), apart, vsplat(1));
  return vselect(vieq(which, visplat(CLUE_CHEBYSHEV)), vmax(measure, term), measure + term);
}

/* With a sign. */
HOT vfloat past_box(vfloat x, float low, float high) { return x - vclamp(x, low, high); }
HOT vfloat to_near_side(vfloat x, float low, float high) { return vabs(past_box(x, low, high)); }
HOT vfloat to_far_side(vfloat x, float low, float high) { return vmax(x - low, high - x); }

/* The way round a period is shortest to the side that is else the furthest. */
HOT vfloat shorter_way(vfloat direct, vfloat other_side, float period) {
  return vmin(direct, vmax((period > 0 ? period : FLT_MAX) - other_side, vsplat(0)));
}

HOT vfloat own_coordinate(const Work *w, int p, int d) {
  return vload(w->x + d * w->stride + p, vall());
}

/* To `count` consecutive boxes. The loop over them is the inner one, so that their measures stay in
 * registers whatever the number of dimensions. */
HOT void measure_to(const Work *w, int p, Boxes boxes, bool are_points, int first, int count,
                    vfloat *measure) {
  UNROLL for (int i = 0; i < count; i++) measure[i] = vsplat(0);
  const float *low = boxes.low + first, *high = boxes.high + first;
  if (w->is_plain) {
    for (int d = 0; d < w->problem.dimensions; d++, low += boxes.stride, high += boxes.stride) {
      const vfloat x = own_coordinate(w, p, d);
      UNROLL for (int i = 0; i < count; i++) {
        measure[i] += vsquare(are_points ? x - low[i] : past_box(x, low[i], high[i]));
      }
    }
    return;
  }
  for (int d = 0; d < w->problem.dimensions; d++, low += boxes.stride, high += boxes.stride) {
    const vfloat x = own_coordinate(w, p, d);
    UNROLL for (int i = 0; i < count; i++) {
      const vfloat near = are_points ? vabs(x - low[i]) : to_near_side(x, low[i], high[i]);
      const vfloat far = are_points ? near : to_far_side(x, low[i], high[i]);
      const vfloat apart = shorter_way(near, far, w->problem.period[d]);
      measure[i] = add_coordinate(w->problem.metric, measure[i], apart);
    }
  }
}

/* To the FAN points from `first` on. Those that are not `visible` are infinitely far. */
HOT void measure_to_points(const Work *w, int p, int first, Range visible, vfloat *measure) {
  const Boxes points = {w->x, w->x, w->stride};
  measure_to(w, p, points, true, first, FAN, measure);
  if (first >= visible.first && first + FAN <= visible.end) return;
  UNROLL for (int i = 0; i < FAN; i++) {
    if (first + i < visible.first || first + i >= visible.end) measure[i] = vsplat(FLT_MAX);
  }
}

/* No point of the node is further. */
HOT vfloat measure_across(const Work *w, int p, int place) {
  vfloat measure = vsplat(0);
  for (int d = 0; d < w->problem.dimensions; d++) {
    const vfloat x = own_coordinate(w, p, d);
    const size_t at = d * w->boxes.stride + place;
    const float low = w->boxes.low[at], high = w->boxes.high[at];
    const float period = w->problem.period[d];
    const vfloat apart =
        vmin(shorter_way(to_far_side(x, low, high), to_near_side(x, low, high), period),
             vsplat(period > 0 ? period / 2 : FLT_MAX));
    measure = add_coordinate(w->problem.metric, measure, apart);
  }
  return measure;
}
