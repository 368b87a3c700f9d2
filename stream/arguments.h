/* The argument struct of each node, with all that stays the same from batch to batch. */
#pragma once

#include "base/buffer.h"
#include "stream/events.h"
#include "stream/step.h"

typedef struct {
  uint8_t **of_node;
  size_t n_nodes;
  Buffer constants, conditions; /* device allocations, as arrays of pointers */
} Arguments;

/* Fills in properties and constants. */
bool arguments_open(Arguments *arguments, const Sequence *sequence, Backend *backend, Error *error);

/* Copies the conditions to the device in place of the last ones, and points the nodes at them. */
bool arguments_set_conditions(Arguments *arguments, const Sequence *sequence, Backend *backend,
                              const ConditionSet *conditions, Error *error);

void arguments_close(Arguments *arguments, Backend *backend);
