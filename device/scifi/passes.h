/* What each pass of the seeding looks for. constants/scifi_passes.txt says what each cut is. */
#pragma once

#include "device/portable/compiler.h"

#define INTERCEPT_MEV_MM 6.4e6f /* a track's intercept times its momentum, from the field model */

enum { PASSES = 4 };

/* A column of that file. */
typedef struct {
  float first_layer, core_intercept, max_intercept, bend, bend_spread;
  float x_bin_mm, x_window, outer_x_window, outer_from_mm, min_x_hits, max_x_cost;
  float y_spread, stereo_bin_mm, stereo_intercept, stereo_margin_mm, min_stereo_hits,
      max_stereo_cost;
  float min_hits, strict_from, strict_stereo_from, strict_min_hits;
} Pass;

enum { CUTS = sizeof(Pass) / sizeof(float) };
typedef struct {
  float of_pass[CUTS][PASSES];
} PassCuts;

/* Whatever the file says, every loop ends. */
HOT Pass choose_pass(const PassCuts *cuts, int number, float min_p_mev) {
  float column[CUTS];
  UNROLL for (int cut = 0; cut < CUTS; cut++) column[cut] = cuts->of_pass[cut][number];
  Pass pass;
  memcpy(&pass, column, sizeof pass);
  pass.max_intercept = clamp_float(pass.max_intercept, 1, INTERCEPT_MEV_MM / min_p_mev);
  pass.core_intercept = clamp_float(pass.core_intercept, 1, pass.max_intercept);
  pass.x_bin_mm = clamp_float(pass.x_bin_mm, 0.5f, 4);
  pass.stereo_bin_mm = clamp_float(pass.stereo_bin_mm, 0.9f, 4);
  pass.min_x_hits = clamp_float(pass.min_x_hits, 3, 6);
  pass.min_stereo_hits = clamp_float(pass.min_stereo_hits, 1, 6);
  pass.min_hits = clamp_float(pass.min_hits, 0, 12);
  pass.strict_min_hits = clamp_float(pass.strict_min_hits, 0, 12);
  return pass;
}
