/* Tables of numbers in text, as people and spreadsheets save them. */
#pragma once

#include "base/buffer.h"

enum { CSV_MAX_COLUMNS = 16 };

/* A column that is wanted. Without a header they come in this order, the optional ones last. */
typedef struct {
  const char *name;
  double min, max;
  bool whole, optional;
  bool unchecked; /* any number is read, for the caller to give to csv_check_number() */
  double absent;  /* the value of an optional column that is not there */
} CsvColumn;

typedef struct {
  Buffer cells; /* doubles, row by row, with every wanted column */
  size_t rows, columns;
  uint32_t present; /* bit c is whether the text has column c */
} Numbers;

static inline __attribute__((unused)) const double *numbers_row(const Numbers *numbers,
                                                                size_t row) {
  return (const double *)numbers->cells.data + row * numbers->columns;
}

/* Reads any bytes. `columns` ends with {0}. A message begins with the line's number. The caller
 * frees `numbers->cells`, whatever the result. */
bool csv_parse(const uint8_t *bytes, size_t size, const CsvColumn *columns, Numbers *numbers,
               Error *error);

/* The same for rows of native doubles, each with all the columns. */
bool raw_numbers_parse(const uint8_t *bytes, size_t size, const CsvColumn *columns,
                       Numbers *numbers, Error *error);

/* Whether it is a number that the column allows. */
bool csv_check_number(const CsvColumn *column, double number, Error *error);

/* Appends a line of numbers, with at least 9 significant digits. */
void csv_print_row(Buffer *text, const double *cells, size_t count);
