/* Reads the list of lines. */
#include "base/suggest.h"
#include "configuration/loader.h"

#include <ctype.h>
#include <string.h>

const char *flag_name(unsigned bit) {
  switch (1u << bit) {
  case FLAG_BAD_ODIN: return "bad_odin";
  case FLAG_ERROR_BANK: return "error_bank";
  case FLAG_BAD_BANK: return "bad_bank";
  case FLAG_OVERSIZED: return "oversized";
  default: return NULL;
  }
}

static bool check_name(const Draft *draft, const Value *name, Error *error) {
  size_t length = 0;
  while (!iscntrl((unsigned char)name->text[length])) length++;
  if (length == 0 || length > MAX_NAME_LENGTH || name->text[length])
    return REFUSE(name, error, "a line's name must be 1 to %d bytes, with no control character",
                  MAX_NAME_LENGTH);
  return names_find(&draft->lines, name->text) == NO_PLACE ||
         REFUSE(name, error, "there is already a line '%s'", name->text);
}

static bool read_flag(const Value *name, uint32_t *flags, Error *error) {
  if (!value_expect(name, VALUE_SCALAR, "a flag", error)) return false;
  Suggestion nearest = {.wrong = name->text};
  for (unsigned bit = 0; flag_name(bit); bit++) {
    if (strcmp(flag_name(bit), name->text) == 0) {
      *flags |= 1u << bit;
      return true;
    }
    suggest(&nearest, flag_name(bit));
  }
  return REFUSE(name, error, "there is no flag '%.128s'%s", name->text, did_you_mean(&nearest));
}

static bool read_decision(const Draft *draft, const Value *entry, Line *line, Error *error) {
  const Value *decision = value_get(entry, "decision"), *flags = value_get(entry, "flags");
  if (!decision == !flags)
    return REFUSE(entry, error, "the line '%s' needs either 'decision' or 'flags'", line->name);
  if (decision) return read_table(draft, decision, "EventList", "decision", &line->decision, error);
  if (!value_expect(flags, VALUE_LIST, "flags", error)) return false;
  for (size_t i = 0; i < flags->n_items; i++)
    if (!read_flag(flags->items[i], &line->flags, error)) return false;
  /* A line takes flagged events or samples degraded ones, never both: a real detector degrades
   * nearly every event. */
  line->is_error_line = strcmp(line->name, "Hlt1Error") == 0;
  if (line->is_error_line) line->flags = FLAG_BAD_ODIN | FLAG_OVERSIZED;
  if (is_flagged(line->flags)) line->flags &= ~(uint32_t)DEGRADING_FLAGS;
  return line->flags || REFUSE(flags, error, "with no flags the line could never fire");
}

static bool read_candidates(const Draft *draft, const Value *given, Line *line, Error *error) {
  if (!given) return true;
  if (!read_table(draft, given, "Selection", "candidates", &line->chosen, error)) return false;
  const TableSlot *chosen = &draft->sequence->tables[line->chosen];
  line->candidates = chosen->basis;
  return chosen->basis >= 0 ||
         REFUSE(given, error,
                "%s does not say whose rows it chooses: its algorithm needs share_rows() or "
                "SAME_ROWS",
                chosen->name);
}

static bool read_scale(const Value *entry, const char *key, float *scale, Error *error) {
  const Value *given = value_get(entry, key);
  double number = 1;
  if (given && !value_float(given, key, (Range){0, 1, NULL}, &number, error)) return false;
  *scale = (float)number;
  return true;
}

static bool read_max_share(const Value *given, Line *line, Error *error) {
  double share = 1;
  if (given && !value_float(given, "max_share", (Range){0, 1, NULL}, &share, error)) return false;
  line->max_share = (float)share;
  return line->max_share > 0 ||
         REFUSE(given, error, "max_share must be above 0; a prescale of 0 turns a line off");
}

static bool read_label(const Value *entry, const char *key, const char *line, const char *suffix,
                       char **label, Error *error) {
  const Value *given = value_get(entry, key);
  if (given && !value_expect(given, VALUE_SCALAR, key, error)) return false;
  Buffer text = {0};
  buffer_printf(&text, "%s%s", given ? given->text : line, given ? "" : suffix);
  *label = (char *)text.data;
  return true;
}

static bool read_routing_bits(const Value *bits, Line *line, Error *error) {
  if (!bits) return true;
  if (!value_expect(bits, VALUE_LIST, "routing_bits", error)) return false;
  const Range range = {0, ROUTING_BITS - 1, NULL};
  for (size_t i = 0; i < bits->n_items; i++) {
    double bit;
    if (!value_integer(bits->items[i], "a routing bit", range, &bit, error)) return false;
    line->routing_bits[(unsigned)bit / 32] |= 1u << (unsigned)bit % 32;
  }
  return true;
}

static bool read_line(Draft *draft, const Value *entry, Error *error) {
  static const char *const keys[] = {
      "name",           "decision",     "flags",     "prescale",
      "prescale_label", "routing_bits", "postscale", "postscale_label",
      "candidates",     "max_share",    NULL};
  if (!value_check_keys(entry, keys, "a line", "key", error)) return false;
  const Value *name = value_require(entry, "name", VALUE_SCALAR, error);
  if (!name || !check_name(draft, name, error)) return false;
  Sequence *sequence = draft->sequence;
  names_set(&draft->lines, name->text, sequence->n_lines);
  Line *line = &sequence->lines[sequence->n_lines++];
  *line = (Line){.name = copy_string(name->text),
                 .decision = NO_TABLE,
                 .chosen = NO_TABLE,
                 .candidates = NO_TABLE};
  return read_decision(draft, entry, line, error) &&
         read_candidates(draft, value_get(entry, "candidates"), line, error) &&
         read_scale(entry, "prescale", &line->prescale, error) &&
         read_scale(entry, "postscale", &line->postscale, error) &&
         read_max_share(value_get(entry, "max_share"), line, error) &&
         read_label(entry, "prescale_label", line->name, "_pre", &line->prescale_label, error) &&
         read_label(entry, "postscale_label", line->name, "_post", &line->postscale_label, error) &&
         read_routing_bits(value_get(entry, "routing_bits"), line, error);
}

bool read_lines(Draft *draft, const Value *list, Error *error) {
  if (!list) return true;
  draft->sequence->lines = allocate(list->n_items, sizeof(Line));
  for (size_t i = 0; i < list->n_items; i++)
    if (!read_line(draft, list->items[i], error)) return false;
  return true;
}
