/* Prescales and postscales. Both are a hash of the event's identity, so the host knows them before
 * any work is done, and a node that only scaled lines need skips the events that they all drop. */
#pragma once

#include "base/buffer.h"
#include "stream/sequence.h"

enum { UNSCALED = -1 };

/* A mask has a byte for each event of the slice. Those of nodes come first, then those of lines. */
typedef struct {
  int *mask_of_node, *mask_of_line; /* or UNSCALED */
  size_t n_node_masks;
  Buffer lines; /* the seeds and fractions of those that are scaled */
  Buffer uses;  /* which node's mask takes in which line's */
  Buffer masks;
} Scales;

/* `wanted` is as in StreamOptions. Those tables are made whatever the scales. */
Scales scales_create(const Sequence *sequence, const bool *wanted);
void scales_free(Scales *scales);

/* Fills the masks for a slice. */
void scales_apply(Scales *scales, const Odin *odin, uint32_t n_events);
