/* A stand-in for libcuda (with STAND_IN_CUDA) or libamdhip64, which runs the `simt` kernels.
 *
 * It is stricter than a real driver, so that a mistake in the host's code shows without a GPU:
 * - work happens only when the host waits for it, and reads pinned memory only then;
 * - device memory is mapped only while work runs, so the host faults if it touches it;
 * - copies must lie within a device buffer and a pinned one; an empty grid is refused;
 * - a graph keeps the arguments and addresses of its capture, during which nothing may wait;
 * - the host's own memory is pinned in whole pages that are not pinned yet, and only then fetched;
 * - a wait for an event must be one that sleeps;
 * - each thread must have made its context current, and what is not given back is reported.
 *
 * STAND_IN_FAIL=CALL:N makes the Nth use of a call fail, by its name in calls.h.
 * STAND_IN_NO_CARD=1 makes it the driver of a machine that has no card.
 * STAND_IN_SKIP=PREFIX makes the kernels of that name do nothing, which gives wrong bytes.
 * STAND_IN_TAKEN_MB=N makes so much of each card another program's.
 * STAND_IN_THREADS=1 gives each block one thread, which is far quicker.
 * STAND_IN_IDLE=1 makes a graph do nothing from its second launch on, so that a batch that is
 *   repeated costs only the host's own work.
 * STAND_IN_LOG=FILE gets a line for each call, with its name. */
#include "base/buffer.h"
#include "base/poison.h"
#include "stream/backend/gpu/driver.h"
#include "stream/backend/simt/team.h"
#include "stream/banks/launch.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef STAND_IN_CUDA
enum { WARP_THREADS = 32, EXTRA_END = EXTRA_END_CUDA };
#else
enum { WARP_THREADS = 64, EXTRA_END = EXTRA_END_HIP };
#endif

enum { DEVICES = 2, DEVICE_GB = 4, MAX_REGIONS = 1024, MAX_THREADS = 1024, MAX_ARGUMENTS = 4096 };
enum { GARBAGE = 0xA5, GARBAGE_SIZE = 4 << 20, LAUNCH_MICROSECONDS = 10 };

typedef enum { OK, INVALID, NO_CONTEXT, NOT_FOUND, NOT_READY, KERNEL_FAULT, INJECTED } Status;

static const char *const status_texts[] = {"no error",        "invalid argument", "no context",
                                           "not found",       "not ready",        "kernel fault",
                                           "injected failure"};

static const char *status_text(GpuStatus status) {
  return status == STATUS_NO_DEVICE ? "no device" : status_texts[status];
}

typedef struct {
  uint8_t *start;
  size_t size;
  bool on_device;
} Region;

typedef struct {
  enum { COPY, FILL, KERNEL, MARK } kind;
  void *to;
  const void *from;
  size_t size;
  int value;
  KernelEntry *entry;
  void *args;
  unsigned blocks, threads;
  GpuEvent event;
} Work;

struct GpuGraph {
  Buffer work;
};

struct GpuRunnableGraph {
  Buffer work;
  bool has_run;
};

struct GpuQueue {
  GpuGraph captured; /* while there is one, work goes there */
  Buffer work;
  size_t done;
  long microseconds; /* a made-up clock */
  Team *teams[MAX_THREADS + 1];
};

struct GpuEvent {
  GpuQueue queue;
  bool timed, sleeping, pending;
  long microseconds;
};

/* Calls take turns, under one lock. */
static struct {
  pthread_mutex_t lock;
  bool initialised;
  Region regions[MAX_REGIONS];
  int held, uses_of_failing_call;
} driver = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool has_context;

__attribute__((destructor)) static void report_leaks(void) {
  if (driver.held) fprintf(stderr, "stand-in: %d objects were not given back\n", driver.held);
}

static void *hold(size_t size) {
  driver.held++;
  return allocate(1, size);
}

static Status give_back(void *object) {
  if (!object) return INVALID;
  driver.held--;
  free(object);
  return OK;
}

/* Memory */

