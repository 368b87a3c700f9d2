#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { COMPARED_LENGTH = 100 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* The characters to insert or delete, ignoring case. A replacement thus counts twice, which keeps
 * "velo" nearer to "velo_fit" than to a short name with which it has nothing in common. */
static size_t edit_distance(const char *a, const char *b) {
  const size_t length_a = strnlen(a, COMPARED_LENGTH), length_b = strnlen(b, COMPARED_LENGTH);
  size_t row[COMPARED_LENGTH + 1];
  for (size_t j = 0; j <= length_b; j++) row[j] = j;
  for (size_t i = 0; i < length_a; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < length_b; j++) {
      const size_t above = row[j + 1];
      const int same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j]);
      row[j + 1] = same ? diagonal : 1 + smaller(above, row[j]);
      diagonal = above;
    }
  }
  return row[length_b];
}

void suggest(Suggestion *suggestion, const char *valid) {
  const size_t distance = edit_distance(suggestion->wrong, valid);
  if (suggestion->best && distance >= suggestion->distance) return;
  suggestion->best = valid;
  suggestion->distance = distance;
}

const char *did_you_mean(Suggestion *suggestion) {
  if (!suggestion->best) return "";
  snprintf(suggestion->text, sizeof suggestion->text, "; did you mean '%.128s'?", suggestion->best);
  return suggestion->text;
}
