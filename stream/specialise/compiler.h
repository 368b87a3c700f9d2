/* Runs a back end's compiler on the shipped kernel sources, through a cache. */
#pragma once

#include "base/buffer.h"
#include "base/resources.h"
#include "stream/backend/backend.h"

typedef struct {
  Path program, cache;
  char flags[1024];   /* with spaces between them */
  const char *build;  /* what a CPU kernel's symbol ends with; NULL for a GPU */
  uint64_t signature; /* of the compiler, the device and all sources */
} Compiler;

/* One file, compiled with some definitions of its own. */
typedef struct {
  const char *source;
  Buffer definitions; /* with spaces between them */
  char *product;      /* set by compile_all() */
} Unit;

/* Fails if the compiler or the sources are missing. */
bool compiler_find(Compiler *compiler, const Backend *backend, Error *error);

/* Gives each unit its product. Of processes that ask for the same at once, one compiles, on all of
 * the machine's cores, and the others wait for it. */
bool compile_all(Compiler *compiler, Unit *units, size_t count, Error *error);
