/* --validate: hands each event's products and truth to the checker. */
#pragma once

#include "host/checker/checker.h"
#include "main/output/shown.h"

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  Truth truth;
  Buffer summaries[CHECKED_KINDS], tracks[CHECKED_KINDS], vertices;
} Validation;

/* `position` is the event's place in the batch. Unreadable truth is reported as its damage. */
void validate_event(Validation *validation, Checker *checker, const Products *products,
                    const Results *results, uint32_t event, Batch *batch, uint32_t position);

void validation_free(Validation *validation);