static Region *find_region(const void *memory, size_t size, bool on_device) {
  for (Region *region = driver.regions; region < driver.regions + MAX_REGIONS; region++) {
    const size_t offset = (uintptr_t)memory - (uintptr_t)region->start;
    if (region->on_device == on_device && offset < region->size && size <= region->size - offset)
      return region;
  }
  return NULL;
}

static Status map_region(void **memory, size_t size, bool on_device) {
  Region *region = driver.regions;
  while (region->size) region++;
  void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return INVALID;
  memset(start, GARBAGE, size < GARBAGE_SIZE ? size : GARBAGE_SIZE);
  if (on_device) mprotect(start, size, PROT_NONE);
  *region = (Region){*memory = start, size, on_device};
  driver.held++;
  return OK;
}

static Status unmap_region(void *memory, bool on_device) {
  Region *region = find_region(memory, 0, on_device);
  if (!region || region->start != memory) return INVALID;
  unpoison(memory, region->size);
  munmap(memory, region->size);
  *region = (Region){0};
  driver.held--;
  return OK;
}

static void protect_device_memory(int protection) {
  for (Region *region = driver.regions; region < driver.regions + MAX_REGIONS; region++)
    if (region->on_device) mprotect(region->start, region->size, protection);
}

/* Queues */

static Status enqueue(GpuQueue queue, Work work) {
  if (!queue) return INVALID; /* the default queue would make all streams wait for each other */
  if (queue->captured && work.kind == MARK) return INVALID;
  buffer_append(queue->captured ? &queue->captured->work : &queue->work, &work, sizeof work);
  return OK;
}

static void copy_work(Buffer *to, const Buffer *from) {
  for (size_t i = 0; i < from->size / sizeof(Work); i++) {
    Work work = ((const Work *)from->data)[i];
    if (work.args) work.args = memcpy(allocate(1, work.size), work.args, work.size);
    buffer_append(to, &work, sizeof work);
  }
}

static void free_work(Buffer *list) {
  for (size_t i = 0; i < list->size / sizeof(Work); i++) free(((Work *)list->data)[i].args);
  buffer_free(list);
}

KernelEntry stream_fetch_simt;

static bool fetches_pinned_memory(const FetchArgs *args) {
  const Span *spans = (const Span *)(args->list + 1);
  for (uint32_t s = 0; s < args->list->count; s++)
    if (!find_region(args->list->input + spans[s].from, spans[s].size, false) ||
        !find_region(args->to + spans[s].to, spans[s].size, true))
      return false;
  return true;
}

static bool run_kernel(GpuQueue queue, const Work *work) {
  if (work->entry == stream_fetch_simt && !fetches_pinned_memory(work->args)) return false;
  const int threads = getenv("STAND_IN_THREADS") ? 1 : (int)work->threads;
  const TeamShape shape = {threads, min_int(WARP_THREADS, threads), .fibres = true};
  Error error;
  Team **team = &queue->teams[threads];
  if (!*team) *team = team_open(shape, &error);
  queue->microseconds += LAUNCH_MICROSECONDS;
  if (*team && team_run(*team, work->entry, work->args, work->blocks, &error)) return true;
  fprintf(stderr, "stand-in: %s\n", error.message);
  return false;
}

/* Does the queue's work, as far as `last` if that is given. */
static Status work_until(GpuQueue queue, GpuEvent last) {
  if (queue->captured) return INVALID;
  Status status = OK;
  const bool has_work = queue->work.size > sizeof(Work) ||
                        (queue->work.size && ((Work *)queue->work.data)->kind != MARK);
  if (has_work) protect_device_memory(PROT_READ | PROT_WRITE);
  while (queue->done < queue->work.size / sizeof(Work) && (!last || last->pending)) {
    const Work *work = (Work *)queue->work.data + queue->done++;
    if (work->kind == COPY) memcpy(work->to, work->from, work->size);
    if (work->kind == FILL) memset(work->to, work->value, work->size);
    if (work->kind == KERNEL && !run_kernel(queue, work)) status = KERNEL_FAULT;
    if (work->kind == MARK) {
      work->event->pending = false;
      work->event->microseconds = queue->microseconds;
    }
    free(work->args);
  }
  if (has_work) protect_device_memory(PROT_NONE);
  if (queue->done == queue->work.size / sizeof(Work)) queue->work.size = queue->done = 0;
  return status;
}

