/* What the commands share that run a shipped plug-in on a table of numbers. */
#pragma once

#include "host/io/csv.h"
#include "main/cli/options.h"
#include "stream/apply.h"

typedef struct {
  const char *output_path, *backend_name;
  uint64_t device;
  bool raw;
  Outputs *outputs; /* the command line's */
  Backend *backend;
  OutputFile *output;
  Buffer pending; /* output that is not yet written */
  double seconds, cpu_seconds;
} Tool;

#define TOOL_OPTIONS(tool, line)                                                                  \
  {"--output", "FILE", "the CSV file to write", .text = &(tool)->output_path, .required = true},  \
      FORCE_OPTION(line),                                                                         \
      {"--backend", "NAME", "where to run (auto)", .text = &(tool)->backend_name},                \
      {"--device", "N", "which GPU (0)", .count = &(tool)->device, .max = INT16_MAX}, {           \
    "--raw", NULL, "all files are rows of 64-bit floats, with every column", .flag = &(tool)->raw \
  }

/* Fails early if the output could not be written. The caller frees `numbers->cells`, whatever the
 * result. */
bool tool_read(const Tool *tool, const char *path, const CsvColumn *columns, Numbers *numbers,
               Error *error);

/* Loads the shipped plug-in `name`, unless --plugin gave that algorithm, and opens the back end. */
bool tool_open(Tool *tool, const char *name, Error *error);

/* The time between these two counts as the work's, as against reading and writing. */
void tool_start_clock(Tool *tool);
void tool_stop_clock(Tool *tool);

bool tool_begin_output(Tool *tool, const char *header, Error *error);
bool tool_write_row(Tool *tool, const double *cells, size_t count, Error *error);

/* With a summary, which it takes, finishes the output and prints the counts in it. With NULL,
 * complains of the error. */
ExitStatus tool_close(Tool *tool, json_t *summary, bool as_json, Error *error);
