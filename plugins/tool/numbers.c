/* The first line decides the separator: a tab, else a semicolon, else a comma, else spaces. Where
 * it is not a comma, a comma is a decimal point. That line is a header if it holds no number, or if
 * it names a column. With a header, columns go by name alone: in any order, and among others. */
#include "plugins/tool/numbers.h"

#include "base/suggest.h"
#include "base/text.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_LINE_LENGTH = 1 << 20 };
#define BLANKS " \t"

typedef struct {
  WantedColumns wanted;
  Numbers *numbers;
  struct csv_parser csv;
  char separator; /* 0 until the first line is read */
  size_t width;   /* the fields of the first line */
  size_t field_of[MAX_NUMBER_COLUMNS];
  Buffer text, starts; /* the fields of the present line as strings, and where each starts */
  size_t n_fields;     /* of those, without empty ones at the end */
} Parser;

static char *field_at(const Parser *parser, size_t f) {
  return (char *)parser->text.data + ((const size_t *)parser->starts.data)[f];
}

/* libcsv gives NULL where two separators meet. A run of spaces is one separator. */
static void add_field(void *bytes, size_t size, void *context) {
  Parser *parser = context;
  if (!bytes && parser->separator == ' ') return;
  const char *field = bytes ? bytes : "";
  for (; size && strchr(BLANKS, *field); size--) field++;
  while (size && strchr(BLANKS, field[size - 1])) size--;
  buffer_append(&parser->starts, &parser->text.size, sizeof(size_t));
  buffer_append(&parser->text, field, size);
  buffer_append(&parser->text, "", 1);
  if (size) parser->n_fields = parser->starts.size / sizeof(size_t);
}

static void split_fields(Parser *parser, const char *line) {
  parser->text.size = parser->starts.size = parser->n_fields = 0;
  csv_set_delim(&parser->csv, (unsigned char)parser->separator);
  csv_parse(&parser->csv, line, strlen(line), add_field, NULL, parser);
  csv_fini(&parser->csv, add_field, NULL, parser);
}

/* A blank line, a spreadsheet's empty row, or a comment. A row whose first cell is a spreadsheet's
 * error value must not pass for one. */
static bool is_empty(const char *line) {
  static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!", "#NAME?",
                                       "#NUM!", "#NULL!",  "#SPILL!", "#CALC!"};
  line += strspn(line, BLANKS);
  if (*line != '#') return line[strspn(line, BLANKS ",;")] == '\0';
  for (size_t i = 0; i < COUNT_OF(errors); i++)
    if (strncmp(line, errors[i], strlen(errors[i])) == 0) return false;
  return true;
}

static bool read_number(const Parser *parser, char *field, double *number) {
  char *end, *comma = parser->separator == ',' ? NULL : strchr(field, ',');
  if (comma) *comma = '.';
  *number = strtod(field, &end);
  if (comma) *comma = ',';
  return end != field && !*end;
}

bool number_check(const NumberColumn *column, double number, Error *error) {
  if (isnan(number)) return FAIL(error, "%s is NaN", column->name);
  if (number < column->min || number > column->max)
    return FAIL(error, "%s must be from %.10g to %.10g, not %.10g", column->name, column->min,
                column->max, number);
  if (column->whole && number != floor(number))
    return FAIL(error, "%s must be a whole number, not %.10g", column->name, number);
  return true;
}

/* The wanted column that has this name, or NULL. */
static const NumberColumn *column_called(const Parser *parser, const char *field) {
  for (const NumberColumn *column = parser->wanted.columns; column->name; column++)
    if (strcasecmp(field, column->name) == 0) return column;
  return NULL;
}

/* Whether the field is the name but for a slip of the keys, or with a unit after it. */
static bool resembles(const char *field, const char *name) {
  enum { SLIP = 2, SHORTEST_MISSPELT = 5 }; /* a wrong letter is one taken out and one put in */
  const size_t length = strlen(name);
  if (strncasecmp(field, name, length) == 0 && field[length] && strchr(" ([", field[length]))
    return true;
  Suggestion nearest = {.wrong = field};
  suggest(&nearest, name);
  return length >= SHORTEST_MISSPELT && nearest.distance <= SLIP;
}

