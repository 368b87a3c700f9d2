/* The argument struct of each node, with all that stays the same from batch to batch. */
#pragma once

#include "base/buffer.h"
#include "stream/events.h"
#include "stream/step.h"

typedef struct {
  uint8_t **of_node;
  size_t n_nodes;
  Buffer constants; /* device allocations, as arrays of pointers */
} Arguments;

/* Fills in properties and constants. */
bool arguments_open(Arguments *arguments, const Sequence *sequence, Backend *backend, Error *error);

/* Points the nodes at the conditions, each of which has its place in `on_device`. */
void arguments_set_conditions(const Arguments *arguments, const Sequence *sequence,
                              const ConditionSet *conditions, void *const *on_device);

void arguments_close(Arguments *arguments, Backend *backend);
