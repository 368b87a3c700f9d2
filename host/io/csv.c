/* The first line decides the separator: a tab, else a semicolon, else a comma, else spaces. Where
 * it is not a comma, a comma is a decimal point. That line is a header if it holds no number, or if
 * it names a column. With a header, columns go by name alone: in any order, and among others. */
#include "host/io/csv.h"

#include "base/suggest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_NUMBER_LENGTH = 400, SHOWN_LENGTH = 40, MAX_LINE_LENGTH = 1 << 20 };

typedef struct {
  const char *start, *end;
} Span;

typedef struct {
  const CsvColumn *columns;
  Numbers *numbers;
  char separator; /* 0 until the first line is read */
  size_t n_fields;
  size_t field_of[CSV_MAX_COLUMNS];
  Buffer fields; /* the spans of the present line */
  Span preamble; /* the comments and blank lines before the first line */
} Parser;

static size_t length_of(Span span) { return (size_t)(span.end - span.start); }
static int shown_length(Span span) {
  return length_of(span) < SHOWN_LENGTH ? (int)length_of(span) : SHOWN_LENGTH;
}
static bool holds(Span span, char c) { return memchr(span.start, c, length_of(span)) != NULL; }
static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static Span trimmed(Span span) {
  while (span.start < span.end && is_blank(*span.start)) span.start++;
  while (span.start < span.end && is_blank(span.end[-1])) span.end--;
  return span;
}

static Span unquoted(Span field) {
  field = trimmed(field);
  if (length_of(field) < 2 || *field.start != '"' || field.end[-1] != '"') return field;
  return trimmed((Span){field.start + 1, field.end - 1});
}

/* Takes a line that ends in LF, CRLF or CR off the front of the text. */
static Span take_line(Span *text) {
  Span line = {text->start, text->start};
  while (line.end < text->end && *line.end != '\n' && *line.end != '\r') line.end++;
  const bool crlf = text->end - line.end >= 2 && line.end[0] == '\r' && line.end[1] == '\n';
  text->start = line.end + (line.end < text->end) + crlf;
  return line;
}

static bool starts_with(Span text, const char *mark) {
  return length_of(text) >= strlen(mark) && memcmp(text.start, mark, strlen(mark)) == 0;
}

/* A row whose first cell is a spreadsheet's error value must not pass for a comment. */
static bool is_comment(Span line) {
  static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!", "#NAME?",
                                       "#NUM!", "#NULL!",  "#SPILL!", "#CALC!"};
  if (*line.start != '#') return false;
  for (size_t i = 0; i < COUNT_OF(errors); i++)
    if (starts_with(line, errors[i])) return false;
  return true;
}

/* A blank line, a comment, or a spreadsheet's empty row. */
static bool is_empty(Span line) {
  for (const char *c = line.start; c < line.end; c++)
    if (!is_blank(*c) && *c != ',' && *c != ';') return is_comment(trimmed(line));
  return true;
}

/* Returns the number of fields, without empty ones at the end. */
static size_t split_fields(Parser *parser, Span line) {
  size_t count = 0, filled = 0;
  parser->fields.size = 0;
  for (const char *next = line.start; next < line.end;) {
    Span field = {next, next};
    for (bool quoted = false; field.end < line.end && (quoted || *field.end != parser->separator);)
      quoted ^= *field.end++ == '"';
    next = field.end + (field.end < line.end);
    if (parser->separator == ' ' && !length_of(field)) continue;
    field = unquoted(field);
    buffer_append(&parser->fields, &field, sizeof field);
    count++;
    if (length_of(field)) filled = count;
  }
  return filled;
}

static bool read_number(const Parser *parser, Span field, double *number) {
  char text[MAX_NUMBER_LENGTH + 1], *end;
  const size_t length = length_of(field);
  if (length == 0 || length > MAX_NUMBER_LENGTH) return false;
  for (size_t i = 0; i < length; i++)
    text[i] = field.start[i] == ',' && parser->separator != ',' ? '.' : field.start[i];
  text[length] = '\0';
  *number = strtod(text, &end);
  return end == text + length;
}

bool csv_check_number(const CsvColumn *column, double number, Error *error) {
  if (isnan(number)) return FAIL(error, "%s is NaN", column->name);
  if (number < column->min || number > column->max)
    return FAIL(error, "%s must be from %.10g to %.10g, not %.10g", column->name, column->min,
                column->max, number);
  if (column->whole && number != floor(number))
    return FAIL(error, "%s must be a whole number, not %.10g", column->name, number);
  return true;
}

