/* Reads and checks a configuration. */
#pragma once

#include "base/error.h"
#include "stream/sequence.h"

/* `source` is the name of a shipped sequence, a YAML file, or a Python file, which is run once.
 * Each override is "NODE.PROPERTY=VALUE", or the same for a line's prescale, postscale or
 * max_share. */
Sequence *sequence_load(const char *source, const char *const *overrides, size_t n_overrides,
                        Error *error);

/* The same, with the files of the folder `constants` in place of the shipped ones, unless that is
 * NULL. */
Sequence *sequence_load_with(const char *source, const char *constants,
                             const char *const *overrides, size_t n_overrides, Error *error);

void sequence_free(Sequence *sequence);

/* $ROSSI_PYTHON, or else python3. */
const char *python_interpreter(void);
