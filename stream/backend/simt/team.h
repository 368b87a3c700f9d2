/* A team of threads that runs the `simt` build of kernels, one block after another. */
#pragma once

#include "base/error.h"
#include "stream/algorithm.h"

typedef struct {
  int threads, warp_threads;
  bool fibres; /* take turns on the caller's thread: much quicker, and repeatable */
} TeamShape;

typedef struct Team Team;

/* Replaces `shape` if ROSSI_SIMT is set, as in "threads=8,warp=4" or "fibres=256,warp=32". */
bool team_shape_from_environment(TeamShape *shape, Error *error);

Team *team_open(TeamShape shape, Error *error);

/* Returns when all blocks are done. It fails if threads wait for each other at different barriers,
 * which would hang a GPU or corrupt its results. */
bool team_run(Team *team, KernelEntry *entry, const void *args, uint32_t blocks, Error *error);

void team_close(Team *team);
