/* Kernels that try each operation of the kernel language, on any back end. */
#pragma once

#include "device/portable/launch.h"

/* Event e reads ROOM words of each input and writes RESULTS rows of ROOM words, from its place. */
enum { ROOM = 1600, RESULTS = 48, WARP_ITEMS = 7, PROBE_BINS = 16 };

typedef struct {
  Launch launch;
  const int32_t *sizes; /* for each event, at most ROOM - 64 */
  const float *x, *y;
  const int32_t *integers;
  int32_t *results;
} ProbeArgs;

/* What the `reductions` probe writes for the block, and then for each of WARP_ITEMS tails. */
enum { ANY, COUNT, SUM, MIN_INT, MIN, ARG_MIN, REDUCTIONS };

/* The items that probes keep or count. */
#define KEPT_BITS 0x30
