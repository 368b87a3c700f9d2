/* Algorithms from outside the tree, in a shared library that rossi_plugin() of CMake makes. */
#pragma once

#include "base/error.h"
#include "stream/algorithm.h"

/* Raise it with any change to the structs and calls of algorithm.h, launch.h or simt/team.h. */
#ifndef PLUGIN_INTERFACE
#define PLUGIN_INTERFACE 3
#endif

/* What a plug-in exports, as `rossi_plugin`. */
typedef struct {
  uint32_t interface; /* first in every version */
  const Algorithm *const *algorithms, *const *algorithms_end;
  const Kernel *const *kernels, *const *kernels_end;
} Plugin;

/* Adds a plug-in's algorithms to all_algorithms(), for good. Call it before any thread starts. */
bool plugin_load(const char *path, Error *error);

/* As find_algorithm(), but with a message that offers the nearest name. */
const Algorithm *require_algorithm(const char *name, Error *error);

/* The absolute path of the plug-in that holds a kernel, or NULL. */
const char *plugin_of(const Kernel *kernel);

/* The hash of the file of the plug-in that holds an algorithm, or 0 for one of the program's. */
uint64_t plugin_hash(const Algorithm *algorithm);

/* For plugin_load(): makes them part of all_algorithms() and all_kernels(). Keeps `path`. */
void register_plugin(const Plugin *plugin, const char *path, uint64_t hash);
