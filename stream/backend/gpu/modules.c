#include "stream/backend/gpu/modules.h"

#include "base/buffer.h"
#include "stream/plugin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct {
  const char *folder, *extension, *compiler;
} vendors[] = {
    [VENDOR_CUDA] = {"cuda", "fatbin", "nvcc"},
    [VENDOR_HIP] = {"hip", "hsaco", "hipcc"},
};

typedef struct {
  char *path;
  GpuModule module;
} Loaded;

struct Modules {
  pthread_mutex_t lock;
  int users;
  Buffer loaded;
};

Modules *modules_create(void) {
  Modules *modules = allocate(1, sizeof *modules);
  *modules = (Modules){.lock = PTHREAD_MUTEX_INITIALIZER, .users = 1};
  return modules;
}

Modules *modules_join(Modules *modules) {
  pthread_mutex_lock(&modules->lock);
  modules->users++;
  pthread_mutex_unlock(&modules->lock);
  return modules;
}

void modules_leave(Modules *modules, Driver *driver) {
  if (!modules) return;
  pthread_mutex_lock(&modules->lock);
  const bool is_last = --modules->users == 0;
  pthread_mutex_unlock(&modules->lock);
  if (!is_last) return;
  const Loaded *loaded = (const Loaded *)modules->loaded.data;
  for (size_t m = 0; m < modules->loaded.size / sizeof *loaded; m++) {
    DRIVE_ANYWAY(driver, unload_module, loaded[m].module);
    free(loaded[m].path);
  }
  buffer_free(&modules->loaded);
  free(modules);
}

Path module_path(Vendor vendor, const Kernel *kernel) {
  const char *folder = vendors[vendor].folder, *extension = vendors[vendor].extension;
  const char *plugin = plugin_of(kernel);
  Path path;
  if (kernel->module[0] == '/') /* compiled at run time */
    snprintf(path.text, sizeof path.text, "%s", kernel->module);
  else if (plugin)
    snprintf(path.text, sizeof path.text, "%s.modules/%s/%s.%s", plugin, folder, kernel->module,
             extension);
  else
    path = resource_path("%s/%s.%s", folder, kernel->module, extension);
  return path;
}

bool modules_exist(Vendor vendor, Error *error) {
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  for (size_t k = 0; k < count; k++) {
    const Path path = module_path(vendor, kernels[k]);
    if (access(path.text, R_OK) != 0)
      return FAIL(error, "the module %.800s is missing: build with %s installed", path.text,
                  vendors[vendor].compiler);
  }
  return true;
}

static GpuModule load_once(Modules *modules, Driver *driver, const char *path) {
  const Loaded *known = (const Loaded *)modules->loaded.data;
  for (size_t m = 0; m < modules->loaded.size / sizeof *known; m++)
    if (strcmp(known[m].path, path) == 0) return known[m].module;
  GpuModule module;
  if (!DRIVE(driver, load_module, &module, path)) return NULL;
  buffer_append(&modules->loaded, &(Loaded){copy_string(path), module}, sizeof(Loaded));
  return module;
}

GpuFunction modules_find(Modules *modules, Driver *driver, const Kernel *kernel) {
  GpuFunction function = NULL;
  if (driver->failed) return function;
  const Path path = module_path(driver->vendor, kernel);
  pthread_mutex_lock(&modules->lock);
  GpuModule module = load_once(modules, driver, path.text);
  if (!DRIVE(driver, find_function, &function, module, kernel->name))
    error_prefix(&driver->failure, "cannot load %s from %s", kernel->name, path.text);
  if (driver->vendor == VENDOR_CUDA && kernel->shared_size > UNASKED_SHARED_SIZE)
    (void)DRIVE(driver, set_function_attribute, function, FUNCTION_MAX_SHARED_SIZE,
                (int)kernel->shared_size);
  pthread_mutex_unlock(&modules->lock);
  return function;
}