/* An optional column that is misspelt must not pass for absent. */
static bool check_absent(const Parser *parser, const NumberColumn *column, Error *error) {
  if (!column->optional)
    return FAIL(error, "the header has no column %s%s", column->name,
                parser->numbers->present ? "" : "; if this line is a title, put '#' before it");
  for (size_t f = 0; f < parser->n_fields; f++) {
    const char *field = field_at(parser, f);
    if (!column_called(parser, field) && resembles(field, column->name))
      return FAIL(error, "the header has no column %s, but has '%.40s': rename it", column->name,
                  field);
  }
  return true;
}

static Numbers no_numbers(const NumberColumn *columns) {
  Numbers numbers = {0};
  while (columns[numbers.columns].name) numbers.columns++;
  return numbers;
}

static bool choose_columns(Parser *parser, bool is_header, Error *error) {
  WantedColumns *wanted = &parser->wanted;
  if (!wanted->choose) return true;
  const char **names = allocate(parser->width + 1, sizeof *names);
  for (size_t f = 0; is_header && f < parser->width; f++) names[f] = field_at(parser, f);
  const FirstLine line = {is_header ? names : NULL, parser->width};
  wanted->columns = wanted->choose(wanted->context, line, error);
  free(names);
  if (wanted->columns) *parser->numbers = no_numbers(wanted->columns);
  return wanted->columns != NULL;
}

static bool read_header(Parser *parser, Error *error) {
  Numbers *numbers = parser->numbers;
  if (!choose_columns(parser, true, error)) return false;
  for (size_t f = 0; f < parser->n_fields; f++) {
    const NumberColumn *column = column_called(parser, field_at(parser, f));
    if (!column) continue;
    const size_t c = (size_t)(column - parser->wanted.columns);
    if (numbers->present >> c & 1) return FAIL(error, "two columns are called %s", column->name);
    numbers->present |= 1u << c;
    parser->field_of[c] = f;
  }
  for (size_t c = 0; c < numbers->columns; c++)
    if (!(numbers->present >> c & 1) && !check_absent(parser, &parser->wanted.columns[c], error))
      return false;
  return true;
}

/* Without a header. */
static bool place_columns(Parser *parser, Error *error) {
  if (!choose_columns(parser, false, error)) return false;
  if (parser->width > parser->numbers->columns)
    return FAIL(error, "%zu fields, but only %zu are known: a header could name them",
                parser->width, parser->numbers->columns);
  for (size_t c = 0; c < parser->numbers->columns; c++) {
    parser->field_of[c] = c;
    if (c < parser->width || !parser->wanted.columns[c].optional)
      parser->numbers->present |= 1u << c;
  }
  return true;
}

static bool read_row(Parser *parser, const char *line, Error *error) {
  Numbers *numbers = parser->numbers;
  split_fields(parser, line);
  if (parser->n_fields > parser->width)
    return FAIL(error, "%zu fields, but the first line has %zu", parser->n_fields, parser->width);
  double *row = buffer_extend(&numbers->cells, numbers->columns * sizeof *row);
  for (size_t c = 0; c < numbers->columns; c++) {
    const NumberColumn *column = &parser->wanted.columns[c];
    row[c] = column->absent;
    if (!(numbers->present >> c & 1)) continue;
    if (parser->field_of[c] >= parser->n_fields)
      return FAIL(error, "the row is short: it has no %s", column->name);
    char *field = field_at(parser, parser->field_of[c]);
    if (!read_number(parser, field, &row[c]))
      return FAIL(error, "%s is not a number: '%.40s'", column->name, field);
    if (!column->unchecked && !number_check(column, row[c], error)) return false;
  }
  const size_t with_empty = parser->starts.size / sizeof(size_t);
  if (with_empty < parser->width)
    return FAIL(error, "the row is short: %zu fields, but the first line has %zu", with_empty,
                parser->width);
  numbers->rows++;
  return true;
}

/* The first of tab, semicolon and comma that the line holds between its fields, else a space. */
static char separator_of(const char *line) {
  const char *tab = strchr(line + strspn(line, BLANKS), '\t');
  if (tab && tab[strspn(tab, BLANKS)]) return '\t';
  if (strchr(line, ';')) return ';';
  return strchr(line, ',') ? ',' : ' ';
}

/* What the fields of a line are. */
typedef struct {
  size_t numbers, names;
  size_t places; /* numbers that equal their field's place, as pandas names columns */
} Census;

/* Splits the line at its own separator. */
static Census take_census(Parser *parser, const char *line) {
  parser->separator = separator_of(line);
  split_fields(parser, line);
  Census census = {0};
  for (size_t f = 0; f < parser->n_fields; f++) {
    char *field = field_at(parser, f);
    double number;
    const bool is_number = read_number(parser, field, &number);
    census.numbers += is_number;
    census.places += is_number && number == (double)f && strlen(field) == 1;
    census.names += column_called(parser, field) != NULL;
  }
  return census;
}

