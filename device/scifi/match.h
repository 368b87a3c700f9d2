/* A seed and a VELO track as one long track: how well they agree, and its momentum. */
#pragma once

#include "device/model/network.h"
#include "device/scifi/velo_lines.h"

#define FEATURE_MEMBER(type, name) vfloat name;
typedef struct {
  MATCH_FEATURES(FEATURE_MEMBER)
} Features;

/* Sets the features that come from the two tracks' courses. */
HOT void compare_courses(const PathModel *model, Line line, Segment seed, Features *features) {
  const vfloat deflection = seed.x - line.x;
  const Paths paths = path_of(model, line);
  const Segment expected = path_segment(&paths, deflection);
  const vfloat y_residual = seed.y - expected.y;
  const vfloat ty_residual =
      vfma(y_residual, vsplat(-1 / SCATTERING_ARM_MM), seed.ty - expected.ty);
  features->tx_misfit = misfit(seed.tx - expected.tx, tx_variance(deflection));
  features->y_misfit = misfit(y_residual, y_variance(deflection));
  features->ty_misfit = misfit(ty_residual, ty_variance(deflection));
  features->bend_misfit = misfit(seed.bend - expected.bend, bend_variance(deflection));
  features->log_deflection = rough_log2(vabs(deflection) + 1);
  features->log_slope2 = rough_log2(vnorm2(line.tx, line.ty));
  features->log_seed_radius2 = rough_log2(vnorm2(seed.x, seed.y));
}

/* What matter does to a track before the magnet; fitted by scripts/fit/long_tracks.py. */
typedef struct {
  /* Scattering changes the deflection more than the slope. So the residual in tx, times this length
   * in mm, is the part of the deflection that the magnet did not make. */
  float deflection_per_residual;
  float energy_loss_mev;
} MatterModel;

#define MIN_DEFLECTION_MM 0.5f /* about 8 TeV, which keeps the momentum finite */

HOT vfloat q_over_p_of(const PathModel *model, const MatterModel *matter, Line line, Segment seed,
                       float polarity) {
  const vfloat seen = seed.x - line.x;
  const vfloat residual = seed.tx - line.tx - series_at(series_of(model, PATH_TX, line), seen);
  const vfloat own = vfma(residual, vsplat(matter->deflection_per_residual), seen);
  const vfloat size = vmax(vabs(own), vsplat(MIN_DEFLECTION_MM));
  const vfloat deflection = vselect(vlt(own, vsplat(0)), -size, size);
  const vfloat q_over_p = series_at(series_of(model, PATH_Q_OVER_P, line), deflection) * -polarity;
  return q_over_p / vfma(vabs(q_over_p), vsplat(matter->energy_loss_mev), vsplat(1));
}
