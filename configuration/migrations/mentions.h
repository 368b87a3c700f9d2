/* Finds the columns and thresholds that a selection's cuts name, and rewrites the text around them.
 * The loader's parser cannot do that, as it needs the tables of the algorithms that are gone. */
#pragma once

#include "configuration/loader.h"
#include "configuration/migrations/editing.h"

typedef struct {
  char text[MAX_NAME_LENGTH + 1];
} Name;

/* One of `name`, `input.name` and `input[row].name`. */
typedef struct {
  const char *start, *end; /* of the whole, in the cut */
  const char *name_start;
  Name name;
  const char *table; /* the reference of the table with that column; "" for a threshold */
} Mention;

enum { MAX_OPEN_BRACKETS = 64 };

/* Set the first two members, and leave the rest at zero. */
typedef struct {
  const Value *node;
  const char *at;
  const char *inputs[MAX_OPEN_BRACKETS]; /* where the input before each open bracket starts */
  size_t depth;
} Scanner;

bool next_mention(Scanner *scanner, Mention *mention);

const char *skip_spaces(const char *at);
const char *skip_word(const char *at); /* a name or a number */
Name name_at(const char *at);

/* A cut as it is rewritten, from left to right. Set the first two members. */
typedef struct {
  Value *cut;
  const char *copied; /* how far its old text has been taken over */
  Buffer text;
} Rewrite;

/* Drops the text from `start` to `end`, and returns the buffer to append its replacement to. */
Buffer *replace(Rewrite *rewrite, const char *start, const char *end);

/* Gives the cut its new text, if it has any, and notes the change. */
void finish_rewrite(Migration *m, const Value *node, Rewrite *rewrite);
