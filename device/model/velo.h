/* Hits and tracks of the VELO. Lengths are in mm. */
#pragma once

#include "device/portable/table.h"

enum { VELO_LAYERS = 52 }; /* its modules, in order of z */
enum { MAX_VELO_TRACK_HITS = 26 };

/* Grouped by module. */
#define VELO_HITS(COLUMN, ARRAY) \
  COLUMN(float, x)               \
  COLUMN(float, y)               \
  COLUMN(float, z)               \
  COLUMN(int32_t, lhcbid)
TABLE(VeloHits, VELO_HITS, VELO_LAYERS)

/* `hits` are rows of the event's VeloHits, and 0 after the last. */
#define VELO_TRACKS(COLUMN, ARRAY) \
  COLUMN(uint8_t, n_hits)          \
  ARRAY(uint16_t, hits, MAX_VELO_TRACK_HITS)
TABLE(VeloTracks, VELO_TRACKS, 1)

/* A row for each VELO track: its state nearest the beam line, with the same covariance in x and in
 * y, and its state at VELO_END_Z_MM. That beam line is the event's own: the stated one, moved by
 * `beam_dx` and `beam_dy`, which are the same in all rows. */
#define VELO_END_Z_MM 770.0f
#define VELO_STATES(COLUMN, ARRAY)                                               \
  COLUMN(float, x)                                                               \
  COLUMN(float, y)                                                               \
  COLUMN(float, z)                                                               \
  COLUMN(float, tx)                                                              \
  COLUMN(float, ty)                                                              \
  COLUMN(float, var_position)                                                    \
  COLUMN(float, cov_position_slope)                                              \
  COLUMN(float, var_slope)                                                       \
  COLUMN(float, error_scale) /* on the covariance, from the track's own kinks */ \
  COLUMN(float, end_x)                                                           \
  COLUMN(float, end_y)                                                           \
  COLUMN(float, end_tx)                                                          \
  COLUMN(float, end_ty)                                                          \
  COLUMN(uint8_t, backward) /* flies away from the magnet */                     \
  COLUMN(float, beam_dx)                                                         \
  COLUMN(float, beam_dy)
TABLE(VeloStates, VELO_STATES, 1)
