#include "main/json.h"

void print_json(json_t *object) {
  json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
  putchar('\n');
  json_decref(object);
}

void json_set_count(json_t *object, const char *key, uint64_t count) {
  json_object_set_new(object, key, json_integer((json_int_t)count));
}

json_int_t json_count(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

const char *json_text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}
