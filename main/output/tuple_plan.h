/* What the tuple of one line holds. */
#pragma once

#include "main/output/tuple.h"

typedef struct {
  char *name;
  int field;
} TupleColumn;

typedef struct {
  size_t line;
  Shape shape;
  Buffer columns; /* of TupleColumn */
  /* The selection whose cuts are followed: the line's own, or the one that its algorithm starts
   * from. NULL if there is neither. */
  const Node *selection;
  const Node *algorithm; /* which has the last word; NULL if that is the selection */
  size_t n_cuts;         /* those of the selection, and one for the algorithm */
} Tuple;

struct TuplePlan {
  const Sequence *sequence;
  size_t count;
  Tuple tuples[];
};

static inline UNUSED size_t tuple_width(const Tuple *tuple) {
  return tuple->columns.size / sizeof(TupleColumn);
}

static inline UNUSED const TupleColumn *tuple_column(const Tuple *tuple, size_t column) {
  return (const TupleColumn *)tuple->columns.data + column;
}
