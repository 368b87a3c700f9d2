/* Reads and checks a configuration. */
#pragma once

#include "base/error.h"
#include "stream/sequence.h"

/* `source` is the name of a shipped sequence, a YAML file, or a Python file, which is run once.
 * Each override is "NODE.PROPERTY=VALUE", "LINE.prescale=VALUE" or "LINE.postscale=VALUE". */
Sequence *sequence_load(const char *source, const char *const *overrides, size_t n_overrides,
                        Error *error);

void sequence_free(Sequence *sequence);

/* $ROSSI_PYTHON, or else python3. */
const char *python_interpreter(void);
