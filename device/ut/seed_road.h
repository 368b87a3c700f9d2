/* The road of a SciFi seed in the UT. */
#pragma once

#include "device/ut/road.h"

#define TRIAL_STEP_MM 10.0f    /* for derivatives in x */
#define ENERGY_LOSS_MEV 4.0f   /* from the UT to the middle of the magnet */
#define MAX_LEVER_PER_MM 1e-3f /* three times that of a fan from the middle of the magnet */

/* The errors of a seed, for spread2(): from the fibres' resolution, and from scattering. */
#define SEED_BEND_FLOOR_PER_MM 1.8e-7f
#define SEED_BEND_SCATTER_MEV_PER_MM 2e-3f
#define SEED_TY_FLOOR 1.2e-3f
#define SEED_TY_SCATTER_MEV 3.0f

HOT Segment gather_seed(const SciFiSeeds *seeds, vint row, vmask live) {
  const int n = (int)seeds->rows;
  const Segment s = {vlookup(seeds->x, n, row, live), vlookup(seeds->tx, n, row, live),
                     vlookup(seeds->bend, n, row, live), vlookup(seeds->y, n, row, live),
                     vlookup(seeds->ty, n, row, live)};
  return s;
}

HOT vfloat seed_bend_variance(vfloat curvature) {
  return spread2(curvature, SEED_BEND_FLOOR_PER_MM, SEED_BEND_SCATTER_MEV_PER_MM);
}
HOT vfloat seed_ty_variance(vfloat curvature) {
  return spread2(curvature, SEED_TY_FLOOR, SEED_TY_SCATTER_MEV);
}

HOT vfloat q_over_p_in_ut(vfloat curvature, float polarity) {
  const vfloat q_over_p = curvature * -polarity;
  return q_over_p / (1 + vabs(q_over_p) * ENERGY_LOSS_MEV);
}

/* A coordinate that is expected near 0, moved by a measurement whose derivative in it is `slope`.
 */
typedef struct {
  vfloat shift, variance, chi2;
} Update;

HOT Update update_by(vfloat variance, vfloat residual, vfloat slope, vfloat own_variance) {
  const vfloat weight = 1 / (own_variance + slope * slope * variance);
  const Update update = {variance * slope * weight * residual, variance * own_variance * weight,
                         residual * residual * weight};
  return update;
}

/* Where a seed would cross the UT if it were a straight line from the origin up to its kink. */
HOT vfloat pointing_x(Segment seed) {
  return vfma(seed.tx, vsplat(KINK_Z_MM - SCIFI_MIDDLE_Z_MM), seed.x) *
         (UT_MIDDLE_Z_MM / KINK_Z_MM);
}
HOT vfloat pointing_y(Segment seed) { return seed.y * (UT_MIDDLE_Z_MM / SCIFI_MIDDLE_Z_MM); }

/* Starts from a track that comes from the origin, which others miss by about `miss_mm` and by
 * `miss_mev_mm` over their momentum. `chi2` is of the seed's bend and ty. */
HOT Road seed_road(const UtPathModel *path, float miss_mm, float miss_mev_mm, Segment seed,
                   vfloat *chi2) {
  const float y_arm = SCIFI_MIDDLE_Z_MM - UT_MIDDLE_Z_MM;
  const vfloat x = pointing_x(seed), y = pointing_y(seed);
  const TraceTerms at = trace_terms(seed, x, y), beside = trace_terms(seed, x + TRIAL_STEP_MM, y);
  vfloat bend, turn;
  const vfloat bend_growth = trace_growth(path, BACK_BEND, &at, &beside, &bend);
  const vfloat tx_growth =
      beside.chord - at.chord + trace_growth(path, BACK_TX, &at, &beside, &turn);
  const vfloat curvature = trace_quantity(path, BACK_CURVATURE, &at);
  const vfloat seed_ty = at.rise + trace_quantity(path, BACK_SEED_TY, &at);
  const vfloat miss2 = spread2(curvature, miss_mm, miss_mev_mm);
  const Update across = update_by(miss2 * square(1 - UT_MIDDLE_Z_MM / KINK_Z_MM), seed.bend - bend,
                                  bend_growth * (1 / TRIAL_STEP_MM), seed_bend_variance(curvature));
  const Update up = update_by(miss2 * square(y_arm / SCIFI_MIDDLE_Z_MM), seed.ty - seed_ty,
                              vsplat(-1 / y_arm), seed_ty_variance(curvature));
  Road road;
  road.lever = vclamp(tx_growth * (1 / TRIAL_STEP_MM), -MAX_LEVER_PER_MM, 0);
  road.state.x = x + across.shift;
  road.state.y = y + up.shift;
  road.state.tx = at.chord + turn + road.lever * across.shift;
  road.state.ty = at.rise + trace_quantity(path, BACK_TY, &at) - up.shift * (1 / y_arm);
  road.state.curvature = curvature;
  road.var_x = across.variance;
  road.var_y = up.variance;
  road.var_tx = traced_tx_variance(curvature);
  *chi2 = across.chi2 + up.chi2;
  return road;
}