/* Entry */

static bool must_fail(const char *call) {
  const char *order = getenv("STAND_IN_FAIL");
  const size_t length = strlen(call);
  if (!order || strncmp(order, call, length) != 0 || order[length] != ':') return false;
  if (++driver.uses_of_failing_call != strtol(order + length + 1, NULL, 10)) return false;
  fprintf(stderr, "stand-in: failing %s\n", call);
  return true;
}

static void log_call(const char *call) {
  const char *path = getenv("STAND_IN_LOG");
  FILE *log = path ? fopen(path, "ae") : NULL;
  if (!log) return;
  fprintf(log, "%s\n", call);
  fclose(log);
}

typedef enum { ANY_TIME, ANY_THREAD, IN_CONTEXT } Needs;

static Status admit(const char *call, Needs needs) {
  pthread_mutex_lock(&driver.lock);
  log_call(call);
  if (must_fail(call)) return INJECTED;
  if (needs != ANY_TIME && !driver.initialised) return NO_CONTEXT;
  return needs == IN_CONTEXT && !has_context ? NO_CONTEXT : OK;
}

static void leave(UNUSED const Status *admission) { pthread_mutex_unlock(&driver.lock); }

/* Begins each call, and holds the lock until it returns. */
#define ENTER(needs)                                       \
  const Status admission __attribute__((cleanup(leave))) = \
      admit(__func__ + strlen("call_"), needs);            \
  if (admission != OK) return admission

#ifdef STAND_IN_CUDA
#define SYMBOL(cuda, hip) cuda
#else
#define SYMBOL(cuda, hip) hip
#endif

/* Only the current symbols are exported: calls.h gives them, and headers.c checks it. */
#define DECLARE(name, cuda, suffix, hip, parameters) \
  GpuStatus call_##name parameters __asm__(SYMBOL(#cuda #suffix, #hip));
#define DECLARE_OWN(name, symbol, suffix, Result, parameters) \
  Result call_##name parameters __asm__(#symbol #suffix);
DRIVER_CALLS(DECLARE)
GRAPH_CALLS(DECLARE)
PINNING_CALLS(DECLARE)
SYMBOL(CUDA_CALLS, HIP_CALLS)
(DECLARE_OWN)

    /* The calls */

    GpuStatus call_init(unsigned flags) {
  ENTER(ANY_TIME);
  if (getenv("STAND_IN_NO_CARD")) return STATUS_NO_DEVICE;
  driver.initialised = true;
  return flags ? INVALID : OK;
}

GpuStatus call_count_devices(int *count) {
  ENTER(ANY_THREAD);
  *count = DEVICES;
  return OK;
}

GpuStatus call_get_device(int *device, int number) {
  ENTER(ANY_THREAD);
  *device = number;
  return number >= 0 && number < DEVICES ? OK : INVALID;
}

GpuStatus call_name_device(char *name, int size, int device) {
  ENTER(ANY_THREAD);
  snprintf(name, (size_t)size, "Stand-in %d", device);
  return OK;
}

GpuStatus call_measure_memory(size_t *free_bytes, size_t *bytes) {
  ENTER(IN_CONTEXT);
  const char *taken = getenv("STAND_IN_TAKEN_MB");
  *bytes = (size_t)DEVICE_GB << 30;
  *free_bytes = *bytes - (taken ? strtoul(taken, NULL, 10) << 20 : 0);
  return OK;
}

GpuStatus call_locate_device(char *address, int size, int device) {
  ENTER(ANY_THREAD);
  snprintf(address, (size_t)size, "FFFF:FF:%02X.0", device);
  return OK;
}

GpuStatus call_load_module(GpuModule *module, const char *path) {
  ENTER(IN_CONTEXT);
  if (access(path, R_OK) != 0) return NOT_FOUND;
  *module = hold(1);
  return OK;
}

