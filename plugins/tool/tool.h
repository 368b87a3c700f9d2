/* What the commands share that run a shipped plug-in on a table of numbers. */
#pragma once

#include "main/cli/options.h"
#include "plugins/tool/numbers.h"
#include "stream/apply.h"

typedef struct {
  const char *output_path, *backend_name;
  uint64_t device;
  bool raw;
  CommandLine *line;
  Numbers input;
  Backend *backend;
  OutputFile *output;
  Buffer pending; /* output that is not yet written */
  double seconds, cpu_seconds;
} Tool;

#define TOOL_OPTIONS(tool)                                                                        \
  {"--output", "FILE", "the CSV file to write", .text = &(tool)->output_path, .required = true},  \
      FORCE_OPTION((tool)->line),                                                                 \
      {"--backend", "BACKEND", "where to run (auto)", .text = &(tool)->backend_name},             \
      {"--device", "N", "which GPU (0)", .count = &(tool)->device, .max = INT16_MAX}, {           \
    "--raw", NULL, "all files are rows of 64-bit floats, with every column", .flag = &(tool)->raw \
  }

/* Fails early if the output could not be written. The caller frees `numbers->cells`, whatever the
 * result. */
bool tool_read(Tool *tool, const char *path, WantedColumns wanted, Numbers *numbers, Error *error);

/* Loads the shipped plug-in `name`, unless --plugin gave that algorithm, and opens the back end.
 * The time from here to tool_begin_output() counts as the work's. */
bool tool_open(Tool *tool, const char *name, Error *error);

bool tool_begin_output(Tool *tool, const char *header, Error *error);
bool tool_write_row(Tool *tool, const double *cells, size_t count, Error *error);

/* With a summary, which it takes, finishes the output and prints the counts in it. With NULL,
 * complains of the error. Either way it frees the input. */
ExitStatus tool_close(Tool *tool, json_t *summary, Error *error);
