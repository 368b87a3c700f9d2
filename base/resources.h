/* Finds the files that ship with the program: sequences, constants, GPU modules, Python. */
#pragma once

#include "base/files.h"

/* The path of a shipped file, such as resource_path("sequences/%s.yaml", name). They are in
 * $ROSSI_HOME if that is set, else in the nearest `share/rossi` beside or above the program. */
Path resource_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The file of constants with this name: that in `folder` if there is one, else the shipped one.
 * `folder` is that of --constants, and may be NULL. */
Path constants_path(const char *folder, const char *name);

/* Checks that the folder can be read, and has a file that is named as a shipped one is. */
bool check_constants_folder(const char *folder, Error *error);
