/* Tracks that cross the VELO and the SciFi tracker. Units are mm and MeV. */
#pragma once

#include "device/model/scifi.h"

/* `velo_track` and `hits` are rows of the event's VeloTracks and SciFiHits; `hits` are 0 after the
 * last. The state is at SCIFI_END_Z_MM. `ghost_score` runs from 0 (real) to 1 (ghost). */
#define SCIFI_END_Z_MM 9410.0f
#define LONG_TRACKS(COLUMN, ARRAY) \
  COLUMN(int32_t, velo_track)      \
  COLUMN(float, q_over_p)          \
  COLUMN(float, ghost_score)       \
  COLUMN(float, end_x)             \
  COLUMN(float, end_y)             \
  COLUMN(float, end_tx)            \
  COLUMN(float, end_ty)            \
  COLUMN(uint8_t, n_hits)          \
  ARRAY(uint16_t, hits, MAX_SCIFI_TRACK_HITS)
TABLE(LongTracks, LONG_TRACKS, 1)
