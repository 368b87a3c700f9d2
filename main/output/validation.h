/* --validate: hands each event's tracks, vertices and truth to the checker. */
#pragma once

#include "host/checker/checker.h"
#include "main/output/shown.h"

/* Give it a new checker, zero the rest, and reuse it: it keeps its memory. */
typedef struct {
  Checker *checker; /* of all the events so far */
  Truth truth;
  Buffer summaries[CHECKED_KINDS], tracks[CHECKED_KINDS], vertices;
} Validation;

/* `position` is the event's place in the batch. Unreadable truth is reported as its damage. */
void validate_event(Validation *validation, const Results *results, uint32_t event, Batch *batch,
                    uint32_t position);

void validation_free(Validation *validation);
