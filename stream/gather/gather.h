/* Brings the candidates of the lines that accepted to the host, and nothing else of their tables.
 * It runs once the decisions are known, so events that all lines reject cost the device nothing. */
#pragma once

#include "stream/events.h"
#include "stream/gather/shape.h"

/* An event whose candidates take more words than this keeps none of them. */
enum { MAX_GATHERED_WORDS = 1 << 22 };

/* Zero-initialise it. */
typedef struct Gathered {
  Buffer requests;      /* by event, then by line */
  Buffer first_request; /* of each event, and then their number */
  Buffer fields, bound_shapes, words;
} Gathered;

/* Follows gather_nothing(). `shapes` has an entry for each table; one that is empty is not fetched.
 * `results` has the decisions, and `on_device` still has every table that the shapes and the lines
 * name. */
void gather_candidates(Gathered *gathered, Step *step, const Shape *shapes, const Results *results,
                       const Table *on_device);

/* Leaves these events without candidates. */
void gather_nothing(Gathered *gathered, uint32_t n_events);
void gathered_free(Gathered *gathered);

/* The lines that accepted the event and have a shape, in order. */
const CandidateRequest *gathered_lines(const Gathered *gathered, uint32_t event, size_t *count);

/* The words of one field of one candidate. */
static inline UNUSED const uint32_t *gathered_words(const Gathered *gathered,
                                                    const CandidateRequest *request,
                                                    const Field *field, uint32_t candidate) {
  return (const uint32_t *)gathered->words.data + request->first_word +
         (size_t)request->count * field->layout.place + (size_t)candidate * field->layout.width;
}
