#include "stream/gather/shape.h"

void shape_open(Shape *shape) {
  const Field own_row = {.table = NO_TABLE, .rows = NO_FIELD, .layout = {.width = 1}};
  buffer_append(&shape->fields, &own_row, sizeof own_row);
  shape->width = 1;
}

static bool read_the_same(const Field *a, const Field *b) {
  return a->table == b->table && a->column == b->column && a->rows == b->rows &&
         a->layout.first_cell == b->layout.first_cell && a->layout.cells == b->layout.cells;
}

int shape_add(Shape *shape, const Sequence *sequence, int table, const char *column, int cell,
              int rows) {
  if (table == NO_TABLE || rows == NO_FIELD) return NO_FIELD;
  const TableType *type = sequence->tables[table].type;
  const int c = find_column(type, column);
  if (c < 0) return NO_FIELD;

  const FieldLayout parent = shape_field(shape, (size_t)rows)->layout;
  const uint32_t cells = cell == ALL_CELLS ? type->columns[c].cells : 1;
  const Field field = {table, c, rows,
                       .layout = {.type = type->columns[c].type,
                                  .row_cells = type->columns[c].cells,
                                  .first_cell = cell == ALL_CELLS ? 0 : (uint32_t)cell,
                                  .cells = cells,
                                  .place = shape->width,
                                  .width = parent.width * cells,
                                  .rows_place = parent.place}};
  for (size_t f = 0; f < shape_size(shape); f++)
    if (read_the_same(shape_field(shape, f), &field)) return (int)f;
  buffer_append(&shape->fields, &field, sizeof field);
  shape->width += field.layout.width;
  return (int)shape_size(shape) - 1;
}

BoundField shape_bind(const Shape *shape, size_t field, const Table *tables) {
  const Field *own = shape_field(shape, field);
  const Table *table = &tables[own->table];
  return (BoundField){table->columns[own->column], table->offsets, table->groups, own->layout};
}
