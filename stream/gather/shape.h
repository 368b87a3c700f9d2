/* What to fetch for each candidate of a table: some of its cells, and cells of the rows of other
 * tables that those number, and so on. Every cell travels as one word. */
#pragma once

#include "base/buffer.h"
#include "stream/gather/launch.h"
#include "stream/sequence.h"

/* Field OWN_ROW is the candidate's row in its event. A field that has NO_FIELD is absent. */
enum { OWN_ROW = 0, NO_FIELD = -1, ALL_CELLS = -1 };

typedef struct {
  int table;
  uint32_t column;
  int rows; /* the field whose words number the rows to read */
  FieldLayout layout;
} Field;

/* Zero-initialise it. */
typedef struct {
  Buffer fields;  /* each after the one that gives its rows */
  uint32_t width; /* the words of one candidate */
} Shape;

/* Starts a shape with OWN_ROW alone. */
void shape_open(Shape *shape);

/* Adds one cell of a column, or ALL_CELLS, unless the shape has that field, and returns its number.
 * Returns NO_FIELD if the table, the column or `rows` is missing. */
int shape_add(Shape *shape, const Sequence *sequence, int table, const char *column, int cell,
              int rows);

static inline UNUSED size_t shape_size(const Shape *shape) {
  return shape->fields.size / sizeof(Field);
}

static inline UNUSED const Field *shape_field(const Shape *shape, size_t field) {
  return (const Field *)shape->fields.data + field;
}

/* The field, with the addresses that its table has among `tables`. */
BoundField shape_bind(const Shape *shape, size_t field, const Table *tables);
