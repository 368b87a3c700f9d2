/* Resolved configurations as data, and how two of them differ. */
#pragma once

#include "main/options.h"

/* The YAML that a trigger wrote beside this output, as JSON whose scalars are all strings. */
json_t *configuration_beside(const char *output, Error *error);

/* Prints the resolved configuration of a sequence or of an output file. With `against`, which is
 * another such, it prints how the two differ. The overrides apply to `source`. */
ExitStatus show_configuration(const char *source, Texts overrides, const char *against, bool json);
