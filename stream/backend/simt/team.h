/* A team of threads that runs the `simt` build of kernels, one block after another. */
#pragma once

#include "base/error.h"
#include "stream/algorithm.h"

typedef struct {
  int threads, warp_threads;
  bool fibres; /* take turns on the caller's thread: much quicker, and repeatable */
  int first_block, other_teams; /* it runs that block, then skips one for each other team */
} TeamShape;

/* As a shape's threads: each kernel has those that it declares. */
enum { OWN_THREADS = INT32_MIN };

enum { MAX_TEAMS = 8 }; /* that share a launch */

/* Basic blocks of the compiled kernels, summed over threads. Only fibres count them. */
typedef struct ThreadUse {
  uint64_t at_work;          /* that threads ran for an item of their own, or outside the loops */
  uint64_t in_warps;         /* that they had time for, while their warp's slowest thread ran */
  uint64_t in_blocks;        /* likewise, while their block's slowest warp ran */
  uint64_t blocks, barriers; /* how many ran, and the block_sync() calls that they passed */
} ThreadUse;

typedef struct Team Team;

/* Replaces `shape` if ROSSI_SIMT is set, as in "threads=8,warp=4" or "fibres=own,warp=32,blocks=2".
 */
bool team_shape_from_environment(TeamShape *shape, Error *error);

Team *team_open(TeamShape shape, Error *error);

/* Returns when its blocks are done. It fails if threads wait for each other at different barriers,
 * which would hang a GPU or corrupt its results. */
bool team_run(Team *team, KernelEntry *entry, const void *args, uint32_t blocks, Error *error);

/* Moves to `sum` what has been counted since the last call. */
void team_add_use(Team *team, ThreadUse *sum);

void team_close(Team *team);
