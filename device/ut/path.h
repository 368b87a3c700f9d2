/* How the field bends a track before the UT, and between the UT and the SciFi tracker. Both are
 * polynomials, fitted to the field model by `rossi train`.
 *
 * A `curvature` is q/p with the sign that it would have if the field pointed down. */
#pragma once

#include "device/model/downstream.h"
#include "device/scifi/segment.h"

#define KINK_Z_MM 5300.0f /* about where a track's lines before and after the magnet meet */

/* The polynomials take their arguments in these units. */
#define UT_SLOPE_UNIT 0.25f
#define UT_MISS_UNIT_MM 100.0f
#define FRINGE_UNIT_MM 2500.0f

enum { FRINGE_ORDERS = 4, FRINGE_TERMS = 4 };
enum { BACK_TX, BACK_BEND, BACK_CURVATURE, BACK_TY, BACK_SEED_TY, BACK_QUANTITIES };
enum { BACK_FACTORS = 6, BACK_EVENS = 5, BACK_TERMS = BACK_EVENS * (BACK_EVENS + 1) / 2 };

typedef struct {
  float fringe[FRINGE_ORDERS][FRINGE_TERMS];
  float back[BACK_QUANTITIES][BACK_FACTORS][BACK_TERMS];
} UtPathModel;

/* A track at UT_MIDDLE_Z_MM. */
typedef struct {
  vfloat x, y, tx, ty, curvature;
} UtState;

/* The fringe field along the way to a point of the UT: the coefficients of the kick in MeV, for the
 * powers of the distance from 1 up. */
typedef struct {
  vfloat order[FRINGE_ORDERS];
} Fringe;

HOT Fringe fringe_towards(const UtPathModel *model, vfloat x, vfloat y) {
  const float per_mm = 1 / (UT_MIDDLE_Z_MM * UT_SLOPE_UNIT), edge = 1.4f;
  const vfloat x2 = vsquare(vclamp(x * per_mm, -edge, edge));
  const vfloat y2 = vsquare(vclamp(y * per_mm, -edge, edge));
  Fringe fringe;
  UNROLL for (int k = 0; k < FRINGE_ORDERS; k++) {
    const float *term = model->fringe[k];
    fringe.order[k] = term[0] + term[1] * x2 + (term[2] + term[3] * y2) * y2;
  }
  return fringe;
}

/* Over the last `distance` before the UT's middle, a track's tx grows by `kick` times its
 * curvature. At the start it is `shift` times its curvature from its tangent at the end. */
typedef struct {
  vfloat kick, shift;
} Bending;

HOT Bending bending_over(Fringe fringe, vfloat distance) {
  const vfloat u = vclamp(distance * (1 / FRINGE_UNIT_MM), 0, 1);
  vfloat kick = vsplat(0), integral = vsplat(0);
  UNROLL for (int k = FRINGE_ORDERS - 1; k >= 0; k--) {
    kick = (kick + fringe.order[k]) * u;
    integral = vfma(fringe.order[k], vsplat(1.0f / (float)(k + 2)), integral) * u;
  }
  const vfloat within = u * FRINGE_UNIT_MM;
  const Bending bending = {kick, vfma(integral, within, kick * (distance - within))};
  return bending;
}

/* A seed traced back to a point of the UT, and what the seed itself should then look like. */
typedef struct {
  UtState state;
  vfloat bend, seed_ty;
} Trace;

/* What the polynomials are made of, for one seed and one point. */
typedef struct {
  vfloat chord, rise; /* the slopes in x and y of straight lines from the point */
  vfloat terms[BACK_TERMS], horizontal[BACK_FACTORS], vertical[BACK_FACTORS];
} TraceTerms;

HOT vfloat trace_quantity(const UtPathModel *model, int quantity, const TraceTerms *of) {
  const vfloat *factors = quantity >= BACK_TY ? of->vertical : of->horizontal;
  vfloat total = vsplat(0);
  UNROLL for (int f = 0; f < BACK_FACTORS; f++) {
    const float *weights = model->back[quantity][f];
    LOAD_AFTER(weights, total);
    vfloat sum = vsplat(weights[0]);
    UNROLL for (int i = 1; i < BACK_TERMS; i++) sum = vfma(vsplat(weights[i]), of->terms[i], sum);
    total = vfma(sum, factors[f], total);
  }
  return total;
}

