/* The conditions of each run, from the folder that --conditions names. Without one, and for events
 * without a run number, they are the trigger's own. For the thread of the event loop. */
#pragma once

#include "main/trigger.h"

bool runs_open(Trigger *trigger, Error *error);
void runs_close(Trigger *trigger);

/* NULL unless they are loaded. */
const Conditions *runs_find(const Trigger *trigger, uint32_t run);

/* Frees those of an earlier run, so no job may be under way. */
const Conditions *runs_load(const Trigger *trigger, uint32_t run, Error *error);
