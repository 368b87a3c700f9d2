/* The launches that count and copy the candidates of lines. A block takes an event. */
#pragma once

#include "device/portable/launch.h"
#include "device/portable/table.h"

/* What is read from a row that does not exist. As a row it does not exist either. */
#define NO_WORD 0xFFFFFFFFu

/* The words of n candidates are field by field: a field's start at n * place, `width` for each. */
typedef struct {
  uint32_t type, row_cells; /* of the column */
  uint32_t first_cell, cells;
  uint32_t place, width, rows_place;
} FieldLayout;

typedef struct {
  const uint8_t *column;
  const uint32_t *offsets;
  uint32_t groups;
  FieldLayout layout;
} BoundField;

/* An event whose candidates take more words than this keeps none of them. */
enum { MAX_GATHERED_WORDS = 1 << 22 };

/* Of an accepted event. Its head is the number of fetched lines that accept it, then for each its
 * number and that of its candidates. Its body has those candidates, line by line. */
#define CANDIDATE_WORDS(COLUMN, ARRAY) COLUMN(uint32_t, word)
TABLE(CandidateWords, CANDIDATE_WORDS, 1)

typedef struct {
  const uint8_t *chosen; /* this and the offsets are those of its Selection */
  const uint32_t *offsets;
  uint32_t line, width; /* the words of a candidate */
  uint32_t first_field, end_field;
} FetchedLine;

typedef struct {
  Launch launch;
  const FetchedLine *lines;
  const BoundField *fields;
  const uint8_t *candidates; /* as in Verdicts */
  uint32_t n_fetched, n_lines;
  CandidateWords words;
} GatherArgs;

/* Fills word i of a field of `count` candidates. Integers are widened, and floats keep their bits.
 */
DEVICE void fetch_word(const BoundField *field, uint32_t event, uint32_t *words, uint32_t count,
                       uint32_t i) {
  const FieldLayout *layout = &field->layout;
  const uint32_t *offsets = field->offsets + (size_t)event * field->groups;
  const uint32_t row = words[count * layout->rows_place + i / layout->cells];
  const size_t cell =
      ((size_t)offsets[0] + row) * layout->row_cells + layout->first_cell + i % layout->cells;
  uint32_t *word = &words[count * layout->place + i];
  if (row >= offsets[field->groups] - offsets[0])
    *word = NO_WORD;
  else if (layout->type == CELL_uint8_t)
    *word = field->column[cell];
  else if (layout->type == CELL_uint16_t)
    *word = ((const uint16_t *)field->column)[cell];
  else if (layout->type == CELL_int16_t)
    *word = (uint32_t)((const int16_t *)field->column)[cell];
  else
    *word = ((const uint32_t *)field->column)[cell];
}

typedef struct Step Step;

void launch_candidate_counts(Step *step, GatherArgs *args);
void launch_candidate_copies(Step *step, GatherArgs *args);
