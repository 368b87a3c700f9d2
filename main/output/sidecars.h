/* The files beside an output that say how to read it: OUTPUT.yaml, the resolved configuration, and
 * OUTPUT.json, LHCb's tables of decision names and of luminosity layouts. */
#pragma once

#include "base/resources.h"
#include "host/io/reader.h"
#include "main/output_file.h"
#include "main/trigger.h"

Path sidecar_path(const char *output, const char *extension);

/* Those left over from an output that is gone describe nothing, so they are replaced. */
bool write_sidecars(const Sequence *sequence, const char *output, Error *error);

/* Opens an output that is not an input of `reader`, with those files if it is a regular one. */
OutputFile *open_described(const char *path, const Trigger *trigger, bool overwrite,
                           const Reader *reader, Error *error);

/* Removes them all again. Takes NULL. */
void discard_described(OutputFile *file, const char *path);
