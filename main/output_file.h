/* A file that is written in whole pieces: a write that fails leaves nothing of itself behind. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct OutputFile OutputFile;

/* Refuses an existing file unless `overwrite` is set. A pipe or a device is always accepted. */
OutputFile *output_file_open(const char *path, bool overwrite, Error *error);

bool output_file_is_regular(const OutputFile *file);
bool output_file_write(OutputFile *file, const void *bytes, size_t size, Error *error);

/* Returns once all that was written is on the disk. Some file systems report a failure only here.
 */
bool output_file_sync(OutputFile *file, Error *error);

/* Replaces the file. */
bool write_whole_file(const char *path, const void *bytes, size_t size, Error *error);

/* Both take NULL. The second also removes a regular file. */
void output_file_close(OutputFile *file);
void output_file_discard(OutputFile *file);
