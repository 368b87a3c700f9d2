/* The mask of noisy sources. It changes decisions, so it is part of the configuration and of its
 * identifier. */
#include "base/suggest.h"
#include "configuration/loader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool parse_source(char *text, MaskedSource *masked, Error *error) {
  char *number = strchr(text, ':'), *end = NULL;
  const bool has_digits = number && isdigit((unsigned char)number[1]);
  const long source = has_digits ? strtol(number + 1, &end, number[2] == 'x' ? 16 : 10) : -1;
  if (source < 0 || source > UINT16_MAX || end[strspn(end, " ")])
    return FAIL(error, "'%.64s' is not a kind of bank and a source ID, such as scifi:12", text);
  *number = '\0';
  Suggestion nearest = {.wrong = text};
  for (RawKind kind = 0; kind < RAW_KINDS; kind++) {
    *masked = (MaskedSource){kind, (uint16_t)source};
    if (strcmp(text, raw_kind_name(kind)) == 0) return true;
    suggest(&nearest, raw_kind_name(kind));
  }
  return FAIL(error, "no kind of bank is called '%.64s'%s", text, did_you_mean(&nearest));
}

static int compare_sources(const void *one, const void *other) {
  const MaskedSource *a = one, *b = other;
  return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->source - b->source;
}

bool read_mask(Sequence *sequence, const Value *list, Error *error) {
  if (!list) return true;
  if (!value_expect(list, VALUE_SCALAR, MASK_KEY, error)) return false;
  char *text = copy_string(list->text), *rest = *text ? text : NULL;
  MaskedSource *masked = sequence->masked = allocate(strlen(text) + 1, sizeof *masked);
  size_t count = 0;
  bool ok = true;
  while (ok && rest) {
    char *entry = strsep(&rest, ",");
    ok = parse_source(entry + strspn(entry, " "), &masked[count++], error);
  }
  free(text);
  if (!ok) value_locate(list, error);
  qsort(masked, count, sizeof *masked, compare_sources);
  for (size_t i = 0; i < count; i++)
    if (i == 0 || compare_sources(&masked[i - 1], &masked[i]))
      masked[sequence->n_masked++] = masked[i];
  return ok;
}
