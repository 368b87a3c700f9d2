/* Finds the files that ship with the program: sequences, constants, GPU modules, Python. */
#pragma once

#include "base/files.h"

/* The path of a shipped file, such as resource_path("sequences/%s.yaml", name). They are in
 * $ROSSI_HOME if that is set, else in the nearest `share/rossi` beside or above the program. */
Path resource_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
