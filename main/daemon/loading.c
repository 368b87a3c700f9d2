#include "main/daemon/loading.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool loader_open(Loader *loader, const Engine *engine, Error *error) {
  loader->engine = engine;
  loader->finished_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  return loader->finished_event >= 0 || FAIL(error, "eventfd: %s", strerror(errno));
}

static void *take_step(void *context) {
  Loader *loader = context;
  Loading *loading = loader->queue;
  if (loading->starts_streams) {
    loading->jobs = jobs_start(&loading->setup->trigger, &loading->error);
  } else {
    json_t *request = json_loads(loading->request, 0, NULL);
    if (request)
      loading->setup = setup_open(loader->engine, request, &loading->error);
    else
      error_set(&loading->error, "the host is out of memory");
    json_decref(request);
  }
  eventfd_write(loader->finished_event, 1);
  return NULL;
}

static void begin_step(Loader *loader) {
  const int status = pthread_create(&loader->thread, NULL, take_step, loader);
  loader->busy = status == 0;
  if (loader->busy) return;
  error_set(&loader->queue->error, "cannot start a thread: %s", strerror(status));
  eventfd_write(loader->finished_event, 1);
}

bool loader_add(Loader *loader, const Request *request, bool configures, Error *error) {
  if (loader->count == MAX_LOADINGS)
    return FAIL(error, "%d configurations are waiting to be loaded already", MAX_LOADINGS);
  loader->queue[loader->count++] =
      (Loading){request->from, json_dumps(request->body, JSON_COMPACT), .configures = configures};
  if (loader->count == 1) begin_step(loader);
  return true;
}

bool loader_is_configuring(const Loader *loader) {
  for (size_t i = 0; i < loader->count; i++)
    if (loader->queue[i].configures) return true;
  return false;
}

Loading *loader_finished(Loader *loader) {
  eventfd_t steps;
  if (!loader->count || eventfd_read(loader->finished_event, &steps) != 0) return NULL;
  if (loader->busy) pthread_join(loader->thread, NULL);
  loader->busy = false;
  return loader->queue;
}

void loader_start_streams(Loader *loader) {
  loader->queue->starts_streams = true;
  begin_step(loader);
}

static void loading_free(Loading *loading) {
  jobs_stop(loading->jobs);
  setup_close(loading->setup);
  free(loading->request);
}

void loader_retire(Loader *loader) {
  loading_free(loader->queue);
  memmove(loader->queue, loader->queue + 1, --loader->count * sizeof *loader->queue);
  if (loader->count) begin_step(loader);
}

void loader_close(Loader *loader) {
  if (!loader->engine || (loader->busy && !loader_finished(loader))) return;
  while (loader->count) loading_free(&loader->queue[--loader->count]);
  if (loader->finished_event >= 0) close(loader->finished_event);
}
