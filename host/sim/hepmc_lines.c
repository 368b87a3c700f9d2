#include "host/sim/hepmc_lines.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BANNER_LINES = 1000 }; /* which a generator may print before the header */

/* What else generators write, by its first bytes. */
static const struct {
  const char *start, *advice;
} OTHER_FORMATS[] = {
    {"\xFD\x37zXZ", "is compressed with xz: pipe it from `xz -dc` to `--hepmc -`"},
    {"\x28\xB5\x2F\xFD", "is compressed with zstd: pipe it from `zstd -dc` to `--hepmc -`"},
    {"BZh", "is compressed with bzip2: pipe it from `bzip2 -dc` to `--hepmc -`"},
    {"root", "is a ROOT file: write its events as HepMC3 text"},
    {"hmpb", "is a Protobuf file: write its events as HepMC3 text"},
    {"<LesHouches", "has Les Houches events: a generator must turn their partons into hadrons"},
};

bool hepmc_line_starts_with(const HepmcLines *lines, const char *prefix) {
  return strncmp(lines->text, prefix, strlen(prefix)) == 0;
}

char hepmc_line_kind(const HepmcLines *lines) {
  const char first = lines->text[0];
  if (first == '\0') return LINE_END_OF_FILE;
  if (hepmc_line_starts_with(lines, "HepMC::")) return LINE_HEADER;
  if (isupper((unsigned char)first) && !isalpha((unsigned char)lines->text[1])) return first;
  return LINE_OTHER;
}

/* Like gzgets(), but CR and CRLF end a line too, and become LF. Returns the length. */
static size_t read_line(HepmcLines *lines) {
  int byte = gzgetc(lines->file);
  if (byte == '\n' && lines->ended_in_cr) byte = gzgetc(lines->file);
  size_t length = 0;
  for (; byte >= 0; byte = gzgetc(lines->file)) {
    lines->text[length++] = (char)(byte == '\r' ? '\n' : byte);
    if (byte == '\r' || byte == '\n' || length == MAX_HEPMC_LINE_BYTES) break;
  }
  lines->ended_in_cr = byte == '\r';
  lines->text[length] = '\0';
  return length;
}

bool hepmc_lines_next(HepmcLines *lines, Error *error) {
  do {
    lines->number++;
    const size_t length = read_line(lines);
    const bool is_whole = strchr(lines->text, '\n');
    int code;
    gzerror(lines->file, &code);
    if (!is_whole && code != Z_OK)
      return FAIL(error, "%s", code == Z_ERRNO ? strerror(errno) : "damaged gzip data");
    if (length == 0) return true;
    if (!is_whole && strlen(lines->text) == MAX_HEPMC_LINE_BYTES)
      return FAIL(error, "the line is longer than the limit of %d bytes", MAX_HEPMC_LINE_BYTES);
    if (!is_whole && hepmc_line_kind(lines) != LINE_HEADER)
      return FAIL(error, "the line is cut short, too long or not text");
    text_tidy(lines->text);
  } while (lines->text[strspn(lines->text, " \t\n")] == '\0');
  lines->next = lines->text + 1;
  return true;
}

/* It has a byte-order mark, or else every other byte is 0. */
static bool is_utf16(const char *text) {
  if (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0) return true;
  return !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3];
}

static bool find_header(HepmcLines *lines, const char *path, Error *error) {
  bool ok = hepmc_lines_next(lines, error);
  if (is_utf16(lines->text)) return FAIL(error, "%s is UTF-16: save it as UTF-8", path);
  for (size_t i = 0; i < COUNT_OF(OTHER_FORMATS); i++)
    if (hepmc_line_starts_with(lines, OTHER_FORMATS[i].start))
      return FAIL(error, "%s %s", path, OTHER_FORMATS[i].advice);
  while (ok && hepmc_line_kind(lines) == LINE_OTHER && lines->number < MAX_BANNER_LINES)
    ok = hepmc_lines_next(lines, error);
  return (ok && hepmc_line_kind(lines) == LINE_HEADER) ||
         FAIL(error, "%s is not a HepMC3 text file, nor one of HepMC 2: it has no header 'HepMC::'",
              path);
}

bool hepmc_lines_open(HepmcLines *lines, const char *path, Error *error) {
  lines->file = gzopen(path, "rb");
  if (!lines->file) return FAIL(error, "cannot open %s: %s", path, strerror(errno));
  return find_header(lines, path, error);
}

bool hepmc_read_number(HepmcLines *lines, double *number, Error *error) {
  char *end;
  *number = strtod(lines->next, &end);
  if (end == lines->next || !strchr(" \t\n,]", *end))
    return FAIL(error, "a number is missing or malformed at column %td",
                lines->next - lines->text + 2);
  lines->next = end;
  return true;
}

bool hepmc_read_integer(HepmcLines *lines, int32_t *integer, Error *error) {
  double number;
  if (!hepmc_read_number(lines, &number, error)) return false;
  if (!(fabs(number) <= INT32_MAX)) return FAIL(error, "%g is out of range", number);
  *integer = (int32_t)number;
  return *integer == number || FAIL(error, "%g is not a whole number", number);
}

bool hepmc_read_vector(HepmcLines *lines, Vector *vector, Error *error) {
  return hepmc_read_number(lines, &vector->x, error) &&
         hepmc_read_number(lines, &vector->y, error) && hepmc_read_number(lines, &vector->z, error);
}

bool hepmc_skip_numbers(HepmcLines *lines, int count, Error *error) {
  double unused;
  for (int i = 0; i < count; i++)
    if (!hepmc_read_number(lines, &unused, error)) return false;
  return true;
}

bool hepmc_skip_past(HepmcLines *lines, char mark) {
  const char *found = strchr(lines->next, mark);
  if (found) lines->next = found + 1;
  return found;
}
