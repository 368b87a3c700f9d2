/* From events to the corrections of their geometry. */
#pragma once

#include "host/calibration/velo_halves.h"
#include "host/conditions/corrections.h"
#include "main/calibrate/pass.h"

typedef struct {
  Corrections corrections;
  VeloPlaces velo;
  Estimate quarters[SCIFI_QUARTERS];
  Buffer bad_channels; /* BadChannel */
  size_t unmasked;     /* of those, for want of room */
  uint64_t events, repeated, damage;
  unsigned passes;
  bool settled; /* the last pass changed nothing that matters */
} Calibration;

/* `geometry` is what the options give for these events. Call calibration_free() even if it fails.
 */
bool calibrate(Calibration *calibration, const Geometry *geometry, PassOptions options,
               Error *error);
void calibration_free(Calibration *calibration);
