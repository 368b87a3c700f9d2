/* The `simt` back end: the CPU's memory, and kernels run as a GPU would, by teams of threads. */
#include "stream/backend/backend.h"

#include "base/buffer.h"
#include "base/poison.h"
#include "stream/backend/simt/crew.h"

#include <stdio.h>
#include <stdlib.h>

enum { SLICE_EVENTS = 1000, DEFAULT_POOL_MB = 512 };

typedef struct {
  Backend backend;
  Crew *crews[MAX_TEAMS];
  int n_crews;
  ThreadUse *use;
  bool failed;
  Error failure;
} Simt;

static ThreadUse *use_of(const Simt *simt, const Kernel *kernel) {
  size_t count, number = 0;
  while (all_kernels(&count)[number] != kernel) number++;
  return &simt->use[number];
}

static void simt_launch(Backend *backend, const Kernel *kernel, const void *args,
                        UNUSED size_t size) {
  Simt *simt = (Simt *)backend;
  const Launch *launch = args;
  if (simt->failed) return;
  for (int c = 0; c < simt->n_crews; c++) crew_start(simt->crews[c], kernel, args);
  for (int c = 0; c < simt->n_crews; c++)
    simt->failed |= !crew_finish(simt->crews[c], use_of(simt, kernel),
                                 simt->failed ? &(Error){0} : &simt->failure);
  if (simt->failed) error_prefix(&simt->failure, "kernel %s", kernel->name);
  const uint64_t spilled = launch->state->spill_used[launch->serial & 1];
  poison(launch->spill, spilled < launch->spill_size ? spilled : launch->spill_size);
}

static bool simt_wait(Backend *backend, Error *error) {
  const Simt *simt = (Simt *)backend;
  if (simt->failed) *error = simt->failure;
  return !simt->failed;
}

static void simt_close(Backend *backend) {
  Simt *simt = (Simt *)backend;
  for (int c = 0; c < simt->n_crews; c++) crew_close(simt->crews[c]);
  free(simt->use);
  free(simt);
}

static bool open_crews(Simt *simt, TeamShape shape, Error *error) {
  for (; shape.first_block <= shape.other_teams; shape.first_block++)
    if (!(simt->crews[simt->n_crews++] = crew_open(shape, error))) return false;
  return true;
}

Backend *simt_open(Error *error) {
  size_t n_kernels;
  if (!all_kernels(&n_kernels)[0]->entries[BUILD_SIMT]) {
    error_set(error, "this build has no simt kernels");
    return NULL;
  }
  Backend *cpu = cpu_open(BUILD_SCALAR, error);
  if (!cpu) return NULL;
  Simt *simt = allocate(1, sizeof *simt);
  Backend *backend = &simt->backend;
  *backend = *cpu;
  cpu->close(cpu);
  TeamShape shape = {.threads = 8, .warp_threads = 4, .fibres = true};
  if (!team_shape_from_environment(&shape, error) || !open_crews(simt, shape, error)) {
    error_prefix(error, "ROSSI_SIMT");
    simt_close(backend);
    return NULL;
  }
  char threads[32] = "each kernel's own";
  if (shape.threads != OWN_THREADS) snprintf(threads, sizeof threads, "%d", shape.threads);
  snprintf(backend->name, sizeof backend->name, "simt");
  snprintf(backend->device, sizeof backend->device, "%s %s in warps of %d", threads,
           shape.fibres ? "fibres" : "threads", shape.warp_threads);
  backend->thread_use = simt->use = allocate(n_kernels, sizeof *simt->use);
  backend->like_gpu = true;
  backend->build = BUILD_SIMT;
  backend->slice_events = SLICE_EVENTS;
  backend->default_pool_size = (size_t)DEFAULT_POOL_MB << 20;
  backend->launch = simt_launch;
  backend->wait = backend->finish = simt_wait;
  backend->close = simt_close;
  return backend;
}
