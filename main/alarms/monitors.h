/* The monitors of device/monitors/, which a trigger adds to its sequence. They decide nothing,
 * so they are no part of a configuration, and any sequence has them: a user's, or a stored one. */
#pragma once

#include "device/model/monitors.h"
#include "stream/events.h"

typedef struct {
  int velo, scifi, ecal; /* their tables; NO_TABLE if the sequence makes nothing to watch */
  bool has_vertices;
  bool needs_field; /* the sequence fits tracks with their momenta */
} Monitors;

/* Adds them to a loaded sequence. */
Monitors monitors_add(Sequence *sequence);

/* Marks their tables among those that the host reads. */
void monitors_want(const Monitors *monitors, bool *wanted);

/* One event's rows of VeloSums and SciFiSums; zeros if it has none. */
typedef struct {
  int32_t velo_hits, velo_tracks, vertex_tracks;
  int32_t halves[2][HALF_SUMS];
  int32_t scifi_hits, extended_tracks, long_tracks, bent_tracks;
  uint8_t sampled[SCIFI_QUARTERS];
  int16_t residuals[SCIFI_QUARTERS];
} TrackSums;

void monitors_read(const Monitors *monitors, const Results *results, uint32_t event,
                   TrackSums *sums);
