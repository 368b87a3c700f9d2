/* A configuration that one process asks another to load, as the keys "sequence", "yaml",
 * "constants", "set" and "files" of a JSON object. docs/protocol.md defines them.
 *
 * The two may belong to different users. So the asker runs the Python and reads the files, and
 * nothing in a request makes the other side run a program or open a file that Rossi does not ship.
 */
#pragma once

#include "configuration/load.h"

#include <jansson.h>

/* The asker's side. The arguments are those of sequence_load_with(); `source` may be NULL. */
bool request_add_configuration(json_t *request, const char *source, const char *constants,
                               const char *const *overrides, size_t n_overrides, Error *error);

/* The configuration of a daemon's own command line, which a request starts from. */
typedef struct Baseline Baseline;

/* If `source` is a Python file, it is run now and never again. The texts must outlive it. */
Baseline *baseline_open(const char *source, const char *constants, const char *const *overrides,
                        size_t n_overrides, Error *error);
void baseline_close(Baseline *baseline);

/* `request` may be NULL, for the baseline as it is. Any thread may call this. */
Sequence *sequence_load_requested(const Baseline *baseline, const json_t *request, Error *error);
