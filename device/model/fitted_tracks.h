/* Tracks with a momentum, as vertices and lines see them. Units are mm and MeV. */
#pragma once

#include "device/portable/table.h"

#define PION_MASS_MEV 139.57039f

/* A row for each track that was fitted. The state is the one nearest the beam line; x and y are
 * not correlated. `pv` is the row of the primary vertex with the least `ip_chi2`. In an event
 * without one it is NO_PV, and `ip`, `ip_chi2` and `pv_z` are WITHOUT_PV, so that a cut from below
 * on any of them rejects. */
enum { NO_PV = -1 };
#define WITHOUT_PV (-1e9f)
#define FITTED_TRACKS(COLUMN, ARRAY) \
  COLUMN(float, x)                   \
  COLUMN(float, y)                   \
  COLUMN(float, z)                   \
  COLUMN(float, tx)                  \
  COLUMN(float, ty)                  \
  COLUMN(float, var_x)               \
  COLUMN(float, cov_x_tx)            \
  COLUMN(float, var_tx)              \
  COLUMN(float, var_y)               \
  COLUMN(float, cov_y_ty)            \
  COLUMN(float, var_ty)              \
  COLUMN(float, var_q_over_p)        \
  COLUMN(float, charge)              \
  COLUMN(float, p)                   \
  COLUMN(float, pt)                  \
  COLUMN(float, eta)                 \
  COLUMN(float, phi)                 \
  COLUMN(float, chi2)                \
  COLUMN(float, ndf)                 \
  COLUMN(float, ghost_score)         \
  COLUMN(int32_t, pv)                \
  COLUMN(float, pv_z)                \
  COLUMN(float, ip)                  \
  COLUMN(float, ip_chi2)
TABLE(FittedTracks, FITTED_TRACKS, 1)

/* A row for each long track: the chi2 of all its hits, where `chi2` above is of the VELO's alone.
 * An outlier is left out of the fit, but counts in both, with the chi2 at which it was dropped. */
#define WHOLE_FITS(COLUMN, ARRAY) \
  COLUMN(float, whole_chi2)       \
  COLUMN(float, whole_ndf)        \
  COLUMN(float, outliers)
TABLE(WholeFits, WHOLE_FITS, 1)
