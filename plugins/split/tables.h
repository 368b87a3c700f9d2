/* What cluster splitting reads and writes. Lengths are in pixels, whose centres are whole numbers.
 */
#pragma once

#include "device/portable/table.h"

/* The limits of a cluster that can be split. The box holds its pixels and its templates. */
enum { SPLIT_MAX_TRACKS = 8, SPLIT_MAX_POSITIONS = 256, SPLIT_MAX_BOX = 4096 };
enum { SPLIT_MAX_LENGTH = 32, SPLIT_MAX_STEPS = 8, SPLIT_MAX_COMBINATIONS = 2000000000 };
#define SPLIT_MIN_CHARGE 1e-6f /* of a track, and of the noise */
#define SPLIT_MAX_CHARGE 1e9f

#define PIXELS(COLUMN, ARRAY) COLUMN(int16_t, x) COLUMN(int16_t, y) COLUMN(float, charge)
TABLE(Pixels, PIXELS, 1)

#define PIXEL_CLUSTERS(COLUMN, ARRAY)                                          \
  COLUMN(uint32_t, first_pixel)                                                \
  COLUMN(uint32_t, n_pixels)                                                   \
  COLUMN(float, length_x) /* how far a track moves as it crosses the sensor */ \
  COLUMN(float, length_y)                                                      \
  COLUMN(float, eta)                                                           \
  COLUMN(float, phi)
TABLE(PixelClusters, PIXEL_CLUSTERS, 1)

#define JET_AXES(COLUMN, ARRAY) COLUMN(float, eta) COLUMN(float, phi)
TABLE(JetAxes, JET_AXES, 1)

typedef enum { SPLIT_DONE, SPLIT_ONE_TRACK, SPLIT_OUTSIDE_CONES, SPLIT_REFUSED } SplitStatus;

/* A row for each cluster. One that is not split has no tracks but its centre. */
#define SPLIT_CLUSTERS(COLUMN, ARRAY)                                              \
  ARRAY(uint32_t, best, 2)  /* the 64-bit key of search.h */                       \
  COLUMN(uint8_t, status)   /* a SplitStatus */                                    \
  COLUMN(int32_t, n_tracks) /* going by the charge, whether or not it was split */ \
  COLUMN(float, centre_x)   /* of the charge */                                    \
  COLUMN(float, centre_y)                                                          \
  COLUMN(float, chi2)                                                              \
  ARRAY(float, x, SPLIT_MAX_TRACKS)                                                \
  ARRAY(float, y, SPLIT_MAX_TRACKS)
TABLE(SplitClusters, SPLIT_CLUSTERS, 1)