static bool is_name(Span field, const char *name) {
  return length_of(field) == strlen(name) && strncasecmp(field.start, name, strlen(name)) == 0;
}

static bool find_names(Parser *parser, Error *error) {
  const Span *fields = (const Span *)parser->fields.data;
  for (size_t c = 0; c < parser->numbers->columns; c++)
    for (size_t f = 0; f < parser->n_fields; f++) {
      if (!is_name(fields[f], parser->columns[c].name)) continue;
      if (parser->numbers->present >> c & 1)
        return FAIL(error, "two columns are called %s", parser->columns[c].name);
      parser->numbers->present |= 1u << c;
      parser->field_of[c] = f;
    }
  return true;
}

/* Whether the field is the name but for a slip of the keys, or with a unit after it. */
static bool resembles(Span field, const char *name) {
  enum { SLIP = 2, SHORTEST_MISSPELT = 5 }; /* a wrong letter is one taken out and one put in */
  char text[SHOWN_LENGTH + 1];
  snprintf(text, sizeof text, "%.*s", (int)length_of(field), field.start);
  const size_t length = strlen(name);
  if (strncasecmp(text, name, length) == 0 && text[length] && strchr(" ([", text[length]))
    return true;
  Suggestion nearest = {.wrong = text};
  suggest(&nearest, name);
  return length >= SHORTEST_MISSPELT && nearest.distance <= SLIP;
}

static bool is_wanted(const Parser *parser, Span field) {
  for (size_t c = 0; c < parser->numbers->columns; c++)
    if (is_name(field, parser->columns[c].name)) return true;
  return false;
}

/* An optional column that is misspelt must not pass for absent. */
static bool check_header(const Parser *parser, Error *error) {
  const Span *fields = (const Span *)parser->fields.data;
  for (size_t c = 0; c < parser->numbers->columns; c++) {
    const CsvColumn *column = &parser->columns[c];
    if (parser->numbers->present >> c & 1) continue;
    if (!column->optional)
      return FAIL(error, "the header has no column %s%s", column->name,
                  parser->numbers->present ? "" : "; if this line is a title, put '#' before it");
    for (const Span *field = fields; field < fields + parser->n_fields; field++)
      if (!is_wanted(parser, *field) && resembles(*field, column->name))
        return FAIL(error, "the header has no column %s, but has '%.*s': rename it", column->name,
                    shown_length(*field), field->start);
  }
  return true;
}

/* Without a header. */
static bool place_columns(Parser *parser, Error *error) {
  Numbers *numbers = parser->numbers;
  if (parser->n_fields > numbers->columns)
    return FAIL(error, "%zu fields, but only %zu are known: a header could name them",
                parser->n_fields, numbers->columns);
  for (size_t c = 0; c < numbers->columns; c++) {
    parser->field_of[c] = c;
    if (c < parser->n_fields)
      numbers->present |= 1u << c;
    else if (!parser->columns[c].optional)
      return FAIL(error, "the row is short: it has no %s", parser->columns[c].name);
  }
  return true;
}

static bool read_row(Parser *parser, Span line, Error *error) {
  Numbers *numbers = parser->numbers;
  const size_t n_fields = split_fields(parser, line);
  if (n_fields > parser->n_fields)
    return FAIL(error, "%zu fields, but the first line has %zu", n_fields, parser->n_fields);
  double *row = buffer_extend(&numbers->cells, numbers->columns * sizeof *row);
  for (size_t c = 0; c < numbers->columns; c++) {
    const CsvColumn *column = &parser->columns[c];
    row[c] = column->absent;
    if (!(numbers->present >> c & 1)) continue;
    if (parser->field_of[c] >= n_fields)
      return FAIL(error, "the row is short: it has no %s", column->name);
    const Span field = ((const Span *)parser->fields.data)[parser->field_of[c]];
    if (!read_number(parser, field, &row[c]))
      return FAIL(error, "%s is not a number: '%.*s'", column->name, shown_length(field),
                  field.start);
    if (!column->unchecked && !csv_check_number(column, row[c], error)) return false;
  }
  numbers->rows++;
  return true;
}

/* What the fields of a line are. */
typedef struct {
  size_t fields, numbers, names;
  size_t places; /* numbers that equal their field's place, as pandas names columns */
} Census;

