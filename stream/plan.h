/* What can be settled about running a sequence before any event comes. */
#pragma once

#include "stream/gather/shape.h"
#include "stream/ports.h"

typedef struct {
  Ports ports;
  bool is_logic; /* an AND, OR or NOT */
  /* The node whose turn starts it. An AND, OR or NOT starts with the earliest of its kind that
   * comes after its inputs, so that they share a launch. */
  size_t starter;
} NodePlan;

typedef struct {
  size_t *last_reader; /* for each table, a node; SIZE_MAX if it lasts until the end */
  bool *wanted;        /* for each table, whether the host reads it */
  size_t last_bank_reader[RAW_KINDS];
  NodePlan *nodes;
  size_t n_nodes;
} Plan;

/* `wanted` and `shapes` are as in StreamOptions. */
Plan plan_create(const Sequence *sequence, const bool *wanted, const Shape *shapes);
void plan_free(Plan *plan);
