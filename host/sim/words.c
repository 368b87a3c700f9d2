#include "host/sim/words.h"

#include "base/resources.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };
static const char SPACE[] = " \t\n";

bool words_next(Words *words) {
  const char *start = words->next + strspn(words->next, SPACE);
  while (*start == '#') {
    start += strcspn(start, "\n");
    start += strspn(start, SPACE);
  }
  const size_t length = strcspn(start, SPACE);
  const size_t kept = length < sizeof words->word ? length : sizeof words->word - 1;
  memcpy(words->word, start, kept);
  words->word[kept] = '\0';
  words->next = start + length;
  return length > 0;
}

bool words_accept(Words *words, const char *word) {
  Words ahead = *words;
  if (!words_next(&ahead) || strcmp(ahead.word, word) != 0) return false;
  *words = ahead;
  return true;
}

bool words_at_line_end(const Words *words) {
  const char first = words->next[strspn(words->next, " \t")];
  return first == '\0' || first == '\n' || first == '#';
}

bool words_numbers(Words *words, double *numbers, size_t count, Error *error) {
  for (size_t i = 0; i < count; i++) {
    if (!words_next(words)) return FAIL(error, "a number is missing at the end");
    char *end;
    numbers[i] = strtod(words->word, &end);
    if (*end || isnan(numbers[i])) return FAIL(error, "'%s' is not a number", words->word);
  }
  return true;
}

bool words_parse_constants(const char *folder, const char *name, WordsParser *parse, void *result,
                           Error *error) {
  const Path path = constants_path(folder, name);
  Buffer text = {0};
  bool ok = text_read(&text, path.text, MAX_FILE_BYTES, error);
  Words words = {.next = (const char *)text.data};
  if (ok && !parse(&words, result, error)) ok = FAIL_IN(error, "%s", path.text);
  buffer_free(&text);
  return ok;
}
