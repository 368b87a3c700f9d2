#include "host/conditions/conditions.h"

#include <stdlib.h>
#include <string.h>

/* The linker marks the ends of the section that CONDITION_TYPE fills. */
extern const ConditionType *const first_condition[] __asm__("__start_rossi_conditions");
extern const ConditionType *const end_of_conditions[] __asm__("__stop_rossi_conditions");

void *condition_build(const char *name, const Geometry *geometry, size_t *size, Error *error) {
  for (const ConditionType *const *type = first_condition; type != end_of_conditions; type++) {
    if (strcmp((*type)->name, name) != 0) continue;
    void *table = allocate(1, (*type)->size);
    if (size) *size = (*type)->size;
    if ((*type)->build(geometry, table, error)) return table;
    free(table);
    return NULL;
  }
  error_set(error, "there is no conditions table of type %s", name);
  return NULL;
}
