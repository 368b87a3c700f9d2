/* A YAML document as a tree of values that know their place, and checked ways to read them. */
#pragma once

#include "base/buffer.h"
#include "configuration/names.h"

typedef enum { VALUE_SCALAR, VALUE_LIST, VALUE_MAPPING } ValueKind;

typedef struct Value Value;
struct Value {
  ValueKind kind;
  const char *origin;  /* a file's name, or the override that made the value */
  size_t line, column; /* from 1; 0 for an override */
  char *text;          /* of a scalar */
  bool quoted;
  Value **items;        /* of a mapping: a key, its value, the next key... */
  size_t n_items, room; /* the latter in bytes */
  bool overridden;      /* a mapping that an override has made, and which no alias shares */
  Names keys;           /* of a long mapping: the first place of each among the items */
  /* If the value came in a request, the files that came with it, as it may name no others. */
  const struct json_t *sent_files;
};

/* Puts the value's place, as "file:line:column", before the message. */
void value_locate(const Value *value, Error *error);

#define REFUSE(value, error, ...) (error_set(error, __VA_ARGS__), value_locate(value, error), false)

void value_append(Value *parent, Value *item);

/* Keeps `keys` in step with a mapping whose last key is new. */
void value_note_key(Value *mapping);

/* The first place of a key among a mapping's items, or NO_PLACE. */
size_t value_find_key(const Value *mapping, const char *key);

/* The value of a key; NULL if the key, or the mapping itself, is absent. */
Value *value_get(const Value *mapping, const char *key);

/* In the checks below, `what` names the value in the message. */

bool value_expect(const Value *value, ValueKind kind, const char *what, Error *error);

/* Checks that this is a mapping whose keys are among `valid`, once each. `valid` ends with NULL.
 * The message reads "OWNER has no NOUN 'key'". */
bool value_check_keys(const Value *mapping, const char *const *valid, const char *owner,
                      const char *noun, Error *error);

/* The value of a key that must be there, with this kind; NULL on failure. */
Value *value_require(const Value *mapping, const char *key, ValueKind kind, Error *error);

typedef struct {
  double min, max;
  const char *unit; /* may be NULL */
} Range;

bool value_integer(const Value *value, const char *what, Range range, double *number, Error *error);

/* The number is rounded to a float, as kernels will see it. */
bool value_float(const Value *value, const char *what, Range range, double *number, Error *error);

bool value_bool(const Value *value, const char *what, double *number, Error *error);

/* The shortest text that reads back as the same float. */
typedef struct {
  char text[32];
} FloatText;
FloatText float_text(double number);
