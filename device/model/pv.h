/* Primary vertices, in mm, in rising order of z. */
#pragma once

#include "device/portable/table.h"

#define PRIMARY_VERTICES(COLUMN, ARRAY) \
  COLUMN(float, x)                      \
  COLUMN(float, y)                      \
  COLUMN(float, z)                      \
  COLUMN(float, var_x)                  \
  COLUMN(float, var_y)                  \
  COLUMN(float, var_z)                  \
  COLUMN(float, cov_xy)                 \
  COLUMN(float, cov_xz)                 \
  COLUMN(float, cov_yz)                 \
  COLUMN(int32_t, n_tracks)
TABLE(PrimaryVertices, PRIMARY_VERTICES, 1)
