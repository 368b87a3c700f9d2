/* The `simt` back end: the CPU's memory, and kernels run as a GPU would, by a team of threads. */
#include "stream/backend/backend.h"

#include "base/buffer.h"
#include "base/poison.h"
#include "stream/backend/simt/team.h"

#include <stdio.h>
#include <stdlib.h>

enum { SLICE_EVENTS = 1000, DEFAULT_POOL_MB = 512 };

typedef struct {
  Backend backend;
  Team *team;
  bool failed;
  Error failure;
} Simt;

static void simt_launch(Backend *backend, const Kernel *kernel, const void *args,
                        UNUSED size_t size) {
  Simt *simt = (Simt *)backend;
  const Launch *launch = args;
  if (simt->failed) return;
  simt->failed = !team_run(simt->team, kernel->entries[BUILD_SIMT], args, launch_blocks(launch),
                           &simt->failure);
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
  team_close(((Simt *)backend)->team);
  free(backend);
}

Backend *simt_open(Error *error) {
  size_t n_kernels;
  if (!all_kernels(&n_kernels)[0]->entries[BUILD_SIMT]) {
    error_set(error, "this build has no simt kernels");
    return NULL;
  }
  TeamShape shape = {.threads = 8, .warp_threads = 4, .fibres = true};
  Backend *cpu = cpu_open(BUILD_SCALAR, error);
  if (!cpu) return NULL;
  Simt *simt = allocate(1, sizeof *simt);
  Backend *backend = &simt->backend;
  *backend = *cpu;
  cpu->close(cpu);
  if (!team_shape_from_environment(&shape, error) || !(simt->team = team_open(shape, error))) {
    error_prefix(error, "ROSSI_SIMT");
    free(simt);
    return NULL;
  }
  snprintf(backend->name, sizeof backend->name, "simt");
  snprintf(backend->device, sizeof backend->device, "%d %s in warps of %d", shape.threads,
           shape.fibres ? "fibres" : "threads", shape.warp_threads);
  backend->build = BUILD_SIMT;
  backend->slice_events = SLICE_EVENTS;
  backend->default_pool_size = (size_t)DEFAULT_POOL_MB << 20;
  backend->launch = simt_launch;
  backend->wait = simt_wait;
  backend->close = simt_close;
  return backend;
}
