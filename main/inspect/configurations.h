/* Resolved configurations as data, and how two of them differ. */
#pragma once

#include "host/io/reader.h"
#include "main/cli/options.h"

/* A list of every YAML beside the reader's files, as JSON whose scalars are all strings. It
 * complains of any that it cannot read. */
json_t *configurations_beside(const Reader *reader);

/* NULL if the list has none with this identifier. */
const json_t *find_configuration(const json_t *list, uint32_t config_id);

/* A new string. Without its configuration, which may be NULL, a line goes by its decision ID. */
json_t *line_name(const json_t *configuration, uint32_t line);

/* Prints the resolved configuration of a sequence or of an output file. With `against`, which is
 * another such, it prints how the two differ. The overrides apply to `source`. A merged file
 * may have several configurations, and then each is shown. */
ExitStatus show_configuration(const char *source, Texts overrides, const char *against, bool json);
