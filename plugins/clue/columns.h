/* Which columns of a file hold the coordinates, the layer and the weight of a point. */
#pragma once

#include "plugins/clue/tables.h"
#include "plugins/tool/numbers.h"

/* CLUE_MAX_VALUE is this, rounded down to a float. */
#define MAX_GIVEN_VALUE 1e15

enum { MAX_COLUMN_NAME = 63, NO_COLUMN = -1 };

/* Options of the form COLUMN=NUMBER. */
typedef struct {
  const char *const *items;
  size_t count;
} ByColumn;

typedef struct {
  /* The options. Those that are not given are 0. */
  const char *coordinates, *layer_name, *weight_name;
  uint64_t given_dimensions;
  ByColumn periods, scales;

  /* A row of numbers begins with the coordinates. */
  int dimensions, layer_at, weight_at;
  char names[CLUE_MAX_DIMENSIONS][MAX_COLUMN_NAME + 1];
  double period[CLUE_MAX_DIMENSIONS], scale[CLUE_MAX_DIMENSIONS]; /* a period is 0 for none */
  NumberColumn columns[2 * CLUE_MAX_DIMENSIONS + 1];
  Error remark; /* on a column that the user may have meant to be read; else empty */
} PointColumns;

/* Checks the options, and readies `columns` for raw numbers, or for choose_point_columns(). */
bool begin_point_columns(PointColumns *chosen, bool raw, Error *error);

/* A ColumnChooser, whose context is the PointColumns. */
const NumberColumn *choose_point_columns(void *context, FirstLine line, Error *error);

static inline UNUSED double layer_of(const PointColumns *chosen, const double *row) {
  return chosen->layer_at == NO_COLUMN ? 0 : row[chosen->layer_at];
}

static inline UNUSED double weight_of(const PointColumns *chosen, const double *row) {
  return chosen->weight_at == NO_COLUMN ? 1 : row[chosen->weight_at];
}
