/* The dump of any table, from its declaration. The cells of an array are joined by spaces. */
#include "main/output/dump/dump.h"

#include <inttypes.h>

void print_csv_text(Buffer *text, const char *cell) {
  const bool quoted = strpbrk(cell, ",\"\r\n") != NULL;
  buffer_append(text, "\"", quoted);
  buffer_append(text, "'", *cell && strchr("=+-@\t\r", *cell));
  for (const char *c = cell; *c; c++) buffer_printf(text, *c == '"' ? "\"%c" : "%c", *c);
  buffer_append(text, "\"", quoted);
}

void print_table_columns(Buffer *text, const TableType *type) {
  buffer_printf(text, "event,row");
  for (uint32_t c = 0; c < type->n_columns; c++) buffer_printf(text, ",%s", type->columns[c].name);
  buffer_printf(text, "\n");
}

static void print_cell(Buffer *text, CellType type, const void *cells, size_t i) {
  switch (type) {
  case CELL_float: buffer_printf(text, "%.9g", ((const float *)cells)[i]); break;
  case CELL_int32_t: buffer_printf(text, "%d", ((const int32_t *)cells)[i]); break;
  case CELL_uint32_t: buffer_printf(text, "%u", ((const uint32_t *)cells)[i]); break;
  case CELL_int16_t: buffer_printf(text, "%d", ((const int16_t *)cells)[i]); break;
  case CELL_uint16_t: buffer_printf(text, "%u", ((const uint16_t *)cells)[i]); break;
  case CELL_uint8_t: buffer_printf(text, "%u", ((const uint8_t *)cells)[i]); break;
  }
}

void print_table_rows(Buffer *text, const TableType *type, const Table *table, uint32_t event,
                      uint64_t event_number) {
  const uint32_t *offsets = table->offsets + (size_t)event * type->groups;
  for (size_t row = offsets[0]; row < offsets[type->groups]; row++) {
    buffer_printf(text, "%" PRIu64 ",%zu", event_number, row - offsets[0]);
    for (uint32_t c = 0; c < type->n_columns; c++) {
      const Column *column = &type->columns[c];
      for (uint32_t cell = 0; cell < column->cells; cell++) {
        buffer_append(text, cell ? " " : ",", 1);
        print_cell(text, column->type, table->columns[c], row * column->cells + cell);
      }
    }
    buffer_append(text, "\n", 1);
  }
}