GpuStatus call_unload_module(GpuModule module) {
  ENTER(IN_CONTEXT);
  return give_back(module);
}

static void do_nothing(UNUSED const void *args) {}

GpuStatus call_find_function(GpuFunction *function, GpuModule module, const char *name) {
  ENTER(IN_CONTEXT);
  char symbol[256];
  snprintf(symbol, sizeof symbol, "%s_simt", name);
  Dl_info self;
  dladdr(&driver, &self);
  void *library = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  *function = dlsym(library, symbol);
  dlclose(library);
  if (!*function) *function = dlsym(RTLD_DEFAULT, symbol); /* a plug-in's */
  const char *skipped = getenv("STAND_IN_SKIP");
  if (skipped && strncmp(name, skipped, strlen(skipped)) == 0) *function = (GpuFunction)do_nothing;
  return !module ? INVALID : *function ? OK : NOT_FOUND;
}

GpuStatus call_allocate(GpuAddress *memory, size_t size) {
  ENTER(IN_CONTEXT);
  return map_region(memory, size, true);
}
GpuStatus call_release(GpuAddress memory) {
  ENTER(IN_CONTEXT);
  return unmap_region(memory, true);
}

GpuStatus call_allocate_pinned(void **memory, size_t size, unsigned flags) {
  ENTER(IN_CONTEXT);
  return flags ? INVALID : map_region(memory, size, false);
}

GpuStatus call_release_pinned(void *memory) {
  ENTER(IN_CONTEXT);
  return unmap_region(memory, false);
}

GpuStatus call_pin(void *memory, size_t size, unsigned flags) {
  ENTER(IN_CONTEXT);
  const uintptr_t start = (uintptr_t)memory;
  if ((start | size) % (size_t)getpagesize() || !(flags & PIN_MAPPED)) return INVALID;
  Region *spare = NULL;
  for (Region *region = driver.regions; region < driver.regions + MAX_REGIONS; region++) {
    if (start < (uintptr_t)region->start + region->size && (uintptr_t)region->start < start + size)
      return INVALID;
    if (!region->size) spare = region;
  }
  if (!spare) return INVALID;
  *spare = (Region){memory, size, false};
  driver.held++;
  return OK;
}

GpuStatus call_unpin(void *memory) {
  ENTER(SYMBOL(IN_CONTEXT, ANY_THREAD));
  Region *region = find_region(memory, 0, false);
  if (!region || region->start != memory || msync(memory, region->size, MS_ASYNC) != 0)
    return INVALID; /* the last if the memory has been unmapped first */
  *region = (Region){0};
  driver.held--;
  return OK;
}

GpuStatus call_locate_pinned(GpuAddress *address, void *memory, unsigned flags) {
  ENTER(IN_CONTEXT);
  *address = memory;
  return find_region(memory, 1, false) && !flags ? OK : INVALID;
}

GpuStatus call_create_queue(GpuQueue *queue, unsigned flags) {
  ENTER(IN_CONTEXT);
  if (flags != QUEUE_NON_BLOCKING) return INVALID;
  *queue = hold(sizeof **queue);
  return OK;
}

GpuStatus call_destroy_queue(GpuQueue queue) {
  ENTER(IN_CONTEXT);
  if (!queue || queue->work.size) return INVALID;
  for (int threads = 0; threads <= MAX_THREADS; threads++) team_close(queue->teams[threads]);
  buffer_free(&queue->work);
  return give_back(queue);
}

GpuStatus call_wait_for_queue(GpuQueue queue) {
  ENTER(IN_CONTEXT);
  return queue ? work_until(queue, NULL) : INVALID;
}

GpuStatus call_create_event(GpuEvent *event, unsigned flags) {
  ENTER(IN_CONTEXT);
  *event = hold(sizeof **event);
  (*event)->timed = !(flags & EVENT_UNTIMED);
  (*event)->sleeping = flags & EVENT_SLEEPING;
  return OK;
}

GpuStatus call_destroy_event(GpuEvent event) {
  ENTER(IN_CONTEXT);
  return give_back(event);
}

