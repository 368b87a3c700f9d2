/* The true signal of an event, as `inspect --truth` lists it. */
#pragma once

#include "host/checker/decay.h"

#include <jansson.h>

/* JSON has no NaN, so that is null. */
json_t *number_json(double value);

/* The signal's photons, and its particles that left hits or showers, with those. */
json_t *signal_json(const TrueDecay *decay);

/* Every particle of the chain, a mother before her daughters. */
json_t *decay_json(const TrueDecay *decay);
