/* Alarms for a stage of the reconstruction that makes far too little of its input. */
#pragma once

#include "main/alarms/alarms.h"
#include "main/alarms/monitors.h"
#include "main/alarms/share.h"

enum { STAGE_VELO_TRACKS, STAGE_VERTICES, STAGE_LONG_TRACKS, STAGE_MOMENTA, STAGES };

/* Zero-initialise it. */
typedef struct {
  Share poor[STAGES];
} CollapseCheck;

/* Takes a crossing of both beams, with the VELO closed. */
void check_collapse(CollapseCheck *check, const Monitors *monitors, const TrackSums *sums,
                    Alarms *alarms);
