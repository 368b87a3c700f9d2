#include "main/trigger/strays.h"

#include "main/cli/json.h"

enum { TOO_MANY_STRAYS = 100, MAX_CAUSES = 10000 };

bool strays_add(Strays *strays, const Error *cause, uint32_t n_events, Error *error) {
  if (json_object_size(strays->counts) == MAX_CAUSES) strays_clear(strays);
  if (!strays->counts) strays->counts = json_object();
  const json_int_t count = json_count(strays->counts, cause->message) + n_events;
  json_object_set_new_nocheck(strays->counts, cause->message, json_integer(count));
  strays->latest = *cause;
  return count < TOO_MANY_STRAYS || FAIL(error, "%s", cause->message);
}

void strays_clear(Strays *strays) {
  json_decref(strays->counts);
  *strays = (Strays){0};
}
