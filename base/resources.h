/* Finds the files that ship with the program: sequences, constants, GPU modules, Python. */
#pragma once

#include "base/error.h"

#include <unistd.h>

typedef struct {
  char text[4096];
} Path;

/* The path of a shipped file, such as resource_path("sequences/%s.yaml", name). They are in
 * $ROSSI_HOME if that is set, else in the nearest `share/rossi` beside or above the program. */
Path resource_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Makes a folder, and those above it, unless they exist. */
bool make_folders(const char *path, Error *error);

/* A folder of the user's: $own if that is set, else `name` in $xdg, else in ~/`usual`. */
Path user_folder(const char *own, const char *xdg, const char *usual, const char *name);

/* Checks that a path is a folder which this process can read (R_OK) or write in (W_OK). */
bool check_folder(const char *path, int use, Error *error);