GpuStatus call_record_event(GpuEvent event, GpuQueue queue) {
  ENTER(IN_CONTEXT);
  event->queue = queue;
  event->pending = true;
  return enqueue(queue, (Work){MARK, .event = event});
}

GpuStatus call_wait_for_event(GpuEvent event) {
  ENTER(IN_CONTEXT);
  if (!event->sleeping) return INVALID;
  return event->pending ? work_until(event->queue, event) : OK;
}

GpuStatus call_time_events(float *milliseconds, GpuEvent start, GpuEvent end) {
  ENTER(IN_CONTEXT);
  if (!start->timed || !end->timed || !start->queue || !end->queue) return INVALID;
  *milliseconds = 1e-3f * (float)(end->microseconds - start->microseconds);
  return start->pending || end->pending ? NOT_READY : OK;
}

GpuStatus call_upload(GpuAddress to, GpuSource from, size_t size, GpuQueue queue) {
  ENTER(IN_CONTEXT);
  if (!find_region(to, size, true) || !find_region(from, size, false)) return INVALID;
  return enqueue(queue, (Work){COPY, .to = to, .from = from, .size = size});
}

GpuStatus call_download(void *to, GpuAddress from, size_t size, GpuQueue queue) {
  ENTER(IN_CONTEXT);
  if (!find_region(to, size, false) || !find_region(from, size, true)) return INVALID;
  return enqueue(queue, (Work){COPY, .to = to, .from = from, .size = size});
}

GpuStatus call_fill(GpuAddress to, unsigned char value, size_t size, GpuQueue queue) {
  ENTER(IN_CONTEXT);
  if (!find_region(to, size, true)) return INVALID;
  return enqueue(queue, (Work){FILL, .to = to, .value = value, .size = size});
}

/* A kernel that runs on the host can read the host's memory, which on a GPU would be a fault. So
 * at least the pointers that all kernels get are checked. */
static bool points_to_device(const Launch *launch) {
  const void *const pointers[] = {launch->state, launch->selected, launch->odin, launch->flags};
  for (size_t p = 0; p < COUNT_OF(pointers); p++)
    if (pointers[p] && !find_region(pointers[p], 1, true)) return false;
  return !launch->spill_size || find_region(launch->spill, launch->spill_size, true);
}

#ifdef STAND_IN_CUDA
/* The functions for which more than the usual shared memory was asked. */
static _Atomic(GpuFunction) roomy[64];

GpuStatus call_set_function_attribute(GpuFunction function, GpuFunctionAttribute attribute,
                                      int value) {
  ENTER(IN_CONTEXT);
  if (!function || attribute != FUNCTION_MAX_SHARED_SIZE || value > MAX_SHARED_SIZE) return INVALID;
  for (size_t i = 0; i < COUNT_OF(roomy); i++) {
    GpuFunction there = NULL;
    if (atomic_compare_exchange_strong(&roomy[i], &there, function) || there == function) return OK;
  }
  return INVALID;
}

static unsigned most_shared(GpuFunction function) {
  for (size_t i = 0; i < COUNT_OF(roomy); i++)
    if (roomy[i] == function) return MAX_SHARED_SIZE;
  return UNASKED_SHARED_SIZE;
}
#else
static unsigned most_shared(UNUSED GpuFunction function) { return MAX_SHARED_SIZE; }
#endif

GpuStatus call_launch(GpuFunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
                      GpuQueue queue, void **parameters, void **extra) {
  ENTER(IN_CONTEXT);
  if (!function || !grid_x || grid_y != 1 || grid_z != 1 || !block_x || block_x > MAX_THREADS ||
      block_y != 1 || block_z != 1 || shared_size > most_shared(function) || parameters || !queue ||
      (uintptr_t)extra[0] != EXTRA_ARGUMENTS || (uintptr_t)extra[2] != EXTRA_SIZE ||
      (uintptr_t)extra[4] != EXTRA_END)
    return INVALID;
  const Launch *launch = extra[1];
  const size_t size = *(size_t *)extra[3];
  if (size > MAX_ARGUMENTS || launch->shared_size > shared_size || !points_to_device(launch))
    return INVALID;
  void *args = memcpy(allocate(1, size), launch, size);
  return enqueue(queue, (Work){KERNEL, .entry = (KernelEntry *)function, .args = args, .size = size,
                               .blocks = grid_x, .threads = block_x});
}

