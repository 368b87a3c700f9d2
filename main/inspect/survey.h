/* Counts what raw files hold: records, runs, banks, decisions and damage. */
#pragma once

#include "host/io/reader.h"

#include <jansson.h>

/* Reads the whole input, and returns the object that docs/files.md describes, with lines that go by
 * their decision IDs. Complains of damage as it is found. */
json_t *survey(Reader *reader);

/* Names the lines of the configuration that this resolved YAML describes, if the survey met it. */
bool survey_name_lines(json_t *summary, const char *path, Error *error);
