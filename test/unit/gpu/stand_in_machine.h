/* Part of stand_in.c: the memory and the queues behind its calls, and what each call does first. */
#pragma once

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
