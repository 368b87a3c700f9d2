#include "stream/plugin.h"

#include "base/buffer.h"
#include "stream/step.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

enum { MAX_PLUGIN_SIZE = 1 << 30 };

/* Tables are connected by the name of their type, so one name must mean one layout. */
static bool check_table(const TableType *table, Error *error) {
  size_t count;
  const Algorithm *const *known = all_algorithms(&count);
  for (size_t a = 0; a < count; a++)
    for (size_t p = 0; p < known[a]->n_parameters; p++) {
      const TableType *other = known[a]->parameters[p].table;
      if (other && strcmp(other->name, table->name) == 0 && !same_table_layout(other, table))
        return FAIL(error, "its table %s has other columns than that of %s: rebuild it",
                    table->name, known[a]->name);
    }
  return true;
}

static bool check_algorithm(const Algorithm *algorithm, Error *error) {
  if (find_algorithm(algorithm->name))
    return FAIL(error, "there is already an algorithm '%s'", algorithm->name);
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (algorithm->parameters[p].table && !check_table(algorithm->parameters[p].table, error))
      return false;
  return true;
}

static bool check_builds(const Kernel *kernel, Error *error) {
  size_t count;
  const Kernel *own = all_kernels(&count)[0];
  for (int build = 0; build < BUILDS; build++)
    if (own->entries[build] && !kernel->entries[build])
      return FAIL(error,
                  "its kernel %s lacks a build that the program has: rebuild it with the "
                  "default ROSSI_BUILDS",
                  kernel->name);
  return true;
}

static bool check_plugin(const Plugin *plugin, Error *error) {
  if (!plugin) return FAIL(error, "it is not a Rossi plug-in");
  if (plugin->interface != PLUGIN_INTERFACE)
    return FAIL(error,
                "it was built for interface %u, and this program has interface %d: rebuild it",
                plugin->interface, PLUGIN_INTERFACE);
  for (const Algorithm *const *a = plugin->algorithms; a != plugin->algorithms_end; a++)
    if (!check_algorithm(*a, error)) return false;
  for (const Kernel *const *k = plugin->kernels; k != plugin->kernels_end; k++)
    if (!check_builds(*k, error)) return false;
  return true;
}

static bool hash_file(const char *path, uint64_t *hash, Error *error) {
  Buffer file = {0};
  const bool ok = buffer_read_file(&file, path, MAX_PLUGIN_SIZE, error);
  if (ok) *hash = XXH64(file.data, file.size, 0);
  buffer_free(&file);
  return ok;
}

bool plugin_load(const char *path, Error *error) {
  char absolute[4096];
  if (!realpath(path, absolute)) return FAIL(error, "plug-in %s: %s", path, strerror(errno));
  /* Lazily, so that one which calls functions of another interface can still be told so. */
  void *library = dlopen(absolute, RTLD_LAZY | RTLD_GLOBAL);
  if (!library) return FAIL(error, "plug-in %s: %s", path, dlerror());
  const Plugin *plugin = dlsym(library, "rossi_plugin");
  uint64_t hash;
  if (!check_plugin(plugin, error) || !hash_file(absolute, &hash, error)) {
    dlclose(library);
    return FAIL_IN(error, "plug-in %s", path);
  }
  register_plugin(plugin, plugin->kernels != plugin->kernels_end ? copy_string(absolute) : NULL,
                  hash);
  return true;
}
