/* Short ways to make and read the objects that `--json` prints. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdint.h>

/* Prints the object on standard output, and frees it. */
void print_json(json_t *object);

/* Appends the value as text, and a line break. `flags` are those of json_dumps(). */
void json_append_text(Buffer *text, const json_t *value, size_t flags);

void json_set_count(json_t *object, const char *key, uint64_t count);
void json_add_count(json_t *object, const char *key, uint64_t count);

/* 0 if the object has no such whole number. */
json_int_t json_count(const json_t *object, const char *key);

/* NULL if the object has no such string. */
const char *json_text_at(const json_t *object, const char *key);
