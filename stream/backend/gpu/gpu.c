/* The `cuda` and `hip` back ends: one queue on one card. */
#include "stream/backend/backend.h"

#include "stream/backend/gpu/affinity.h"
#include "stream/backend/gpu/modules.h"
#include "stream/backend/gpu/pinning.h"
#include "stream/backend/gpu/presence.h"
#include "stream/backend/gpu/transfer.h"

#include <stdio.h>
#include <stdlib.h>

#define PCI_DEVICES "/sys/bus/pci/devices"

enum { SLICE_EVENTS = 2000 };

/* By default a pool is this share of the card, up to what a slice of usual events needs with
 * room to spare. */
enum { POOLS_PER_CARD = 16, MAX_DEFAULT_POOL_MB = 1200 };

typedef struct {
  const Kernel *kernel;
  size_t number; /* among all_kernels() */
  GpuFunction function;
} LoadedKernel;

typedef struct {
  GpuEvent start, end;
  size_t kernel;
} Stopwatch;

typedef struct {
  Backend backend;
  Driver driver;
  int device;
  bool lacks_modules, counted, holds_context;
  GpuQueue queue;
  GpuEvent idle; /* a thread that waits for it sleeps, where one that waits for the queue spins */
  Modules *modules;
  Commands commands;
  Transfers transfers;
  Buffer loaded;      /* an array of LoadedKernel */
  Buffer stopwatches; /* the first n_timing of them time the launches since the last wait */
  size_t n_timing;
} Gpu;

static bool report(const Gpu *gpu, Error *error) {
  if (!gpu->driver.failed) return true;
  return FAIL(error, "%s device %d: %s", gpu->backend.name, gpu->backend.number,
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
  commands_submit(&gpu->commands, false);
  DRIVE_ANYWAY(&gpu->driver, wait_for_queue, gpu->queue);
  DRIVE_ANYWAY(&gpu->driver, release, memory);
}

static void *gpu_stage(Backend *backend, size_t size) {
  return transfers_stage(&((Gpu *)backend)->transfers, size);
}

static const uint8_t *gpu_reach(Backend *backend, Pinnable memory, bool at_once) {
  Gpu *gpu = (Gpu *)backend;
  return reach_host_memory(&gpu->driver, gpu->device, memory, at_once);
}

static void gpu_upload(Backend *backend, void *device, const void *host, size_t size) {
  transfers_upload(&((Gpu *)backend)->transfers, device, host, size);
}

static void gpu_download(Backend *backend, void *host, const void *device, size_t size) {
  transfers_download(&((Gpu *)backend)->transfers, host, device, size);
}

static void gpu_zero(Backend *backend, void *device, size_t size) {
  commands_zero(&((Gpu *)backend)->commands, device, size);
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
  commands_mark(&gpu->commands, stopwatch->start);
  return stopwatch;
}

static LoadedKernel load_kernel(Gpu *gpu, const Kernel *kernel) {
  const LoadedKernel *known = (LoadedKernel *)gpu->loaded.data;
  for (size_t k = 0; k < gpu->loaded.size / sizeof *known; k++)
    if (known[k].kernel == kernel) return known[k];
  LoadedKernel loaded = {kernel, .function = modules_find(gpu->modules, &gpu->driver, kernel)};
  size_t count;
  while (strcmp(all_kernels(&count)[loaded.number]->name, kernel->name) != 0) loaded.number++;
  buffer_append(&gpu->loaded, &loaded, sizeof loaded);
  return loaded;
}

static void gpu_launch(Backend *backend, const Kernel *kernel, const void *args, size_t size) {
  Gpu *gpu = (Gpu *)backend;
  const LoadedKernel loaded = load_kernel(gpu, kernel);
  const Stopwatch *stopwatch = backend->kernel_seconds ? start_stopwatch(gpu, loaded.number) : NULL;
  commands_launch(&gpu->commands, kernel, loaded.function, args, size);
  if (stopwatch) commands_mark(&gpu->commands, stopwatch->end);
  if (backend->is_traced) commands_submit(&gpu->commands, false);
}

static bool gpu_wait(Backend *backend, Error *error) {
  Gpu *gpu = (Gpu *)backend;
  commands_submit(&gpu->commands, false);
  (void)DRIVE(&gpu->driver, record_event, gpu->idle, gpu->queue);
  (void)DRIVE(&gpu->driver, wait_for_event, gpu->idle);
  /* For its errors, and so that no copy is still under way after one. */
  DRIVE_ANYWAY(&gpu->driver, wait_for_queue, gpu->queue);
  transfers_finish(&gpu->transfers);
  for (size_t s = 0; s < gpu->n_timing; s++) {
    const Stopwatch *stopwatch = (Stopwatch *)gpu->stopwatches.data + s;
    float milliseconds;
    if (DRIVE(&gpu->driver, time_events, &milliseconds, stopwatch->start, stopwatch->end))
      backend->kernel_seconds[stopwatch->kernel] += 1e-3 * milliseconds;
  }
  gpu->n_timing = 0;
  backend->driver_calls = gpu->driver.n_calls;
  return report(gpu, error);
}

static bool gpu_finish(Backend *backend, Error *error) {
  Gpu *gpu = (Gpu *)backend;
  commands_submit(&gpu->commands, gpu->n_timing == 0 && !backend->is_traced);
  return gpu_wait(backend, error);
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
  commands_close(&gpu->commands);
  if (gpu->idle) DRIVE_ANYWAY(driver, destroy_event, gpu->idle);
  if (gpu->queue) DRIVE_ANYWAY(driver, destroy_queue, gpu->queue);
  modules_leave(gpu->modules, driver);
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
  if (gpu->backend.number < 0 || gpu->backend.number >= count)
    return FAIL(error, "there is no %s device %d: the driver sees %d", gpu->backend.name,
                gpu->backend.number, count);
  (void)DRIVE(driver, get_device, &gpu->device, gpu->backend.number);
  (void)DRIVE(driver, name_device, gpu->backend.device, sizeof gpu->backend.device - 1,
              gpu->device);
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
    (void)DRIVE(driver, set_device, gpu->backend.number);
  }
  return report(gpu, error);
}

