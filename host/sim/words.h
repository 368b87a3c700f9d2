/* Reads text as words and numbers. `#` starts a comment that runs to the end of its line. */
#pragma once

#include "base/buffer.h"

typedef struct {
  const char *next;
  char word[48]; /* the last word read, cut short if it is longer */
} Words;

/* Reads the next word. Returns false at the end of the text. */
bool words_next(Words *words);

/* Reads the next word if it is this one. */
bool words_accept(Words *words, const char *word);

/* Whether nothing but a comment is left of the present line. */
bool words_at_line_end(const Words *words);

bool words_numbers(Words *words, double *numbers, size_t count, Error *error);

/* Calls `parse` on the words of a file of constants/, and names the file in an error. `folder`
 * is that of --constants, or NULL. */
typedef bool WordsParser(Words *words, void *result, Error *error);
bool words_parse_constants(const char *folder, const char *name, WordsParser *parse, void *result,
                           Error *error);
