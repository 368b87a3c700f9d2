/* The one way to write files. A command's outputs are a set, with these rules:
 *
 * - no output is an input or another output, and none replaces a file unless `force` is set;
 * - a file is written under a temporary name, and takes its own only when all of the set are whole,
 *   on the disk and closed;
 * - a write that fails leaves nothing of itself behind.
 *
 * A pipe, a device or an open descriptor such as /dev/stdout is written as it is.
 * All functions are for the main thread. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

/* It belongs to its set, and lasts until outputs_close(). */
typedef struct OutputFile OutputFile;

/* Zero-initialise it. */
typedef struct {
  bool force;
  bool secret;       /* the files that are added while this is set are for their owner alone */
  Buffer inputs;     /* the device and inode of each */
  OutputFile *files; /* in the order in which they were added */
} Outputs;

/* Declares an input, if there is such a file. Inputs come before outputs. */
void outputs_protect(Outputs *outputs, const char *input);

/* Whether the rules allow a file of this name. */
bool outputs_allow(const Outputs *outputs, const char *path, Error *error);

OutputFile *outputs_add(Outputs *outputs, const char *path, Error *error);
bool outputs_add_bytes(Outputs *outputs, const char *path, const void *bytes, size_t size,
                       Error *error);

/* For a file that is worth having even if its writer dies. Unless it replaces another, it has its
 * name from the start, and keeps all that output_file_commit() has been called for. */
OutputFile *outputs_add_growing(Outputs *outputs, const char *path, Error *error);

/* For a file that would describe what the set replaces: if it exists, it goes at the finish. */
bool outputs_add_removal(Outputs *outputs, const char *path, Error *error);

/* Whether the finish would replace or remove a file that was there before. */
bool outputs_replace_any(const Outputs *outputs);

/* Syncs and closes every file, and then gives them their names. */
bool outputs_finish(Outputs *outputs, Error *error);

/* Drops all that is neither finished nor committed, and frees the set. */
void outputs_close(Outputs *outputs);

/* A set of one, for a file that the program keeps up to date: it is replaced without `force`. */
bool update_file(const char *path, const void *bytes, size_t size, Error *error);

/* Whether the path leads to a pipe, a device or an open descriptor. */
bool is_stream(const char *path);

bool output_file_write(OutputFile *file, const void *bytes, size_t size, Error *error);
uint64_t output_file_size(const OutputFile *file);

/* Fails if the file is no longer under its name, or if someone else has changed its size. */
bool output_file_check(const OutputFile *file, Error *error);

/* Returns once all that was written is on the disk, and then checks the file. */
bool output_file_sync(OutputFile *file, Error *error);

/* What a growing file now holds is kept, whatever happens to the set. */
void output_file_commit(OutputFile *file);

/* Cuts a growing file back to what was committed. */
bool output_file_roll_back(OutputFile *file, Error *error);

/* Starts a file again from nothing. What it held stays under its name until the finish. */
bool output_file_restart(OutputFile *file, Error *error);

/* The file goes at the finish. */
void output_file_drop(OutputFile *file);
