/* Where the beam and the two halves of the VELO are. Half 0 is side C, at x < 0. */
#pragma once

#include "base/buffer.h"
#include "host/calibration/estimate.h"

#include <stdint.h>

/* A track with all its hits in one half. It passes x sine - y cosine = `distance`. */
typedef struct {
  float sine, cosine, distance, variance;
  uint32_t half;
  uint32_t event; /* tracks of one event follow each other */
} HalfTrack;

/* What one primary vertex says of how far half 1 is downstream of half 0: that, times `weight`. */
typedef struct {
  float pull, weight;
} VertexOffset;

typedef struct {
  Estimate beam[2];      /* x and y */
  Estimate halves[2][3]; /* x, y and z */
  Estimate apart[3];     /* half 1 less half 0 */

  /* Tracks in the VELO show only where the halves and the beam are from each other. */
  Estimate beam_in_velo[2]; /* the beam's shift less the mean of the halves' */
  Estimate together[3];     /* that mean, as the UT sees it. The caller measures it */
} VeloPlaces;

VeloPlaces velo_places_unknown(void);

/* Measures `apart` and `beam_in_velo`, from events that were reconstructed with the shifts that
 * `places` has applied. `beam` is where the geometry has it without them. */
void measure_halves(VeloPlaces *places, const double beam[2], const Buffer *half_tracks,
                    const Buffer *vertex_offsets);

/* From those and `together`, decides `beam` and `halves`. */
void place_halves(VeloPlaces *places);
