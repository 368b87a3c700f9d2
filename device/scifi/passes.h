/* What each pass of the seeding looks for. The figures are tuned on simulated events, for
 * efficiency against time.
 *
 * A road's `intercept` is where its chord through the SciFi tracker meets z = 0. For a track from
 * near the beam it is about -INTERCEPT_MEV_MM q/p, with the field down. */
#pragma once

#include "device/portable/compiler.h"

#define INTERCEPT_MEV_MM 6.4e6f

enum { PASSES = 4 };

typedef struct {
  int first_layer, last_layer; /* of the pairs in x */
  float core_intercept;        /* mm: the limit near x = 0, where hits are dense and tracks fast */
  float max_intercept;         /* mm: the limit far from it */
  float bend, bend_spread;     /* the range searched, in units of the bend near y = 0 */
  float y_spread;              /* mm: how far a fast track may miss y = 0 at z = 0 */
  int min_x_hits, min_stereo_hits; /* that are still free */
  float max_x_cost;                /* in units of MISS_COST */
  int min_hits;                    /* in the fit */
} Pass;

DEVICE Pass pass_of(int index, float min_p_mev) {
  const Pass fast_and_whole = {0, 11, 1000, 1800, 0.95f, 0.07f, 60, 5, 5, 1.9f, 10};
  const Pass slow = {3, 8, 2700, 4400, 0.85f, 0.45f, 120, 5, 4, 1.9f, 9};
  const Pass slow_or_gapped = {0, 11, 1500, 4400, 0.7f, 0.46f, 150, 4, 4, 2.2f, 9};
  const Pass fast_and_gapped = {3, 8, 1000, 2400, 0.9f, 0.39f, 48, 4, 4, 2.9f, 9};
  Pass pass = index == 0   ? fast_and_whole
              : index == 1 ? slow
              : index == 2 ? slow_or_gapped
                           : fast_and_gapped;
  pass.max_intercept = min_float(pass.max_intercept, INTERCEPT_MEV_MM / min_p_mev);
  pass.core_intercept = min_float(pass.core_intercept, pass.max_intercept);
  return pass;
}