static Census take_census(Parser *parser, Span line) {
  Census census = {.fields = split_fields(parser, line)};
  for (size_t f = 0; f < census.fields; f++) {
    const Span field = ((const Span *)parser->fields.data)[f];
    double number;
    const bool is_number = read_number(parser, field, &number);
    census.numbers += is_number;
    census.places += is_number && number == (double)f && length_of(field) == 1;
    census.names += is_wanted(parser, field);
  }
  return census;
}

static char separator_of(Span line) {
  const char *separator = "\t;, ";
  while (separator[1] && !holds(trimmed(line), *separator)) separator++;
  return *separator;
}

/* NumPy and others write their header as a comment, which need not have the rows' separator. If
 * there is one, this leaves its fields in the parser. */
static bool find_header_in_comments(Parser *parser) {
  for (Span rest = parser->preamble; rest.start < rest.end;) {
    Span line = trimmed(take_line(&rest));
    while (starts_with(line, "#")) line.start++;
    parser->separator = separator_of(line);
    const Census census = take_census(parser, line);
    const bool may_be_prose = parser->separator == ' ' && census.names < 2;
    if (census.fields == parser->n_fields && !census.numbers && !may_be_prose) return true;
  }
  return false;
}

static bool read_header(Parser *parser, Error *error) {
  return find_names(parser, error) && check_header(parser, error);
}

static bool read_first_line(Parser *parser, Span line, Error *error) {
  enum { FEWEST_PLACES = 4 }; /* that are too unlikely to be a row */
  parser->separator = separator_of(line);
  const Census census = take_census(parser, line);
  parser->n_fields = census.fields;
  if (census.names || !census.numbers) return read_header(parser, error);
  parser->preamble.end = line.start;
  const bool is_named = find_header_in_comments(parser);
  if (is_named && !read_header(parser, error)) return FAIL_IN(error, "in a comment above it");
  if (!is_named && census.places == census.fields && census.places >= FEWEST_PLACES)
    return FAIL(error, "this may be a row, or a header that only numbers the columns: name them");
  parser->separator = separator_of(line);
  return (is_named || place_columns(parser, error)) && read_row(parser, line, error);
}

static bool read_line(Parser *parser, Span line, Error *error) {
  if (length_of(line) > MAX_LINE_LENGTH)
    return FAIL(error, "it is longer than the limit of %d bytes", MAX_LINE_LENGTH);
  return is_empty(line) || (parser->separator ? read_row : read_first_line)(parser, line, error);
}

static Numbers no_numbers(const CsvColumn *columns) {
  Numbers numbers = {0};
  while (columns[numbers.columns].name) numbers.columns++;
  return numbers;
}

bool csv_parse(const uint8_t *bytes, size_t size, const CsvColumn *columns, Numbers *numbers,
               Error *error) {
  static const char byte_order_mark[] = "\xEF\xBB\xBF";
  *numbers = no_numbers(columns);
  if (size == 0) return true;
  Span text = {(const char *)bytes, (const char *)bytes + size};
  if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
    return FAIL(error, "line 1: the text is UTF-16: save it as UTF-8");
  if (starts_with(text, byte_order_mark)) text.start += strlen(byte_order_mark);
  Parser parser = {.columns = columns, .numbers = numbers, .preamble = text};
  bool ok = true;
  for (size_t number = 1; ok && text.start < text.end; number++)
    ok = read_line(&parser, take_line(&text), error) || FAIL_IN(error, "line %zu", number);
  buffer_free(&parser.fields);
  return ok;
}

bool raw_numbers_parse(const uint8_t *bytes, size_t size, const CsvColumn *columns,
                       Numbers *numbers, Error *error) {
  *numbers = no_numbers(columns);
  const size_t row_size = numbers->columns * sizeof(double);
  if (size == 0) return true;
  if (row_size == 0 || size % row_size)
    return FAIL(error, "%zu bytes are not rows of %zu doubles", size, numbers->columns);
  numbers->rows = size / row_size;
  numbers->present = (1u << numbers->columns) - 1;
  buffer_append(&numbers->cells, bytes, size);
  for (size_t row = 0; row < numbers->rows; row++)
    for (size_t c = 0; c < numbers->columns; c++)
      if (!columns[c].unchecked &&
          !csv_check_number(&columns[c], numbers_row(numbers, row)[c], error))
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

void csv_print_row(Buffer *text, const double *cells, size_t count) {
  for (size_t c = 0; c < count; c++) {
    print_number(text, cells[c]);
    buffer_append(text, c + 1 < count ? "," : "\n", 1);
  }
}
