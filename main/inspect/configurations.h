/* Resolved configurations as data, and how two of them differ. */
#pragma once

#include "main/cli/options.h"

/* A resolved configuration as JSON whose scalars are all strings; NULL on failure. */
json_t *configuration_json(const Buffer *yaml, const char *origin, Error *error);

/* What --constants and --set ask for. */
typedef struct {
  const char *constants;
  Texts overrides;
} Changes;

/* Prints the resolved configuration of a sequence or of an output file. With `against`, which is
 * another such, it prints how the two differ. The changes apply to `source`. A merged file
 * may have several configurations, and then each is shown. */
ExitStatus show_configuration(const char *source, Changes changes, const char *against, bool json);
