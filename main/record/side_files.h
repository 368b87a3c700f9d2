/* The names of the files that describe an output:
 *
 *   OUTPUT.yaml      the resolved configuration
 *   OUTPUT.json      LHCb's tables for reading the decisions, and the run record
 *   OUTPUT.journal   the counts of each batch
 *
 * A merged file with several configurations also has OUTPUT.2.yaml, OUTPUT.2.json and so on. */
#pragma once

#include "base/files.h"
#include "base/outputs.h"
#include "host/io/file_list.h"

Path side_file(const char *output, const char *extension);

/* Number 1 is the plain side file. */
Path numbered_side_file(const char *output, size_t number, const char *extension);

/* How many with this extension there are. */
size_t count_side_files(const char *output, const char *extension);

/* Whether the output or any of its side files exists. */
bool output_name_is_taken(const char *output);

/* For input without a single sound event, which is probably the wrong file: fails if `output`,
 * which may be NULL, has events to lose. */
bool refuse_to_empty(const char *output, Error *error);

/* Declares these files, and their side files, as inputs. */
void protect_event_files(Outputs *outputs, const FileList *files);

/* Has the set remove the numbered side files of an older output, from number `first` on. */
bool remove_side_files(Outputs *outputs, const char *output, size_t first, const char *extension,
                       Error *error);
