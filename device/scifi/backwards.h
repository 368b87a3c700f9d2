/* A seed on its way back into the magnet. */
#pragma once

#include "device/model/propagate.h"
#include "device/model/scifi_decays.h"
#include "device/portable/vector.h"

/* Errors of a seed, from simulated ones. Scattering adds an angle of this over the momentum. */
#define SEED_X_ERROR_MM 0.3f
#define SEED_Y_ERROR_MM 0.7f
#define SEED_TX_ERROR 1.5e-4f
#define SEED_TY_ERROR 9e-4f
#define SEED_SCATTERING_MEV 4.0f

#define BACKWARD_STEP_MM 500.0f

HOT TrackState seed_state(const SciFiSeeds *seeds, int s) {
  const TrackState state = {seeds->x[s], seeds->y[s], seeds->tx[s], seeds->ty[s]};
  return state;
}

HOT vfloat slope_variance(float measured, vfloat q_over_p) {
  return vnorm2(vsplat(measured), SEED_SCATTERING_MEV * q_over_p);
}

HOT vfloat x_variance(vfloat q_over_p, vfloat z) {
  return slope_variance(SEED_TX_ERROR, q_over_p) * vsquare(SCIFI_MIDDLE_Z_MM - z) +
         square(SEED_X_ERROR_MM);
}

HOT vfloat y_variance(vfloat q_over_p, vfloat z) {
  return slope_variance(SEED_TY_ERROR, q_over_p) * vsquare(SCIFI_MIDDLE_Z_MM - z) +
         square(SEED_Y_ERROR_MM);
}