GpuStatus call_begin_capture(GpuQueue queue, GpuCaptureMode mode) {
  ENTER(IN_CONTEXT);
  if (!queue || queue->captured || mode != CAPTURE_THIS_THREAD) return INVALID;
  queue->captured = hold(sizeof *queue->captured);
  return OK;
}

/* As with a real driver, the capture ends even if this fails. */
GpuStatus call_end_capture(GpuQueue queue, GpuGraph *graph) {
  *graph = queue->captured;
  queue->captured = NULL;
  ENTER(IN_CONTEXT);
  return *graph ? OK : INVALID;
}

GpuStatus call_make_runnable(GpuRunnableGraph *runnable, GpuGraph graph, unsigned long long flags) {
  ENTER(IN_CONTEXT);
  if (!graph || flags) return INVALID;
  *runnable = hold(sizeof **runnable);
  copy_work(&(*runnable)->work, &graph->work);
  return OK;
}

/* Memory may have been given back since the capture. */
static bool has_its_memory(const Work *work) {
  if (work->kind == KERNEL) return points_to_device(work->args);
  if (work->kind == FILL) return find_region(work->to, work->size, true);
  const bool is_upload = find_region(work->to, work->size, true);
  return find_region(work->to, work->size, is_upload) &&
         find_region(work->from, work->size, !is_upload);
}

GpuStatus call_launch_graph(GpuRunnableGraph runnable, GpuQueue queue) {
  ENTER(IN_CONTEXT);
  if (!runnable || !queue || queue->captured) return INVALID;
  if (runnable->has_run && getenv("STAND_IN_IDLE")) return OK;
  runnable->has_run = true;
  for (size_t i = 0; i < runnable->work.size / sizeof(Work); i++)
    if (!has_its_memory((const Work *)runnable->work.data + i)) return INVALID;
  copy_work(&queue->work, &runnable->work);
  return OK;
}

GpuStatus call_destroy_graph(GpuGraph graph) {
  ENTER(IN_CONTEXT);
  free_work(&graph->work);
  return give_back(graph);
}

GpuStatus call_destroy_runnable(GpuRunnableGraph runnable) {
  ENTER(IN_CONTEXT);
  free_work(&runnable->work);
  return give_back(runnable);
}

#ifdef STAND_IN_CUDA

GpuStatus call_retain_context(GpuContext *context, int device) {
  ENTER(ANY_THREAD);
  driver.held++;
  *context = (GpuContext)&driver.regions[device];
  return OK;
}

GpuStatus call_release_context(UNUSED int device) {
  ENTER(ANY_THREAD);
  driver.held--;
  return OK;
}

GpuStatus call_set_context(GpuContext context) {
  ENTER(ANY_THREAD);
  has_context = context != NULL;
  return OK;
}

static _Thread_local bool had_context;

GpuStatus call_push_context(GpuContext context) {
  ENTER(ANY_THREAD);
  had_context = has_context;
  has_context = context != NULL;
  return OK;
}

GpuStatus call_pop_context(UNUSED GpuContext *context) {
  ENTER(IN_CONTEXT);
  has_context = had_context;
  return OK;
}

GpuStatus call_get_attribute(int *value, GpuAttribute attribute, UNUSED int device) {
  ENTER(ANY_THREAD);
  *value = attribute == ATTRIBUTE_MAJOR ? 8 : 9;
  return attribute == ATTRIBUTE_MAJOR || attribute == ATTRIBUTE_MINOR ? OK : INVALID;
}

GpuStatus call_get_error_text(GpuStatus status, const char **text) {
  *text = status_text(status);
  return OK;
}

#else

GpuStatus call_set_device(int number) {
  ENTER(ANY_THREAD);
  has_context = number >= 0 && number < DEVICES;
  return has_context ? OK : INVALID;
}

const char *call_error_text(GpuStatus status) { return status_text(status); }

#endif
