/* The bins of all counters and histograms of a sequence, in the order of its nodes and parameters.
 *
 * Kernels fill one copy on the device, and others read sums of it, in which an attempt that fails
 * must not count. A GPU's copy starts at zero for each attempt. A CPU's slices are too small to pay
 * for that, so its copy holds those of many: see settle_bins() in stream.c. */
#pragma once

#include "stream/arguments.h"

/* 1 for a counter, and 0 for a parameter that is neither. */
size_t parameter_bins(const Parameter *parameter);
size_t sequence_bins(const Sequence *sequence);

typedef struct {
  uint32_t *on_device, *on_host; /* the latter is NULL if the host can read the former */
  size_t count;
  uint32_t n_held; /* events that have filled them, and are not in the sums yet */
} Bins;

/* Points the nodes' arguments at their bins. */
bool bins_open(Bins *bins, const Sequence *sequence, const Arguments *arguments, Backend *backend,
               Error *error);
void bins_close(Bins *bins, Backend *backend);

/* Unless they hold events. */
void bins_clear(const Bins *bins, Step *step);

/* After the back end's next wait, bins_flush() can take them. */
void bins_download(const Bins *bins, Backend *backend);

/* Moves the events that they hold to the sums. */
void bins_flush(Bins *bins, uint64_t *sums);

/* On a CPU. */
void bins_subtract(const Bins *bins, uint64_t *sums);
