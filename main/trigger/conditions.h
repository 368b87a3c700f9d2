/* The conditions of each run, from the folder that --conditions names. Without one they are the
 * trigger's own. */
#pragma once

#include "main/trigger/trigger.h"

bool runs_open(Trigger *trigger, Error *error);
void runs_close(Trigger *trigger);

/* NULL unless they are loaded. This and the next are for the thread of the event loop. */
const Conditions *runs_find(const Trigger *trigger, uint32_t run);

/* Frees those of an earlier run, so no job may be under way. */
const Conditions *runs_load(const Trigger *trigger, uint32_t run, Error *error);

/* Fails if --polarity says otherwise than a run's conditions. */
bool runs_check_polarity(const Trigger *trigger, const Conditions *conditions, Error *error);

/* The trigger's own conditions, but for these two. They are built when a stream first asks. */
const Conditions *runs_variant(const Trigger *trigger, int polarity, bool run3_cabling,
                               Error *error);
