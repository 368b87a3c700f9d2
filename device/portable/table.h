/* Event data are tables: structures of arrays, whose rows are in order of event.
 *
 *     #define VERTICES(COLUMN, ARRAY) COLUMN(float, z) ARRAY(uint16_t, tracks, 2)
 *     TABLE(Vertices, VERTICES, 1)
 *
 * declares the struct Vertices, used as `vertices.z[v]` and `vertices.tracks[v][0]`. The last
 * argument is the number of groups that an event's rows are divided into, such as layers.
 * A column holds float, int32_t, uint32_t, int16_t, uint16_t or uint8_t. */
#pragma once

#include "device/portable/compiler.h"

#define TABLE_HEAD                                                                            \
  uint32_t *offsets; /* the first row of each group of each event, then the number of rows */ \
  uint32_t *counts;  /* where a kernel says how many rows each group of each event has */     \
  uint32_t rows, groups;

enum { MAX_COLUMNS = 48 };

/* A table of any type, as the framework sees it. Only its own columns exist. */
typedef struct {
  TABLE_HEAD
  uint8_t *columns[MAX_COLUMNS];
} Table;

typedef enum {
  CELL_float,
  CELL_int32_t,
  CELL_uint32_t,
  CELL_int16_t,
  CELL_uint16_t,
  CELL_uint8_t
} CellType;

typedef struct {
  const char *name;
  CellType type;
  uint32_t cells, size; /* of one row; the size is in bytes */
} Column;

typedef struct {
  const char *name;
  uint32_t groups, n_columns;
  const Column *columns;
} TableType;

#define COLUMN_MEMBER(type, name) type *name;
#define ARRAY_MEMBER(type, name, cells) type(*name)[cells];
#define COLUMN_ENTRY(type, name) {#name, CELL_##type, 1, sizeof(type)},
#define ARRAY_ENTRY(type, name, cells) {#name, CELL_##type, cells, sizeof(type) * (cells)},
#define COLUMN_ADVANCE(type, name) table.name += first;
#define ARRAY_ADVANCE(type, name, cells) table.name += first;

#define TABLE(Type, COLUMNS, n_groups)                                                \
  typedef struct {                                                                    \
    TABLE_HEAD COLUMNS(COLUMN_MEMBER, ARRAY_MEMBER)                                   \
  } Type;                                                                             \
  static const UNUSED Column Type##_columns[] = {COLUMNS(COLUMN_ENTRY, ARRAY_ENTRY)}; \
  static const UNUSED TableType Type##_type = {                                       \
      #Type, n_groups, sizeof Type##_columns / sizeof(Column), Type##_columns};       \
  HOT Type Type##_of_event(Type table, uint32_t event) {                              \
    table.offsets += (size_t)event * (n_groups);                                      \
    table.counts += (size_t)event * (n_groups);                                       \
    const uint32_t first = table.offsets[0];                                          \
    table.rows = table.offsets[n_groups] - first;                                     \
    COLUMNS(COLUMN_ADVANCE, ARRAY_ADVANCE)                                            \
    return table;                                                                     \
  }

/* One event's part of a table, with its rows numbered from 0. */
#define OF_EVENT(Type, table, event) Type##_of_event(table, event)

/* In one event's part: the first row of a group. GROUP_START(part, part.groups) is part.rows. */
#define GROUP_START(part, group) ((int)((part).offsets[group] - (part).offsets[0]))

/* The counts of one event's groups, for a kernel that counts before the table has rows. */
#define COUNTS(table, event) ((table).counts + (size_t)(event) * (table).groups)

/* Memory that the kernels of a chain hand to each other: see launch_chain(). */
typedef struct {
  uint8_t *bytes;
  const uint32_t *offsets; /* of the table whose rows give an event's size */
  uint32_t groups, per_row, per_event;
  uint32_t unused; /* in place of padding, whose bytes would tell equal launches apart */
} ChainMemory;

enum { CHAIN_ALIGNMENT = 64 };

/* An event's part. It is uninitialised when the chain starts. */
HOT void *chain_memory_of(const ChainMemory *all, uint32_t event) {
  const size_t start = (size_t)event * all->per_event +
                       (size_t)all->offsets[(size_t)event * all->groups] * all->per_row;
  return all->bytes + ((start + CHAIN_ALIGNMENT - 1) & ~(size_t)(CHAIN_ALIGNMENT - 1));
}

/* The events that a filter or a line selects. It has one row for each event: 0 if the event is not
 * selected, else its number of candidates, 255 standing for more. */
#define EVENT_LIST(COLUMN, ARRAY) COLUMN(uint8_t, passed)
TABLE(EventList, EVENT_LIST, 1)

/* Some rows of another table. It has a row for each of that table's: 1 if chosen, else 0. */
#define SELECTION(COLUMN, ARRAY) COLUMN(uint8_t, chosen)
TABLE(Selection, SELECTION, 1)
