/* Small things to ask of files and folders, and to do with them. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

typedef struct {
  char text[4096];
} Path;

/* Whether two paths lead to one thing that exists, be it a file, a pipe or a device. */
bool is_same_file(const char *a, const char *b);

/* The folder that a path names a file in. */
Path folder_of(const char *path);

/* The path of a file in a folder. */
Path path_in(const char *folder, const char *name);

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);

/* Returns a descriptor, or -1. The file has no name, so it ends with the program. */
int open_scratch_file(const char *folder, Error *error);

/* Both fail unless all the bytes are transferred. The message is only the cause. */
bool write_all(int descriptor, const void *bytes, size_t size, Error *error);
bool read_at(int descriptor, void *bytes, size_t size, uint64_t position, Error *error);

/* Makes a folder, and those above it, unless they exist. */
bool make_folders(const char *path, Error *error);

/* A folder of the user's: $own if that is set, else `name` in $xdg, else in ~/`usual`. */
Path user_folder(const char *own, const char *xdg, const char *usual, const char *name);

/* Checks that a path is a folder which this process can read (R_OK) or write in (W_OK). */
bool check_folder(const char *path, int use, Error *error);
