/* Questions about files and folders. */
#pragma once

#include <stdbool.h>

/* Whether two paths lead to one thing that exists, be it a file, a pipe or a device. */
bool is_same_file(const char *a, const char *b);

/* Whether writing to `output` would destroy `other`: both are one regular file. */
bool would_overwrite(const char *output, const char *other);
