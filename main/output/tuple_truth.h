/* The columns of a tuple that match its candidates to the truth. Their names have `true_`. */
#pragma once

#include "host/checker/association.h"
#include "main/output/tuple_plan.h"
#include "stream/events.h"

/* Of one event at a time. Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  const Results *results;
  uint32_t event;
  Truth truth;
  Associator associator;
  bool is_reconstructible; /* the signal's decay */
  Buffer *matched;         /* for each table and row, its association once that is known */
  size_t n_tables;
  Buffer words, channels, finals;
} TupleTruth;

void tuple_truth_begin_event(TupleTruth *truth, const Results *results, uint32_t event,
                             Batch *batch, uint32_t position);
void tuple_truth_free(TupleTruth *truth);

/* Of a row of the table of a track or a cluster. */
Association final_association(TupleTruth *truth, const TuplePart *part, uint32_t row);

/* Each cell has a comma before it. `words` are those of the row in the tuple's shape. Returns
 * whether the candidate is made of the signal. */
void print_truth_names(Buffer *out, const Tuple *tuple);
bool print_truth(TupleTruth *truth, Buffer *out, const Tuple *tuple, const uint32_t *words);

/* With the digits that give its bits back, and never as an integer, so that a reader can tell a
 * column's type from any one row. */
void print_tuple_float(Buffer *out, float value);

/* Fills `words` with all the fields of one row of the event, from the host's tables. */
const uint32_t *fetch_row(Buffer *words, const Shape *shape, const Results *results, uint32_t event,
                          uint32_t row);
