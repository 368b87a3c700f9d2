/* Brings a configuration of an earlier format up to date, before the loader reads it. README.md
 * says how to write a step. */
#pragma once

#include "configuration/document.h"

/* The last N for which a `to_format_N.yaml` is shipped, or 1. */
int current_format(void);

/* Edits a document of this format, and adds a line to its `changes` for each edit. It leaves what
 * is malformed for the loader to refuse. `folder` is where its files of constants may lie. */
bool migrate(Document *document, int format, const char *folder, Error *error);