static void measure_memory(Gpu *gpu) {
  size_t bytes = 0;
  (void)DRIVE(&gpu->driver, measure_memory, &gpu->backend.free_memory, &bytes);
  const int share_mb = (int)(bytes / POOLS_PER_CARD >> 20);
  gpu->backend.default_pool_size = (size_t)min_int(share_mb, MAX_DEFAULT_POOL_MB) << 20;
}

static bool open_queue(Gpu *gpu, Error *error) {
  GpuQueue queue;
  if (!DRIVE(&gpu->driver, create_queue, &queue, QUEUE_NON_BLOCKING)) return report(gpu, error);
  gpu->queue = queue;
  GpuEvent idle;
  if (DRIVE(&gpu->driver, create_event, &idle, EVENT_UNTIMED | EVENT_SLEEPING)) gpu->idle = idle;
  gpu->commands = commands_open(&gpu->driver, queue);
  gpu->transfers.commands = &gpu->commands;
  return report(gpu, error);
}

static bool start(Gpu *gpu, Vendor vendor, bool bare, Error *error) {
  gpu->lacks_modules = !bare && !modules_exist(vendor, error);
  if (gpu->lacks_modules || !driver_load(&gpu->driver, vendor, error) || !attach(gpu, error))
    return false;
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  for (size_t k = 0; k < count && !bare; k++) load_kernel(gpu, kernels[k]);
  measure_memory(gpu);
  return open_queue(gpu, error);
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

static Backend *gpu_open_beside(const Backend *backend, Error *error);

static Gpu *new_gpu(Vendor vendor, int number, Modules *modules) {
  Gpu *gpu = allocate(1, sizeof *gpu);
  gpu->backend = (Backend){.like_gpu = true,
                           .slice_events = SLICE_EVENTS,
                           .number = number,
                           .allocate = gpu_allocate,
                           .release = gpu_release,
                           .stage = gpu_stage,
                           .reach = gpu_reach,
                           .upload = gpu_upload,
                           .download = gpu_download,
                           .zero = gpu_zero,
                           .launch = gpu_launch,
                           .wait = gpu_wait,
                           .finish = gpu_finish,
                           .open_beside = gpu_open_beside,
                           .close = gpu_close};
  snprintf(gpu->backend.name, sizeof gpu->backend.name, "%s",
           vendor == VENDOR_CUDA ? "cuda" : "hip");
  gpu->modules = modules;
  return gpu;
}

static Backend *gpu_open_beside(const Backend *backend, Error *error) {
  const Gpu *other = (const Gpu *)backend;
  Gpu *gpu = new_gpu(other->driver.vendor, backend->number, modules_join(other->modules));
  if (start(gpu, other->driver.vendor, true, error)) return &gpu->backend;
  gpu_close(&gpu->backend);
  return NULL;
}

static Backend *gpu_open(Vendor vendor, int number, bool bare, bool *broken, Error *error) {
  Gpu *gpu = new_gpu(vendor, number, modules_create());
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
