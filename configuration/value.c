#include "configuration/value.h"

#include "base/suggest.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void value_locate(const Value *value, Error *error) {
  if (value->line)
    error_prefix(error, "%s:%zu:%zu", value->origin, value->line, value->column);
  else if (strcmp(value->origin, "--constants") == 0)
    error_prefix(error, "--constants");
  else
    error_prefix(error, "--set %.200s", value->origin);
}

void value_append(Value *parent, Value *item) {
  Buffer items = {(uint8_t *)parent->items, parent->n_items++ * sizeof(Value *), parent->room,
                  NULL};
  buffer_append(&items, &item, sizeof(Value *));
  parent->items = (Value **)items.data;
  parent->room = items.capacity;
}

void value_note_key(Value *mapping) {
  enum { LONG_MAPPING = 2 * 16 };
  if (mapping->n_items < LONG_MAPPING) return;
  for (size_t i = mapping->keys.places ? mapping->n_items - 2 : 0; i < mapping->n_items; i += 2)
    names_add(&mapping->keys, mapping->items[i]->text, i);
}

size_t value_find_key(const Value *mapping, const char *key) {
  if (mapping->keys.places) return names_find(&mapping->keys, key);
  for (size_t i = 0; i < mapping->n_items; i += 2)
    if (strcmp(mapping->items[i]->text, key) == 0) return i;
  return NO_PLACE;
}

Value *value_get(const Value *mapping, const char *key) {
  if (!mapping || mapping->kind != VALUE_MAPPING) return NULL;
  const size_t place = value_find_key(mapping, key);
  return place == NO_PLACE ? NULL : mapping->items[place + 1];
}

bool value_expect(const Value *value, ValueKind kind, const char *what, Error *error) {
  static const char *const names[] = {"a single value", "a list", "a mapping"};
  if (value->kind == kind) return true;
  const bool empty = value->kind == VALUE_SCALAR && !*value->text;
  return REFUSE(value, error, "%s must be %s, not %s", what, names[kind],
                empty ? "empty" : names[value->kind]);
}

/* The place of the first key that is not valid or is repeated; past the end if there is none. */
static size_t first_faulty_key(const Value *mapping, const char *const *valid) {
  bool *sound = allocate(mapping->n_items, sizeof *sound);
  for (; *valid; valid++) {
    const size_t place = value_find_key(mapping, *valid);
    if (place != NO_PLACE) sound[place] = true;
  }
  size_t place = 0;
  while (place < mapping->n_items && sound[place]) place += 2;
  free(sound);
  return place;
}

bool value_check_keys(const Value *mapping, const char *const *valid, const char *owner,
                      const char *noun, Error *error) {
  if (!value_expect(mapping, VALUE_MAPPING, owner, error)) return false;
  const size_t place = first_faulty_key(mapping, valid);
  if (place >= mapping->n_items) return true;
  const Value *key = mapping->items[place];
  if (value_find_key(mapping, key->text) != place)
    return REFUSE(key, error, "%s '%s' is given twice", noun, key->text);
  Suggestion nearest = {.wrong = key->text};
  for (; *valid; valid++) suggest(&nearest, *valid);
  return REFUSE(key, error, "%s has no %s '%.128s'%s", owner, noun, key->text,
                did_you_mean(&nearest));
}

Value *value_require(const Value *mapping, const char *key, ValueKind kind, Error *error) {
  Value *value = value_get(mapping, key);
  const bool found = value ? value_expect(value, kind, key, error)
                           : REFUSE(mapping, error, "'%s' is missing", key);
  return found ? value : NULL;
}

FloatText float_text(double number) {
  const float rounded = (float)number;
  FloatText shortest;
  for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
    snprintf(shortest.text, sizeof shortest.text, "%.*g", digits, (double)rounded);
    if ((float)strtod(shortest.text, NULL) == rounded) break;
  }
  return shortest;
}

static bool refuse_type(const Value *value, const char *what, const char *type, Error *error) {
  return REFUSE(value, error, "%s must be %s, not %s'%.128s'", what, type,
                value->quoted ? "the quoted text " : "", value->text);
}

static bool refuse_range(const Value *value, const char *what, Range range, Error *error) {
  const bool has_unit = range.unit && *range.unit;
  return REFUSE(value, error, "%s is %.128s, outside its range of %.10g to %.10g%s%s", what,
                value->text, range.min, range.max, has_unit ? " " : "", has_unit ? range.unit : "");
}

bool value_integer(const Value *value, const char *what, Range range, double *number,
                   Error *error) {
  if (!value_expect(value, VALUE_SCALAR, what, error)) return false;
  char *end;
  *number = (double)strtoll(value->text, &end, strncmp(value->text, "0x", 2) == 0 ? 16 : 10);
  if (value->quoted || end == value->text || *end)
    return refuse_type(value, what, "a whole number", error);
  return (*number >= range.min && *number <= range.max) || refuse_range(value, what, range, error);
}

bool value_float(const Value *value, const char *what, Range range, double *number, Error *error) {
  if (!value_expect(value, VALUE_SCALAR, what, error)) return false;
  char *end;
  const float rounded = (float)strtod(value->text, &end);
  if (value->quoted || end == value->text || *end || !isfinite(rounded))
    return refuse_type(value, what, "a finite number", error);
  *number = rounded;
  if (rounded >= (float)range.min && rounded <= (float)range.max) return true;
  range.min = strtod(float_text(range.min).text, NULL);
  range.max = strtod(float_text(range.max).text, NULL);
  return refuse_range(value, what, range, error);
}

bool value_bool(const Value *value, const char *what, double *number, Error *error) {
  if (!value_expect(value, VALUE_SCALAR, what, error)) return false;
  const bool is_true = strcasecmp(value->text, "true") == 0;
  if (value->quoted || (!is_true && strcasecmp(value->text, "false") != 0))
    return refuse_type(value, what, "true or false", error);
  *number = is_true;
  return true;
}
