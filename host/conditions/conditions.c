#include "host/conditions/conditions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The linker marks the ends of the section that CONDITION_TYPE fills. */
extern const ConditionType *const first_condition[] __asm__("__start_rossi_conditions");
extern const ConditionType *const end_of_conditions[] __asm__("__stop_rossi_conditions");

/* Kernels read the largest tables here and there, and on small pages most such reads would miss the
 * TLB as well as the cache. */
static void *allocate_table(size_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  const size_t padded = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
  void *table;
  if (size < HUGE_PAGE / 2 || posix_memalign(&table, HUGE_PAGE, padded) != 0)
    return allocate(1, size);
  madvise(table, padded, MADV_HUGEPAGE); /* only a hint */
  return memset(table, 0, size);
}

void *condition_build(const char *name, const Geometry *geometry, size_t *size, Error *error) {
  for (const ConditionType *const *type = first_condition; type != end_of_conditions; type++) {
    if (strcmp((*type)->name, name) != 0) continue;
    void *table = allocate_table((*type)->size);
    if (size) *size = (*type)->size;
    if ((*type)->build(geometry, table, error)) return table;
    free(table);
    return NULL;
  }
  error_set(error, "there is no conditions table of type %s", name);
  return NULL;
}
