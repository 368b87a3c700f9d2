#include "configuration/migrations/mentions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_name(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

const char *skip_spaces(const char *at) {
  while (isspace((unsigned char)*at)) at++;
  return at;
}

const char *skip_word(const char *at) {
  char *end;
  if (isdigit((unsigned char)*at)) {
    (void)strtod(at, &end);
    return end;
  }
  while (is_in_name(*at)) at++;
  return at;
}

Name name_at(const char *at) {
  Name name = {""};
  for (size_t n = 0; n < MAX_NAME_LENGTH && is_in_name(at[n]); n++) name.text[n] = at[n];
  return name;
}

/* The scanner stands at the dot after the input that starts at `input`. */
static Mention read_member(Scanner *s, const char *input) {
  const char *name = skip_spaces(s->at + 1);
  s->at = skip_word(name);
  return (Mention){input, s->at, name, name_at(name), input_of(s->node, name_at(input).text)};
}

static Mention bare_name(const Scanner *s, const char *start) {
  Mention mention = {start, skip_word(start), start, name_at(start), ""};
  if (!value_get(value_get(s->node, "properties"), mention.name.text))
    mention.table = input_of(s->node, "rows");
  return mention;
}

bool next_mention(Scanner *s, Mention *mention) {
  while (*(s->at = skip_spaces(s->at))) {
    const char *start = s->at, *input = NULL;
    s->at = skip_spaces(is_in_name(*start) ? skip_word(start) : start + 1);
    if (*start == '[' || *start == ']') {
      if (*start == ']' && s->depth) input = s->inputs[--s->depth];
      if (*start == '[' && s->depth < MAX_OPEN_BRACKETS) s->inputs[s->depth++] = NULL; /* a cell */
    } else if (!is_in_name(*start) || isdigit((unsigned char)*start)) {
      continue;
    } else if (*s->at == '(') { /* a function; that of `rows` names an input, and no column */
      if (strcmp(name_at(start).text, "rows") == 0) s->at = skip_word(skip_spaces(s->at + 1));
    } else if (*s->at == '[' && *input_of(s->node, name_at(start).text)) {
      if (s->depth < MAX_OPEN_BRACKETS) s->inputs[s->depth++] = start;
      s->at++;
    } else if (*s->at == '.') {
      input = start;
    } else {
      *mention = bare_name(s, start);
      return true;
    }
    if (input && *s->at == '.') {
      *mention = read_member(s, input);
      return true;
    }
  }
  return false;
}

Buffer *replace(Rewrite *rewrite, const char *start, const char *end) {
  if (start > rewrite->copied)
    buffer_printf(&rewrite->text, "%.*s", (int)(start - rewrite->copied), rewrite->copied);
  rewrite->copied = end;
  return &rewrite->text;
}

void finish_rewrite(Migration *m, const Value *node, Rewrite *rewrite) {
  if (!rewrite->text.data) return;
  buffer_printf(&rewrite->text, "%s", rewrite->copied);
  note(m, node, "the cut '%.300s' becomes '%.600s'", rewrite->cut->text,
       (const char *)rewrite->text.data);
  free(rewrite->cut->text);
  rewrite->cut->text = (char *)rewrite->text.data;
}
