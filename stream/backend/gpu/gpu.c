/* The `cuda` and `hip` back ends: one queue on one card, and the modules of all kernels. */
#include "stream/backend/backend.h"

#include "base/resources.h"
#include "stream/backend/gpu/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SLICE_EVENTS = 2000 };

/* By default a pool is this share of the card, so that eight streams fit, up to a limit. */
enum { POOLS_PER_CARD = 16, MAX_DEFAULT_POOL_MB = 2048 };

static const struct {
  const char *name, *extension, *compiler;
  uintptr_t extra_end;
} vendors[] = {
    [VENDOR_CUDA] = {"cuda", "fatbin", "nvcc", EXTRA_END_CUDA},
    [VENDOR_HIP] = {"hip", "hsaco", "hipcc", EXTRA_END_HIP},
};

typedef struct {
  GpuModule module; /* held by the first kernel of each module */
  GpuFunction function;
} LoadedKernel;

typedef struct {
  GpuEvent start, end;
  size_t kernel;
} Stopwatch;

typedef struct {
  Backend backend;
  Driver driver;
  int number, device;
  bool holds_context;
  GpuQueue queue;
  Transfers transfers;
  const Kernel *const *kernels;
  LoadedKernel *loaded;
  size_t n_kernels;
  Buffer stopwatches; /* the first n_timing of them time the launches since the last wait */
  size_t n_timing;
} Gpu;

static bool report(const Gpu *gpu, Error *error) {
  if (!gpu->driver.failed) return true;
  return FAIL(error, "%s device %d: %s", gpu->backend.name, gpu->number,
              gpu->driver.failure.message);
}

static void *gpu_allocate(Backend *backend, size_t size, Error *error) {
  Gpu *gpu = (Gpu *)backend;
  GpuAddress memory;
  const bool failed_before = gpu->driver.failed;
  if (DRIVE(&gpu->driver, allocate, &memory, size ? size : 1)) return memory;
  if (!failed_before) error_prefix(&gpu->driver.failure, "cannot allocate %zu MB", size >> 20);
  report(gpu, error);
  return NULL;
}

static void gpu_release(Backend *backend, void *memory) {
  Gpu *gpu = (Gpu *)backend;
  if (!memory) return;
  DRIVE_ANYWAY(&gpu->driver, wait_for_queue, gpu->queue);
  DRIVE_ANYWAY(&gpu->driver, release, memory);
}

static void *gpu_stage(Backend *backend) { return transfers_stage(&((Gpu *)backend)->transfers); }

static void gpu_upload(Backend *backend, void *device, const void *host, size_t size) {
  transfers_upload(&((Gpu *)backend)->transfers, device, host, size);
}

static void gpu_download(Backend *backend, void *host, const void *device, size_t size) {
  transfers_download(&((Gpu *)backend)->transfers, host, device, size);
}

static void gpu_zero(Backend *backend, void *device, size_t size) {
  Gpu *gpu = (Gpu *)backend;
  if (size) (void)DRIVE(&gpu->driver, fill, device, 0, size, gpu->queue);
}

static Stopwatch *start_stopwatch(Gpu *gpu, size_t kernel) {
  if (gpu->n_timing * sizeof(Stopwatch) == gpu->stopwatches.size) {
    Stopwatch fresh = {0};
    GpuEvent event;
    if (DRIVE(&gpu->driver, create_event, &event, 0)) fresh.start = event;
    if (DRIVE(&gpu->driver, create_event, &event, 0)) fresh.end = event;
    buffer_append(&gpu->stopwatches, &fresh, sizeof fresh);
  }
  Stopwatch *stopwatch = (Stopwatch *)gpu->stopwatches.data + gpu->n_timing++;
  stopwatch->kernel = kernel;
  (void)DRIVE(&gpu->driver, record_event, stopwatch->start, gpu->queue);
  return stopwatch;
}

static void gpu_launch(Backend *backend, const Kernel *kernel, const void *args, size_t size) {
  Gpu *gpu = (Gpu *)backend;
  const Launch *launch = args;
  size_t k = 0;
  while (gpu->kernels[k] != kernel) k++;
  const Stopwatch *stopwatch = backend->kernel_seconds ? start_stopwatch(gpu, k) : NULL;
  if (gpu->driver.failed) return;
  /* NOLINTBEGIN(performance-no-int-to-ptr): the drivers define these words as pointers */
  void *extra[] = {(void *)EXTRA_ARGUMENTS, (void *)args, (void *)EXTRA_SIZE, &size,
                   (void *)vendors[gpu->driver.vendor].extra_end};
  /* NOLINTEND(performance-no-int-to-ptr) */
  if (!DRIVE(&gpu->driver, launch, gpu->loaded[k].function, launch_blocks(launch, kernel->threads),
             1, 1, kernel->threads, 1, 1, launch->shared_size, gpu->queue, NULL, extra))
    error_prefix(&gpu->driver.failure, "kernel %s", kernel->name);
  if (stopwatch) (void)DRIVE(&gpu->driver, record_event, stopwatch->end, gpu->queue);
}

static bool gpu_wait(Backend *backend, Error *error) {
  Gpu *gpu = (Gpu *)backend;
  (void)DRIVE(&gpu->driver, wait_for_queue, gpu->queue);
  transfers_finish(&gpu->transfers);
  for (size_t s = 0; s < gpu->n_timing; s++) {
    const Stopwatch *stopwatch = (Stopwatch *)gpu->stopwatches.data + s;
    float milliseconds;
    if (DRIVE(&gpu->driver, time_events, &milliseconds, stopwatch->start, stopwatch->end))
      backend->kernel_seconds[stopwatch->kernel] += 1e-3 * milliseconds;
  }
  gpu->n_timing = 0;
  return report(gpu, error);
}

