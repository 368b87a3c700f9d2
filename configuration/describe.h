/* The declarations of the algorithms as JSON, for `rossi algorithms` and the Python wrappers. */
#pragma once

#include "base/error.h"
#include "stream/algorithm.h"

#include <jansson.h>

/* {"algorithms": [...], "tables": {...}, "flags": [...]}, in order of name: all algorithms, or only
 * the named one. docs/configuration.md lists the keys. NULL if there is no such algorithm. */
json_t *describe_algorithms(const char *only, Error *error);
