/* One least-squares fit, to all long tracks, of the SciFi's quarters and of the whole VELO's place.
 * The UT is what stays fixed. */
#pragma once

#include "base/buffer.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "host/calibration/equations.h"
#include "host/calibration/estimate.h"

enum { TRACK_PLANES = UT_LAYERS + SCIFI_LAYERS, NO_QUARTER = -1 };

/* A hit, against its VELO track taken through the field. Lengths are across the strip or fibre. */
typedef struct {
  int16_t plane;   /* the UT's layers, then the SciFi's */
  int16_t quarter; /* of the SciFi, or NO_QUARTER */
  float z, dx_dy;
  float residual; /* the hit less the track */
  float slope;    /* of the track there */
  float per_bend; /* how far the track moves for a unit of `bend` */
} TrackHit;

#define UNIT_MOMENTUM_MEV 10000.0f

typedef struct {
  float bend;   /* UNIT_MOMENTUM_MEV / p, positive towards +x */
  float tx, ty; /* in the VELO */
  int32_t n_hits;
  TrackHit hits[TRACK_PLANES];
} FollowedTrack;

/* The unknowns are changes to the geometry that the tracks were found with. */
typedef struct {
  Equations equations;
  size_t tracks_in_ut;
} TrackFit;

TrackFit fit_tracks(const Buffer *followed_tracks);

/* How far the whole VELO is from where the tracks had it, in x, y and z. */
void fitted_velo_shift(const TrackFit *fit, Estimate shift[3]);

/* The equations of the quarters' shifts in x alone, if the VELO is moved by this much. */
Equations quarter_equations(const TrackFit *fit, const double velo_shift[3]);
