/* Small things to ask of files, and to do with them. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Whether two paths lead to one thing that exists, be it a file, a pipe or a device. */
bool is_same_file(const char *a, const char *b);

/* Whether writing to `output` would destroy `other`: both are one regular file. */
bool would_overwrite(const char *output, const char *other);

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);

/* Returns a descriptor, or -1. The file has no name, so nothing is left however the program ends.
 */
int open_scratch_file(const char *folder, Error *error);

/* Both fail unless all the bytes are transferred. The message is only the cause. */
bool write_all(int descriptor, const void *bytes, size_t size, Error *error);
bool read_at(int descriptor, void *bytes, size_t size, uint64_t position, Error *error);
