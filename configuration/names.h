/* Finds a name among many in constant time, so that loading takes time in step with the text. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Zero-initialise it. */
typedef struct {
  json_t *places;
} Names;

#define NO_PLACE SIZE_MAX

void names_set(Names *names, const char *name, size_t place);

/* NO_PLACE if the name is not there. */
size_t names_find(const Names *names, const char *name);

/* Sets a name unless it is there already. */
void names_add(Names *names, const char *name, size_t place);

void names_free(Names *names);
