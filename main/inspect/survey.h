/* Counts what raw files hold: records, runs, banks, decisions and damage. */
#pragma once

#include "host/io/reader.h"

#include <jansson.h>

/* Reads the whole input, and returns the object that docs/files.md describes. Complains of damage
 * as it is found. */
json_t *survey(Reader *reader);
