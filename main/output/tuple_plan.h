/* What the tuple of one line holds. */
#pragma once

#include "main/cli/options.h"
#include "main/output/objects.h"

typedef struct {
  char *name;
  int field;
} TupleColumn;

/* The candidate, or a daughter at any depth, if it can be matched to the truth. */
typedef enum { PART_TRACK, PART_CLUSTER, PART_COMBINATION } PartKind;
typedef struct {
  char *prefix; /* of its columns */
  PartKind kind;
  int table, row;   /* `row` is a field of the tuple's shape */
  size_t end;       /* the parts after it, up to this one, are its descendants */
  ObjectPlan *hits; /* of a track, */
  Shape hit_shape;  /* with the fields that lead from its row to them */
} TuplePart;

typedef struct {
  size_t line;
  Shape shape;
  Buffer columns; /* of TupleColumn */
  Buffer parts;   /* of TuplePart; the first is the candidate. Empty if that has no truth */
  /* The selection whose cuts are followed: the line's own, or the one that its algorithm starts
   * from. NULL if there is neither. */
  const Node *selection;
  const Node *algorithm;          /* which has the last word; NULL if that is the selection */
  size_t n_cuts;                  /* those of the selection, and one for the algorithm */
  struct SignalFlow *signal_flow; /* see tuple.h; NULL if the candidates have no truth */
} Tuple;

/* For all the lines that the options name. It is read-only, and shared by the streams. */
typedef struct {
  const Sequence *sequence;
  size_t count;
  Tuple tuples[];
} TuplePlan;

/* Marks the tables that it reads as wanted. */
TuplePlan *tuple_plan_create(const Sequence *sequence, Texts lines, bool *wanted, Error *error);
void tuple_plan_destroy(TuplePlan *plan);

static inline UNUSED size_t tuple_width(const Tuple *tuple) {
  return tuple->columns.size / sizeof(TupleColumn);
}

static inline UNUSED const TupleColumn *tuple_column(const Tuple *tuple, size_t column) {
  return (const TupleColumn *)tuple->columns.data + column;
}

static inline UNUSED size_t tuple_part_count(const Tuple *tuple) {
  return tuple->parts.size / sizeof(TuplePart);
}

static inline UNUSED TuplePart *tuple_part(const Tuple *tuple, size_t part) {
  return (TuplePart *)tuple->parts.data + part;
}
