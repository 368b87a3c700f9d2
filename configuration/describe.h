/* The declarations of the algorithms as JSON, for `rossi algorithms` and the Python wrappers. */
#pragma once

#include "base/error.h"
#include "stream/algorithm.h"

#include <jansson.h>

/* Nine digits hold any float, and show 0.1 as 0.1. */
#define DESCRIPTION_JSON_FLAGS (JSON_INDENT(2) | JSON_REAL_PRECISION(9))

/* {"algorithms": [...], "tables": {...}, "flags": [...]}, in order of name: all algorithms, or only
 * the named one. docs/configuration.md lists the keys. NULL if there is no such algorithm. */
json_t *describe_algorithms(const char *only, Error *error);
