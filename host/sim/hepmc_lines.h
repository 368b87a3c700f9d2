/* The lines of a HepMC text file, and the numbers in them. */
#pragma once

#include "host/sim/event.h"

#include <zlib.h>

enum { MAX_HEPMC_LINE_BYTES = 1 << 20 };

typedef struct {
  gzFile file;
  size_t number;    /* of the present line, from 1 */
  const char *next; /* what is still to be read of it */
  bool ended_in_cr; /* so an LF that follows is part of its end */
  char text[MAX_HEPMC_LINE_BYTES + 1];
} HepmcLines;

/* Opens a file, plain or gzipped, and goes to the first line of its header. The caller closes
 * `file`, whatever the result. */
bool hepmc_lines_open(HepmcLines *lines, const char *path, Error *error);

/* Goes to the next line that is not blank. At the end of the file the text is empty. */
bool hepmc_lines_next(HepmcLines *lines, Error *error);

bool hepmc_line_starts_with(const HepmcLines *lines, const char *prefix);

/* The letter that says what the line holds; LINE_OTHER if it starts with a word. */
enum { LINE_END_OF_FILE = '\0', LINE_HEADER = ':', LINE_OTHER = '?' };
char hepmc_line_kind(const HepmcLines *lines);

/* These take the next words of the line. A number may be infinite or NaN. */
bool hepmc_read_number(HepmcLines *lines, double *number, Error *error);
bool hepmc_read_integer(HepmcLines *lines, int32_t *integer, Error *error);
bool hepmc_read_vector(HepmcLines *lines, Vector *vector, Error *error);
bool hepmc_skip_numbers(HepmcLines *lines, int count, Error *error);

/* Goes past the next such character of the line. Returns false, and stays, if there is none. */
bool hepmc_skip_past(HepmcLines *lines, char mark);
