/* How far in x each quarter of a SciFi layer is from its place. */
#pragma once

#include "base/buffer.h"
#include "device/model/scifi_geometry.h"
#include "host/calibration/equations.h"
#include "host/calibration/estimate.h"

/* Any hit within NEARBY_MM of a long track, on it or not. */
#define NEARBY_MM 2.5f
typedef struct {
  uint32_t quarter;
  float residual; /* the hit less the track */
} NearbyHit;

/* A quarter that is far out of place has few hits on tracks, and those by chance. Its own hits show
 * as a peak beside them. Moves each such quarter, and returns whether there was any. */
bool follow_distant_peaks(const Buffer *nearby_hits, Estimate shifts[SCIFI_QUARTERS]);

/* `changes` are the equations of what the quarters lack, beyond the shifts that were applied. */
void choose_shifts(const Equations *changes, const SciFiGeometry *scifi,
                   Estimate shifts[SCIFI_QUARTERS]);
