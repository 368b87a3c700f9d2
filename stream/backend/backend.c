#include "stream/backend/backend.h"

#include "base/suggest.h"

const char *const *backend_names(void) {
  static const char *const names[] = {"cuda",     "hip",        "cpu-avx512", "cpu-avx2",
                                      "cpu-neon", "cpu-scalar", "simt",       NULL};
  return names;
}

static Backend *open_named(const char *name, int device, bool bare, bool *broken, Error *error) {
  if (strcmp(name, "cuda") == 0) return cuda_open(device, bare, broken, error);
  if (strcmp(name, "hip") == 0) return hip_open(device, bare, broken, error);
  if (strcmp(name, "cpu-avx512") == 0) return cpu_open(BUILD_AVX512, error);
  if (strcmp(name, "cpu-avx2") == 0) return cpu_open(BUILD_AVX2, error);
  if (strcmp(name, "cpu-neon") == 0) return cpu_open(BUILD_NEON, error);
  if (strcmp(name, "cpu-scalar") == 0) return cpu_open(BUILD_SCALAR, error);
  if (strcmp(name, "simt") == 0) return simt_open(error);
  Suggestion nearest = {.wrong = name};
  suggest(&nearest, "auto");
  suggest(&nearest, "cpu");
  for (const char *const *known = backend_names(); *known; known++) suggest(&nearest, *known);
  error_set(error, "unknown back end '%s'%s", name, did_you_mean(&nearest));
  return NULL;
}

/* The fastest that opens, of those whose name begins with `prefix`. */
static Backend *open_fastest(const char *prefix, int device, bool bare, Error *error) {
  Backend *backend = NULL;
  Error passed_over = {0};
  for (const char *const *name = backend_names(); *name && !backend; name++) {
    if (strncmp(*name, prefix, strlen(prefix)) != 0) continue;
    bool broken = false;
    backend = open_named(*name, device, bare, &broken, error);
    if (broken && !*passed_over.message) passed_over = *error;
  }
  if (backend) backend->passed_over = passed_over;
  return backend;
}

static Backend *open_any(const char *name, int device, bool bare, Error *error) {
  if (strcmp(name, "auto") == 0) return open_fastest("", device, bare, error);
  if (strcmp(name, "cpu") == 0) return open_fastest("cpu", device, bare, error);
  return open_named(name, device, bare, &(bool){false}, error);
}

Backend *backend_open(const char *name, int device, Error *error) {
  return open_any(name, device, false, error);
}

Backend *backend_open_bare(const char *name, int device, Error *error) {
  return open_any(name, device, true, error);
}

void *backend_copy(Backend *backend, const void *data, size_t size, Error *error) {
  void *copy = backend->allocate(backend, size, error);
  if (copy) backend->upload(backend, copy, data, size);
  return copy;
}
