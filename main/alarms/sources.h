/* Alarms for a detector that is absent, or has a tenth of its sources silent or faulty. */
#pragma once

#include "main/alarms/alarms.h"
#include "main/alarms/roster.h"
#include "main/alarms/share.h"

typedef struct {
  Share absent, broken;
  /* For each source: its last state, and for how many busy events it has had that. */
  uint8_t state[SOURCE_PLACES], unchanged[SOURCE_PLACES];
} DetectorCheck;

/* Zero-initialise it. */
typedef struct {
  DetectorCheck detectors[WATCHED_DETECTORS];
} SourceCheck;

/* `has_new_collisions` says that both beams were there, and that the event is no repeat. Returns
 * whether every detector that the sequence needs sent something. */
bool check_sources(SourceCheck *check, const Roster *roster, const RollCall *call,
                   bool has_new_collisions, Alarms *alarms);
