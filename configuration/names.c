/* A Jansson object serves as the hash table. */
#include "configuration/names.h"

void names_set(Names *names, const char *name, size_t place) {
  if (!names->places) names->places = json_object();
  json_object_set_new_nocheck(names->places, name, json_integer((json_int_t)place));
}

size_t names_find(const Names *names, const char *name) {
  const json_t *place = json_object_get(names->places, name);
  return place ? (size_t)json_integer_value(place) : NO_PLACE;
}

void names_add(Names *names, const char *name, size_t place) {
  if (names_find(names, name) == NO_PLACE) names_set(names, name, place);
}

void names_free(Names *names) {
  json_decref(names->places);
  names->places = NULL;
}
