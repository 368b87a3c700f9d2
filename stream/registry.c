/* The algorithms and kernels that files have registered, between the linker's section bounds, and
 * those of plug-ins. */
#include "base/buffer.h"
#include "base/suggest.h"
#include "stream/plugin.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
__attribute__((weak)) /* a program may have kernels alone */
extern const Algorithm *const __start_rossi_algorithms[],
    *const __stop_rossi_algorithms[];
extern const Kernel *const __start_rossi_kernels[], *const __stop_rossi_kernels[];
/* NOLINTEND(bugprone-reserved-identifier) */

/* Arrays. Like the libraries that they point into, they belong to the process, and never change
 * once it has threads. */
static Buffer algorithms, kernels, plugin_of_kernel, hash_of_algorithm;

const Algorithm *const *all_algorithms(size_t *count) {
  *count = algorithms.size / sizeof(void *);
  return (const Algorithm **)algorithms.data;
}

const Kernel *const *all_kernels(size_t *count) {
  *count = kernels.size / sizeof(void *);
  return (const Kernel **)kernels.data;
}

const Algorithm *find_algorithm(const char *name) {
  size_t count;
  const Algorithm *const *known = all_algorithms(&count);
  for (size_t i = 0; i < count; i++)
    if (strcmp(known[i]->name, name) == 0) return known[i];
  return NULL;
}

const Algorithm *require_algorithm(const char *name, Error *error) {
  const Algorithm *found = find_algorithm(name);
  if (found) return found;
  Suggestion nearest = {.wrong = name};
  for (size_t a = 0; a < algorithms.size / sizeof(void *); a++)
    suggest(&nearest, ((const Algorithm **)algorithms.data)[a]->name);
  error_set(error, "there is no algorithm '%.128s'%s", name, did_you_mean(&nearest));
  return NULL;
}

void register_plugin(const Plugin *plugin, const char *path, uint64_t hash) {
  for (const Algorithm *const *a = plugin->algorithms; a != plugin->algorithms_end; a++) {
    buffer_append(&algorithms, a, sizeof(void *));
    buffer_append(&hash_of_algorithm, &hash, sizeof hash);
  }
  for (const Kernel *const *k = plugin->kernels; k != plugin->kernels_end; k++) {
    buffer_append(&kernels, k, sizeof(void *));
    buffer_append(&plugin_of_kernel, &path, sizeof path);
  }
}

__attribute__((constructor)) static void register_program(void) {
  const Plugin program = {PLUGIN_INTERFACE, __start_rossi_algorithms, __stop_rossi_algorithms,
                          __start_rossi_kernels, __stop_rossi_kernels};
  register_plugin(&program, NULL, 0);
}

uint64_t plugin_hash(const Algorithm *algorithm) {
  for (size_t a = 0; a < algorithms.size / sizeof(void *); a++)
    if (((const Algorithm **)algorithms.data)[a] == algorithm)
      return ((const uint64_t *)hash_of_algorithm.data)[a];
  return 0;
}

const char *plugin_of(const Kernel *kernel) {
  for (size_t k = 0; k < kernels.size / sizeof(void *); k++)
    if (((const Kernel **)kernels.data)[k] == kernel)
      return ((const char **)plugin_of_kernel.data)[k];
  return NULL;
}
