/* One reconstruction of the input, with the corrections found so far. */
#pragma once

#include "host/calibration/channels.h"
#include "main/calibrate/observe.h"
#include "main/trigger/trigger.h"

typedef struct {
  Buffer lists[NOTED_LISTS]; /* from NOTED_HALF_TRACKS on; the others go to the occupancy */
  uint32_t events;           /* that were used */
  uint64_t events_in, repeated, damage;
} Pass;

typedef struct {
  TriggerOptions trigger;
  Texts inputs;
  uint64_t max_events;
  Occupancy *occupancy; /* may be NULL. The pass that has it also names damage */
} PassOptions;

/* Call pass_free() even if it fails. */
bool pass_run(Pass *pass, const PassOptions *options, Error *error);
void pass_free(Pass *pass);