/* How much a horizontal quantity grows from one point to another. Each weight is read once. */
HOT vfloat trace_growth(const UtPathModel *model, int quantity, const TraceTerms *from,
                        const TraceTerms *to, vfloat *at_start) {
  vfloat start = vsplat(0), end = start;
  UNROLL for (int f = 0; f < BACK_FACTORS; f++) {
    const float *weights = model->back[quantity][f];
    LOAD_AFTER(weights, end);
    vfloat first = vsplat(weights[0]), second = first;
    UNROLL for (int i = 1; i < BACK_TERMS; i++) {
      first = vfma(vsplat(weights[i]), from->terms[i], first);
      second = vfma(vsplat(weights[i]), to->terms[i], second);
    }
    start = vfma(first, from->horizontal[f], start);
    end = vfma(second, to->horizontal[f], end);
  }
  *at_start = start;
  return end - start;
}

HOT vfloat in_units(vfloat value, float unit, float limit) {
  return vclamp(value * (1 / unit), -limit, limit);
}

/* The variables are the kick, the slopes of the chords from the point, and how far these miss the
 * origin. The field's mirror symmetries leave only the products below. */
HOT TraceTerms trace_terms(Segment seed, vfloat x, vfloat y) {
  const vfloat kink_x = vfma(seed.tx, vsplat(KINK_Z_MM - SCIFI_MIDDLE_Z_MM), seed.x);
  const vfloat chord = (kink_x - x) * (1 / (KINK_Z_MM - UT_MIDDLE_Z_MM));
  const vfloat rise = (seed.y - y) * (1 / (SCIFI_MIDDLE_Z_MM - UT_MIDDLE_Z_MM));
  const vfloat k = in_units(seed.tx - chord, UT_SLOPE_UNIT, 4);
  const vfloat t = in_units(chord, UT_SLOPE_UNIT, 1.5f), v = in_units(rise, UT_SLOPE_UNIT, 1.2f);
  const vfloat dx = in_units(x - chord * UT_MIDDLE_Z_MM, UT_MISS_UNIT_MM, 4);
  const vfloat dy = in_units(y - rise * UT_MIDDLE_Z_MM, UT_MISS_UNIT_MM, 4);
  const vfloat kk = k * k, kt = k * t, kv = k * v, v4 = vsquare(v * v);
  const vfloat even[BACK_EVENS] = {vsplat(1), kk, kt, t * t, v * v};
  TraceTerms of = {chord,
                   rise,
                   {even[0]},
                   {k, k * kk * kk, k * v4, kk * dx, kt * dx, kv * dy},
                   {kk * v, kt * v, kt * v * v4, kv * dx, kk * dy, kt * dy}};
  int n = 0;
  UNROLL for (int i = 0; i < BACK_EVENS; i++) {
    UNROLL for (int j = i; j < BACK_EVENS; j++) of.terms[n++] = even[i] * even[j];
  }
  return of;
}

HOT Trace trace_to_ut(const UtPathModel *model, Segment seed, vfloat x, vfloat y) {
  const TraceTerms of = trace_terms(seed, x, y);
  const Trace trace = {{x, y, of.chord + trace_quantity(model, BACK_TX, &of),
                        of.rise + trace_quantity(model, BACK_TY, &of),
                        trace_quantity(model, BACK_CURVATURE, &of)},
                       trace_quantity(model, BACK_BEND, &of),
                       of.rise + trace_quantity(model, BACK_SEED_TY, &of)};
  return trace;
}

/* The variance of what has an error of `floor` at infinite momentum, and `mev` over the momentum
 * from scattering. */
HOT vfloat spread2(vfloat curvature, float floor, float mev) {
  return vfma(curvature * curvature, vsplat(square(mev)), vsplat(square(floor)));
}

/* Of the tx that trace_to_ut() gives, from the seed's errors and the matter on the way. */
HOT vfloat traced_tx_variance(vfloat curvature) { return spread2(curvature, 1.0e-4f, 3.0f); }
