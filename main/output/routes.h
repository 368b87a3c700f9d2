/* --route: copies of the output records, in a file for each set of routing bits. */
#pragma once

#include "host/io/reader.h"
#include "main/trigger.h"

typedef struct Routes Routes;

/* Each text is BITS=FILE. No input of `reader` is overwritten, and no file is that of `output`,
 * which may be NULL. On failure no file is left. */
Routes *routes_open(Texts texts, const Trigger *trigger, const char *output, bool overwrite,
                    const Reader *reader, Error *error);

bool routes_write(Routes *routes, const Buffer *records, Error *error);
bool routes_sync(Routes *routes, Error *error);

/* Takes NULL. With `discard`, the files are removed. */
void routes_close(Routes *routes, bool discard);