static void gpu_close(Backend *backend) {
  Gpu *gpu = (Gpu *)backend;
  Driver *driver = &gpu->driver;
  if (gpu->queue) DRIVE_ANYWAY(driver, wait_for_queue, gpu->queue);
  for (size_t s = 0; s < gpu->stopwatches.size / sizeof(Stopwatch); s++) {
    const Stopwatch *stopwatch = (Stopwatch *)gpu->stopwatches.data + s;
    if (stopwatch->start) DRIVE_ANYWAY(driver, destroy_event, stopwatch->start);
    if (stopwatch->end) DRIVE_ANYWAY(driver, destroy_event, stopwatch->end);
  }
  transfers_close(&gpu->transfers);
  if (gpu->queue) DRIVE_ANYWAY(driver, destroy_queue, gpu->queue);
  for (size_t k = 0; k < gpu->n_kernels; k++)
    if (gpu->loaded[k].module) DRIVE_ANYWAY(driver, unload_module, gpu->loaded[k].module);
  if (gpu->holds_context) DRIVE_ANYWAY(driver, release_context, gpu->device);
  buffer_free(&gpu->stopwatches);
  free(gpu->loaded);
  free(gpu);
}

/* Makes the card this thread's. All streams on a card share its primary context. */
static bool attach(Gpu *gpu, Error *error) {
  Driver *driver = &gpu->driver;
  int count;
  if (!DRIVE(driver, init, 0) || !DRIVE(driver, count_devices, &count)) return report(gpu, error);
  gpu->backend.n_devices = count;
  if (gpu->number < 0 || gpu->number >= count)
    return FAIL(error, "there is no %s device %d: the driver sees %d", gpu->backend.name,
                gpu->number, count);
  (void)DRIVE(driver, get_device, &gpu->device, gpu->number);
  (void)DRIVE(driver, name_device, gpu->backend.device, sizeof gpu->backend.device - 1,
              gpu->device);
  size_t bytes = 0;
  (void)DRIVE(driver, size_device, &bytes, gpu->device);
  const int share_mb = (int)(bytes / POOLS_PER_CARD >> 20);
  gpu->backend.default_pool_size = (size_t)min_int(share_mb, MAX_DEFAULT_POOL_MB) << 20;
  if (driver->vendor == VENDOR_CUDA) {
    GpuContext context = NULL;
    gpu->holds_context = DRIVE(driver, retain_context, &context, gpu->device);
    (void)DRIVE(driver, set_context, context);
  } else {
    (void)DRIVE(driver, set_device, gpu->number);
  }
  return report(gpu, error);
}

static Path module_path(Vendor vendor, const Kernel *kernel) {
  return resource_path("%s/%s.%s", vendors[vendor].name, kernel->module, vendors[vendor].extension);
}

/* Before the driver is touched, since starting it can take seconds. */
static bool find_modules(const Gpu *gpu, Vendor vendor, Error *error) {
  for (size_t k = 0; k < gpu->n_kernels; k++) {
    const Path path = module_path(vendor, gpu->kernels[k]);
    if (access(path.text, R_OK) != 0)
      return FAIL(error, "the module %.800s is missing: build with %s installed", path.text,
                  vendors[vendor].compiler);
  }
  return true;
}

static bool load_kernel(Gpu *gpu, size_t k, Error *error) {
  const Kernel *kernel = gpu->kernels[k];
  const Path path = module_path(gpu->driver.vendor, kernel);
  size_t first = 0;
  while (strcmp(gpu->kernels[first]->module, kernel->module) != 0) first++;
  GpuModule module;
  if (first == k && DRIVE(&gpu->driver, load_module, &module, path.text))
    gpu->loaded[k].module = module;
  if (DRIVE(&gpu->driver, find_function, &gpu->loaded[k].function, gpu->loaded[first].module,
            kernel->name))
    return true;
  error_prefix(&gpu->driver.failure, "cannot load %s on %s from %s", kernel->name,
               gpu->backend.device, path.text);
  return report(gpu, error);
}

static bool start(Gpu *gpu, Vendor vendor, Error *error) {
  if (!find_modules(gpu, vendor, error) || !driver_load(&gpu->driver, vendor, error) ||
      !attach(gpu, error))
    return false;
  for (size_t k = 0; k < gpu->n_kernels; k++)
    if (!load_kernel(gpu, k, error)) return false;
  GpuQueue queue;
  if (DRIVE(&gpu->driver, create_queue, &queue, QUEUE_NON_BLOCKING)) gpu->queue = queue;
  transfers_open(&gpu->transfers, &gpu->driver, gpu->queue);
  return report(gpu, error);
}

static Backend *gpu_open(Vendor vendor, int number, Error *error) {
  Gpu *gpu = allocate(1, sizeof *gpu);
  gpu->backend = (Backend){.slice_events = SLICE_EVENTS,
                           .allocate = gpu_allocate,
                           .release = gpu_release,
                           .stage = gpu_stage,
                           .upload = gpu_upload,
                           .download = gpu_download,
                           .zero = gpu_zero,
                           .launch = gpu_launch,
                           .wait = gpu_wait,
                           .close = gpu_close};
  snprintf(gpu->backend.name, sizeof gpu->backend.name, "%s", vendors[vendor].name);
  gpu->number = number;
  gpu->kernels = all_kernels(&gpu->n_kernels);
  gpu->loaded = allocate(gpu->n_kernels, sizeof *gpu->loaded);
  if (start(gpu, vendor, error)) return &gpu->backend;
  gpu_close(&gpu->backend);
  return NULL;
}

Backend *cuda_open(int device, Error *error) { return gpu_open(VENDOR_CUDA, device, error); }
Backend *hip_open(int device, Error *error) { return gpu_open(VENDOR_HIP, device, error); }
