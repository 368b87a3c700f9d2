/* Tables of numbers in text, as people and spreadsheets save them. */
#pragma once

#include "base/buffer.h"

enum { MAX_NUMBER_COLUMNS = 16 };

/* A column that is wanted. Without a header they come in this order, the optional ones last. */
typedef struct {
  const char *name;
  double min, max;
  bool whole, optional;
  bool unchecked; /* any number is read, for the caller to give to number_check() */
  double absent;  /* the value of an optional column that is not there */
} NumberColumn;

typedef struct {
  const char *const *names; /* of the fields, or NULL if there is no header */
  size_t count;
} FirstLine;

/* Returns the columns to read from a text with that first line, or NULL. */
typedef const NumberColumn *ColumnChooser(void *context, FirstLine line, Error *error);

typedef struct {
  const NumberColumn *columns; /* ends with {0}. Before a choice, only to know a header by */
  ColumnChooser *choose;       /* or NULL */
  void *context;
} WantedColumns;

typedef struct {
  Buffer cells; /* doubles, row by row, with every wanted column */
  size_t rows, columns;
  uint32_t present; /* bit c is whether the text has column c */
} Numbers;

static inline __attribute__((unused)) const double *numbers_row(const Numbers *numbers,
                                                                size_t row) {
  return (const double *)numbers->cells.data + row * numbers->columns;
}

/* Reads any bytes, and spoils them. A message names the line or the byte.
 * The caller frees `numbers->cells`, whatever the result. */
bool numbers_from_text(Buffer *file, WantedColumns wanted, Numbers *numbers, Error *error);

/* The same for rows of native doubles, each with all the columns. */
bool numbers_from_raw(Buffer *file, const NumberColumn *columns, Numbers *numbers, Error *error);

/* Whether it is a number that the column allows. */
bool number_check(const NumberColumn *column, double number, Error *error);

/* Appends a line of numbers, with at least 9 significant digits. */
void numbers_print_row(Buffer *text, const double *cells, size_t count);
