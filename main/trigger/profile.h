/* A device's profile: the settings that `bench --scan` found fastest, for --tuned. None of them
 * changes an output byte. */
#pragma once

#include "main/trigger/trigger.h"

/* Tells the user where it went. */
bool profile_save(const Trigger *trigger, const Backend *backend, Error *error);

/* Sets the trigger's streams, batch, slice and block sizes. */
bool profile_load(Trigger *trigger, Error *error);
