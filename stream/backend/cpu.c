/* Runs kernels in the stream's own thread, one block after another, on vector lanes. */
#include "stream/backend/backend.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

/* So many events share the cost of the host steps, and their tables about fit a core's own cache.
 * With more, they spill into the cache that it shares, where busy neighbours push them out. */
enum { SLICE_EVENTS = 4, HUGE_PAGE = 2 << 20 };

static void *cpu_allocate(UNUSED Backend *backend, size_t size, Error *error) {
  void *memory;
  const int status =
      posix_memalign(&memory, size < HUGE_PAGE ? SCRATCH_ALIGNMENT : HUGE_PAGE, size);
  if (status) {
    error_set(error, "cannot allocate %zu MB: %s", size >> 20, strerror(status));
    return NULL;
  }
  if (size >= HUGE_PAGE) madvise(memory, size, MADV_HUGEPAGE); /* only a hint */
  return memory;
}

static void cpu_release(UNUSED Backend *backend, void *memory) { free(memory); }

static void cpu_copy(UNUSED Backend *backend, void *to, const void *from, size_t size) {
  memcpy(to, from, size);
}

static void cpu_zero(UNUSED Backend *backend, void *memory, size_t size) {
  memset(memory, 0, size);
}

static void cpu_launch(Backend *backend, const Kernel *kernel, const void *args,
                       UNUSED size_t size) {
  kernel->entries[backend->build](args);
}

static bool cpu_wait(UNUSED Backend *backend, UNUSED Error *error) { return true; }

static Backend *cpu_open_beside(const Backend *backend, Error *error) {
  return backend_open(backend->name, 0, error);
}

static void cpu_close(Backend *backend) { free(backend); }

static bool processor_runs(KernelBuild build) {
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  if (build == BUILD_AVX2) return avx2;
  if (build == BUILD_AVX512)
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
  return build == BUILD_SCALAR || build == BUILD_NEON; /* which every 64-bit Arm processor has */
}

static void name_processor(char *name, size_t size) {
  snprintf(name, size, "CPU");
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file) return;
  char line[256], model[128];
  while (fgets(line, sizeof line, file))
    if (sscanf(line, "model name : %127[^\n]", model) == 1) {
      snprintf(name, size, "%s", model);
      break;
    }
  fclose(file);
}

Backend *cpu_open(KernelBuild build, Error *error) {
  static const char *const names[BUILDS] = {[BUILD_SCALAR] = "scalar",
                                            [BUILD_AVX2] = "avx2",
                                            [BUILD_AVX512] = "avx512",
                                            [BUILD_NEON] = "neon"};
  size_t n_kernels;
  const bool built = all_kernels(&n_kernels)[0]->entries[build];
  if (!built || !processor_runs(build)) {
    error_set(error, built ? "this processor cannot run %s" : "this build has no %s kernels",
              names[build]);
    return NULL;
  }
  Backend *cpu = allocate(1, sizeof *cpu);
  *cpu = (Backend){.host_memory = true,
                   .slice_events = SLICE_EVENTS,
                   .default_pool_size = (size_t)64 << 20,
                   .allocate = cpu_allocate,
                   .release = cpu_release,
                   .upload = cpu_copy,
                   .download = cpu_copy,
                   .zero = cpu_zero,
                   .launch = cpu_launch,
                   .wait = cpu_wait,
                   .finish = cpu_wait,
                   .open_beside = cpu_open_beside,
                   .close = cpu_close,
                   .build = build};
  snprintf(cpu->name, sizeof cpu->name, "cpu-%s", names[build]);
  name_processor(cpu->device, sizeof cpu->device);
  return cpu;
}
