/* Brings the candidates of the lines that accepted to the host, and nothing else of their tables.
 * It follows the decisions, so events that all lines reject cost the device nothing. */
#pragma once

#include "stream/decide/launch.h"
#include "stream/events.h"
#include "stream/gather/shape.h"

/* The candidates of one line in one event. */
typedef struct {
  uint32_t line, count;
  uint32_t first_word; /* NO_WORD if the event has too many to fetch */
} LineWords;

/* Initialise the first two, and zero the rest. */
typedef struct Gathered {
  const Sequence *sequence;
  const Shape *shapes; /* for each table, or NULL; one that is empty is not fetched */
  Buffer lines, fields, bound_shapes; /* for the device */
  Buffer offsets, words;              /* from it */
  Buffer accepting;                   /* LineWords, by event and then by line */
  Buffer first_accepting;             /* of each event, and then their number */
} Gathered;

/* `on_device` still has every table that the shapes and the lines name. */
void gather_launch(Gathered *gathered, Step *step, Verdicts verdicts, const Table *on_device);

/* In place of that: leaves these events without candidates. */
void gather_nothing(Gathered *gathered, uint32_t n_events);

/* Once the device has been waited for. If its words make no sense, as only a faulty card's can, it
 * leaves no candidates and returns false. */
bool gather_finish(Gathered *gathered, uint32_t n_events);

void gathered_free(Gathered *gathered);

/* The lines that accepted the event and have a shape, in order. */
const LineWords *gathered_lines(const Gathered *gathered, uint32_t event, size_t *count);

/* The words of one field of one candidate. */
static inline UNUSED const uint32_t *gathered_words(const Gathered *gathered, const LineWords *line,
                                                    const Field *field, uint32_t candidate) {
  return (const uint32_t *)gathered->words.data + line->first_word +
         (size_t)line->count * field->layout.place + (size_t)candidate * field->layout.width;
}
