/* The `cuda` and `hip` back ends: one queue on one card, and the modules of all kernels. */
#include "stream/backend/backend.h"

#include "base/resources.h"
#include "stream/backend/gpu/affinity.h"
#include "stream/backend/gpu/presence.h"
#include "stream/backend/gpu/transfer.h"
#include "stream/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PCI_DEVICES "/sys/bus/pci/devices"

enum { SLICE_EVENTS = 2000 };

/* By default a pool is this share of the card, up to what a slice of usual events needs with
 * room to spare. */
enum { POOLS_PER_CARD = 16, MAX_DEFAULT_POOL_MB = 1200 };

static const struct {
  const char *name, *extension, *compiler;
  uintptr_t extra_end;
} vendors[] = {
    [VENDOR_CUDA] = {"cuda", "fatbin", "nvcc", EXTRA_END_CUDA},
    [VENDOR_HIP] = {"hip", "hsaco", "hipcc", EXTRA_END_HIP},
};

typedef struct {
  const Kernel *kernel;
  size_t number; /* among all_kernels() */
  GpuModule module;
  bool owns_module;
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
  bool lacks_modules, counted, holds_context;
  GpuQueue queue;
  GpuEvent idle; /* a thread that waits for it sleeps, where one that waits for the queue spins */
  Transfers transfers;
  Buffer loaded;      /* an array of LoadedKernel */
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

static Path module_path(Vendor vendor, const Kernel *kernel) {
  const char *name = vendors[vendor].name, *extension = vendors[vendor].extension;
  const char *plugin = plugin_of(kernel);
  Path path;
  if (kernel->module[0] == '/') /* compiled at run time */
    snprintf(path.text, sizeof path.text, "%s", kernel->module);
  else if (plugin)
    snprintf(path.text, sizeof path.text, "%s.modules/%s/%s.%s", plugin, name, kernel->module,
             extension);
  else
    path = resource_path("%s/%s.%s", name, kernel->module, extension);
  return path;
}

static LoadedKernel load_kernel(Gpu *gpu, const Kernel *kernel) {
  const LoadedKernel *known = (LoadedKernel *)gpu->loaded.data;
  const size_t n_known = gpu->loaded.size / sizeof *known;
  for (size_t k = 0; k < n_known; k++)
    if (known[k].kernel == kernel) return known[k];

  LoadedKernel loaded = {.kernel = kernel};
  if (gpu->driver.failed) return loaded;
  size_t count;
  while (strcmp(all_kernels(&count)[loaded.number]->name, kernel->name) != 0) loaded.number++;
  for (size_t k = 0; k < n_known; k++)
    if (strcmp(known[k].kernel->module, kernel->module) == 0 &&
        plugin_of(known[k].kernel) == plugin_of(kernel))
      loaded.module = known[k].module;
  const Path path = module_path(gpu->driver.vendor, kernel);
  loaded.owns_module =
      !loaded.module && DRIVE(&gpu->driver, load_module, &loaded.module, path.text);
  if (!DRIVE(&gpu->driver, find_function, &loaded.function, loaded.module, kernel->name))
    error_prefix(&gpu->driver.failure, "cannot load %s on %s from %s", kernel->name,
                 gpu->backend.device, path.text);
  if (gpu->driver.vendor == VENDOR_CUDA && kernel->shared_size > UNASKED_SHARED_SIZE)
    (void)DRIVE(&gpu->driver, set_function_attribute, loaded.function, FUNCTION_MAX_SHARED_SIZE,
                (int)kernel->shared_size);
  buffer_append(&gpu->loaded, &loaded, sizeof loaded);
  return loaded;
}

static void gpu_launch(Backend *backend, const Kernel *kernel, const void *args, size_t size) {
  Gpu *gpu = (Gpu *)backend;
  const Launch *launch = args;
  const LoadedKernel loaded = load_kernel(gpu, kernel);
  const Stopwatch *stopwatch = backend->kernel_seconds ? start_stopwatch(gpu, loaded.number) : NULL;
  if (gpu->driver.failed) return;
  /* NOLINTBEGIN(performance-no-int-to-ptr): the drivers define these words as pointers */
  void *extra[] = {(void *)EXTRA_ARGUMENTS, (void *)args, (void *)EXTRA_SIZE, &size,
                   (void *)vendors[gpu->driver.vendor].extra_end};
  /* NOLINTEND(performance-no-int-to-ptr) */
  if (!DRIVE(&gpu->driver, launch, loaded.function, launch_blocks(launch), 1, 1, kernel->threads, 1,
             1, launch->shared_size, gpu->queue, NULL, extra))
    error_prefix(&gpu->driver.failure, "kernel %s", kernel->name);
  if (stopwatch) (void)DRIVE(&gpu->driver, record_event, stopwatch->end, gpu->queue);
}

static bool gpu_wait(Backend *backend, Error *error) {
  Gpu *gpu = (Gpu *)backend;
  (void)DRIVE(&gpu->driver, record_event, gpu->idle, gpu->queue);
  (void)DRIVE(&gpu->driver, wait_for_event, gpu->idle);
  (void)DRIVE(&gpu->driver, wait_for_queue, gpu->queue); /* for its errors */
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
  if (gpu->idle) DRIVE_ANYWAY(driver, destroy_event, gpu->idle);
  if (gpu->queue) DRIVE_ANYWAY(driver, destroy_queue, gpu->queue);
  const LoadedKernel *loaded = (LoadedKernel *)gpu->loaded.data;
  for (size_t k = 0; k < gpu->loaded.size / sizeof *loaded; k++)
    if (loaded[k].owns_module) DRIVE_ANYWAY(driver, unload_module, loaded[k].module);
  if (gpu->holds_context) DRIVE_ANYWAY(driver, release_context, gpu->device);
  buffer_free(&gpu->stopwatches);
  buffer_free(&gpu->loaded);
  free(gpu);
}

/* Makes the card this thread's. All streams on a card share its primary context. */
static bool attach(Gpu *gpu, Error *error) {
  Driver *driver = &gpu->driver;
  int count;
  if (!DRIVE(driver, init, 0) || !DRIVE(driver, count_devices, &count)) return report(gpu, error);
  gpu->backend.n_devices = count;
  gpu->counted = true;
  if (gpu->number < 0 || gpu->number >= count)
    return FAIL(error, "there is no %s device %d: the driver sees %d", gpu->backend.name,
                gpu->number, count);
  (void)DRIVE(driver, get_device, &gpu->device, gpu->number);
  (void)DRIVE(driver, name_device, gpu->backend.device, sizeof gpu->backend.device - 1,
              gpu->device);
  size_t bytes = 0;
  (void)DRIVE(driver, size_device, &bytes, gpu->device);
  gpu->backend.memory_size = bytes;
  const int share_mb = (int)(bytes / POOLS_PER_CARD >> 20);
  gpu->backend.default_pool_size = (size_t)min_int(share_mb, MAX_DEFAULT_POOL_MB) << 20;
  char address[32] = "";
  if (DRIVE(driver, locate_device, address, sizeof address - 1, gpu->device))
    pin_near_device(PCI_DEVICES, address);
  if (driver->vendor == VENDOR_CUDA) {
    int major = 0, minor = 0;
    (void)DRIVE(driver, get_attribute, &major, ATTRIBUTE_MAJOR, gpu->device);
    (void)DRIVE(driver, get_attribute, &minor, ATTRIBUTE_MINOR, gpu->device);
    gpu->backend.architecture = 10 * major + minor;
    GpuContext context = NULL;
    gpu->holds_context = DRIVE(driver, retain_context, &context, gpu->device);
    (void)DRIVE(driver, set_context, context);
  } else {
    (void)DRIVE(driver, set_device, gpu->number);
  }
  return report(gpu, error);
}

/* Before the driver is touched, since starting it can take seconds. */
static bool find_modules(Vendor vendor, const Kernel *const *kernels, size_t count, Error *error) {
  for (size_t k = 0; k < count; k++) {
    const Path path = module_path(vendor, kernels[k]);
    if (access(path.text, R_OK) != 0)
      return FAIL(error, "the module %.800s is missing: build with %s installed", path.text,
                  vendors[vendor].compiler);
  }
  return true;
}

static bool start(Gpu *gpu, Vendor vendor, bool bare, Error *error) {
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  if (bare) count = 0;
  gpu->lacks_modules = !find_modules(vendor, kernels, count, error);
  if (gpu->lacks_modules || !driver_load(&gpu->driver, vendor, error) || !attach(gpu, error))
    return false;
  for (size_t k = 0; k < count; k++) load_kernel(gpu, kernels[k]);
  GpuQueue queue;
  if (!DRIVE(&gpu->driver, create_queue, &queue, QUEUE_NON_BLOCKING)) return report(gpu, error);
  gpu->queue = queue;
  GpuEvent idle;
  if (DRIVE(&gpu->driver, create_event, &idle, EVENT_UNTIMED | EVENT_SLEEPING)) gpu->idle = idle;
  transfers_open(&gpu->transfers, &gpu->driver, gpu->queue);
  return report(gpu, error);
}

/* After start() has failed. A driver's library alone proves no card, as it comes with a toolkit. */
static bool is_broken(Gpu *gpu, Vendor vendor) {
  Driver *driver = &gpu->driver;
  if (gpu->lacks_modules) {
    if (driver_is_named(vendor) || card_is_fitted(PCI_DEVICES, vendor))
      driver_load(driver, vendor, &(Error){0});
    return driver->found;
  }
  const bool sees_none = gpu->counted ? !gpu->backend.n_devices : driver_sees_no_card(driver);
  return driver->found && (!sees_none || card_is_fitted(PCI_DEVICES, vendor));
}

static Backend *gpu_open(Vendor vendor, int number, bool bare, bool *broken, Error *error) {
  Gpu *gpu = allocate(1, sizeof *gpu);
  gpu->backend = (Backend){.like_gpu = true,
                           .slice_events = SLICE_EVENTS,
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
  if (start(gpu, vendor, bare, error)) return &gpu->backend;
  *broken = is_broken(gpu, vendor);
  gpu_close(&gpu->backend);
  return NULL;
}

Backend *cuda_open(int device, bool bare, bool *broken, Error *error) {
  return gpu_open(VENDOR_CUDA, device, bare, broken, error);
}
Backend *hip_open(int device, bool bare, bool *broken, Error *error) {
  return gpu_open(VENDOR_HIP, device, bare, broken, error);
}
