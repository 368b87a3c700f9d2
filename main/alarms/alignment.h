/* Alarms for VELO halves and SciFi layers that are not where the geometry has them. */
#pragma once

#include "main/alarms/alarms.h"
#include "main/alarms/monitors.h"

enum { PERIOD_EVENTS = 200 };

/* The sums of the present period. Zero-initialise it. */
typedef struct {
  uint32_t events, fingerprints[PERIOD_EVENTS];
  double halves[2][HALF_SUMS];
  double sampled[SCIFI_QUARTERS], residuals[SCIFI_QUARTERS];
} AlignmentCheck;

/* Takes an event with the VELO closed. */
void check_alignment(AlignmentCheck *check, const TrackSums *sums, uint32_t fingerprint,
                     Alarms *alarms);
