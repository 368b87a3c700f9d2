/* The algorithms and kernels that files have registered, between the linker's section bounds. */
#include "stream/algorithm.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
__attribute__((weak)) /* a program may have kernels alone */
extern const Algorithm *const __start_rossi_algorithms[], *const __stop_rossi_algorithms[];
extern const Kernel *const __start_rossi_kernels[], *const __stop_rossi_kernels[];
/* NOLINTEND(bugprone-reserved-identifier) */

const Algorithm *const *all_algorithms(size_t *count) {
  *count = (size_t)(__stop_rossi_algorithms - __start_rossi_algorithms);
  return __start_rossi_algorithms;
}

const Kernel *const *all_kernels(size_t *count) {
  *count = (size_t)(__stop_rossi_kernels - __start_rossi_kernels);
  return __start_rossi_kernels;
}

const Algorithm *find_algorithm(const char *name) {
  size_t count;
  const Algorithm *const *algorithms = all_algorithms(&count);
  for (size_t i = 0; i < count; i++)
    if (strcmp(algorithms[i]->name, name) == 0) return algorithms[i];
  return NULL;
}
