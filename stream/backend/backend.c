#include "stream/backend/backend.h"

const char *const *backend_names(void) {
  static const char *const names[] = {"cpu-avx512", "cpu-avx2", "cpu-scalar", NULL};
  return names;
}

static Backend *open_best_cpu(Error *error) {
  Backend *backend = cpu_open(BUILD_AVX512, error);
  if (!backend) backend = cpu_open(BUILD_AVX2, error);
  return backend ? backend : cpu_open(BUILD_SCALAR, error);
}

Backend *backend_open(const char *name, UNUSED int device, Error *error) {
  if (strcmp(name, "auto") == 0 || strcmp(name, "cpu") == 0) return open_best_cpu(error);
  if (strcmp(name, "cpu-avx512") == 0) return cpu_open(BUILD_AVX512, error);
  if (strcmp(name, "cpu-avx2") == 0) return cpu_open(BUILD_AVX2, error);
  if (strcmp(name, "cpu-scalar") == 0) return cpu_open(BUILD_SCALAR, error);
  error_set(error, "unknown back end '%s'", name);
  return NULL;
}