/* NumPy and others write their header as a comment, which need not have the rows' separator. If
 * one of the strings from `line` to `end` is such, this leaves its fields in the parser. */
static bool find_header_in_comments(Parser *parser, const char *line, const char *end) {
  for (; line < end; line += strlen(line) + 1) {
    line += strspn(line, BLANKS);
    const Census census = take_census(parser, line + strspn(line, "#"));
    const bool may_be_prose = parser->separator == ' ' && census.names < 2;
    if (parser->n_fields == parser->width && !census.numbers && !may_be_prose) return true;
  }
  return false;
}

static bool read_first_line(Parser *parser, const char *comments, const char *line, Error *error) {
  enum { FEWEST_PLACES = 4 }; /* that are too unlikely to be a row */
  const Census census = take_census(parser, line);
  parser->width = parser->n_fields;
  if (census.names || !census.numbers) return read_header(parser, error);
  const bool is_named = find_header_in_comments(parser, comments, line);
  if (is_named && !read_header(parser, error)) return FAIL_IN(error, "in a comment above it");
  if (!is_named && census.places == parser->width && census.places >= FEWEST_PLACES)
    return FAIL(error, "this may be a row, or a header that only numbers the columns: name them");
  parser->separator = separator_of(line);
  return (is_named || place_columns(parser, error)) && read_row(parser, line, error);
}

bool numbers_from_text(Buffer *file, WantedColumns wanted, Numbers *numbers, Error *error) {
  *numbers = no_numbers(wanted.columns);
  Parser parser = {.wanted = wanted, .numbers = numbers};
  csv_init(&parser.csv, CSV_EMPTY_IS_NULL);
  bool ok = text_decode(file, error);
  char *const start = (char *)file->data, *rest = start;
  for (size_t number = 1; ok && rest; number++) {
    const char *line = strsep(&rest, "\n");
    if (strlen(line) > MAX_LINE_LENGTH)
      ok = FAIL(error, "it is longer than the limit of %d bytes", MAX_LINE_LENGTH);
    else if (!is_empty(line))
      ok = parser.separator ? read_row(&parser, line, error)
                            : read_first_line(&parser, start, line, error);
    if (!ok) error_prefix(error, "line %zu", number);
  }
  csv_free(&parser.csv);
  buffer_free(&parser.text);
  buffer_free(&parser.starts);
  return ok;
}

bool numbers_from_raw(Buffer *file, const NumberColumn *columns, Numbers *numbers, Error *error) {
  *numbers = no_numbers(columns);
  const size_t row_size = numbers->columns * sizeof(double);
  if (row_size == 0 || file->size % row_size)
    return FAIL(error, "%zu bytes are not rows of %zu doubles", file->size, numbers->columns);
  numbers->rows = file->size / row_size;
  numbers->present = (1u << numbers->columns) - 1;
  buffer_append(&numbers->cells, file->data, file->size);
  for (size_t row = 0; row < numbers->rows; row++)
    for (size_t c = 0; c < numbers->columns; c++)
      if (!columns[c].unchecked && !number_check(&columns[c], numbers_row(numbers, row)[c], error))
        return FAIL_IN(error, "row %zu", row);
  return true;
}

/* Most numbers have few decimals, and those are written several times faster than by printf. */
static void print_number(Buffer *text, double number) {
  enum { DECIMALS = 4, SCALE = 10000 };
  const double scaled = rint(fabs(number) * SCALE);
  if (!(scaled < 1e15) || scaled / SCALE != fabs(number)) {
    buffer_printf(text, "%.9g", number);
    return;
  }
  char digits[24], *const end = digits + sizeof digits, *first = end;
  uint64_t rest = (uint64_t)scaled;
  for (int place = 0; place <= DECIMALS || rest; place++, rest /= 10) {
    if (place == DECIMALS && first < end) *--first = '.';
    if (place >= DECIMALS || first < end || rest % 10) *--first = (char)('0' + rest % 10);
  }
  if (number < 0) *--first = '-';
  buffer_append(text, first, (size_t)(end - first));
}

void numbers_print_row(Buffer *text, const double *cells, size_t count) {
  for (size_t c = 0; c < count; c++) {
    print_number(text, cells[c]);
    buffer_append(text, c + 1 < count ? "," : "\n", 1);
  }
}
