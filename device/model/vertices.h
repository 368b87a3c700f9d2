/* Decay vertices. Units are mm and MeV. */
#pragma once

#include "device/model/fitted_tracks.h"

/* In a pair, `first` and `second` are rows of the tracks, the first with the higher momentum. In a
 * triplet, `first` is a row of the pairs and `second` of the tracks. Both take every track as a
 * pion; for others, m^2 = m1^2 + m2^2 + 2 (E1 E2 - p1 p2) + 2 p1 p2 `versine`, where the versine is
 * 1 - cos of the opening angle. In a step of `combine` they are rows of its two inputs, and `mass`
 * has the decay's own hypotheses. `tx`, `ty`, `eta` and `phi` are of the momentum, and `var_tx`,
 * `var_ty` the uncertainty of that direction. `ndf` is negative if the daughters fix no vertex.
 *
 * `pv` is the primary vertex that the momentum points back at most closely, and the columns after
 * it describe the flight from there. Without one, or without a vertex, it is NO_PV and they are
 * WITHOUT_PV. */
#define VERTICES(COLUMN, ARRAY) \
  COLUMN(int32_t, first)        \
  COLUMN(int32_t, second)       \
  COLUMN(float, x)              \
  COLUMN(float, y)              \
  COLUMN(float, z)              \
  COLUMN(float, var_x)          \
  COLUMN(float, var_y)          \
  COLUMN(float, var_z)          \
  COLUMN(float, cov_xy)         \
  COLUMN(float, cov_xz)         \
  COLUMN(float, cov_yz)         \
  COLUMN(float, chi2)           \
  COLUMN(float, ndf)            \
  COLUMN(float, doca)           \
  COLUMN(float, versine)        \
  COLUMN(float, charge)         \
  COLUMN(float, p)              \
  COLUMN(float, pt)             \
  COLUMN(float, sum_pt)         \
  COLUMN(float, tx)             \
  COLUMN(float, ty)             \
  COLUMN(float, var_tx)         \
  COLUMN(float, var_ty)         \
  COLUMN(float, eta)            \
  COLUMN(float, phi)            \
  COLUMN(float, mass)           \
  COLUMN(int32_t, pv)           \
  COLUMN(float, pv_z)           \
  COLUMN(float, ip)             \
  COLUMN(float, ip_chi2)        \
  COLUMN(float, fd)             \
  COLUMN(float, fd_chi2)        \
  COLUMN(float, flight_rho)     \
  COLUMN(float, flight_eta)     \
  COLUMN(float, dira)           \
  COLUMN(float, corrected_mass)
TABLE(Vertices, VERTICES, 1)
