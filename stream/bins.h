/* The bins of all counters and histograms of a sequence, in the order of its nodes and parameters.
 *
 * Kernels fill one copy on the device, which starts at zero for each attempt. Only an attempt that
 * succeeds is added to the copy that others read, so no event counts twice after a split. */
#pragma once

#include "stream/arguments.h"

/* 1 for a counter, and 0 for a parameter that is neither. */
size_t parameter_bins(const Parameter *parameter);
size_t sequence_bins(const Sequence *sequence);

typedef struct {
  uint32_t *on_device, *on_host; /* the latter is NULL if the host can read the former */
  size_t count;
} Bins;

/* Points the nodes' arguments at their bins. */
bool bins_open(Bins *bins, const Sequence *sequence, const Arguments *arguments, Backend *backend,
               Error *error);
void bins_close(Bins *bins, Backend *backend);

void bins_clear(const Bins *bins, Step *step);

/* After the back end's next wait, bins_add() can take them. */
void bins_download(const Bins *bins, Backend *backend);
void bins_add(const Bins *bins, uint64_t *sums);
