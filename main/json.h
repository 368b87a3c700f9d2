/* Short ways to make and read the objects that `--json` prints. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Prints the object on standard output, and frees it. */
void print_json(json_t *object);

void json_set_count(json_t *object, const char *key, uint64_t count);

/* 0 if the object has no such whole number. */
json_int_t json_count(const json_t *object, const char *key);

/* NULL if the object has no such string. */
const char *json_text_at(const json_t *object, const char *key);
