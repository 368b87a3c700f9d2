#include "main/cli/json.h"

#include <stdlib.h>

enum { REAL_DIGITS = 9 };

void print_json(json_t *object) {
  json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(REAL_DIGITS));
  putchar('\n');
  json_decref(object);
}

void json_append_text(Buffer *text, const json_t *value, size_t flags) {
  char *dumped = json_dumps(value, flags);
  buffer_printf(text, "%s\n", dumped);
  free(dumped);
}

void json_set_count(json_t *object, const char *key, uint64_t count) {
  json_object_set_new(object, key, json_integer((json_int_t)count));
}

void json_add_count(json_t *object, const char *key, uint64_t count) {
  json_set_count(object, key, (uint64_t)json_count(object, key) + count);
}

json_int_t json_count(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

const char *json_text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}
