#include "main/streams.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Defaults. More CPU streams than this outrun one reader of files. */
enum { MAX_CPU_STREAMS = 16, STREAMS_PER_GPU = 8 };

/* Besides one for each stream: one that is being read, and one that is being written. */
enum { SPARE_JOBS = 2 };

typedef struct {
  Streams *streams;
  pthread_t thread;
  const char *backend;
  int device;
  enum { OPENING, OPEN, FAILED } state;
  Worker worker;
  Error error;
} Stream;

typedef struct {
  Job job;
  bool finished;
} Slot;

struct Streams {
  const Trigger *trigger;
  Stream **all;
  size_t count;
  int finished_event;

  pthread_mutex_t lock;
  pthread_cond_t work_or_stop, opened;
  bool stopping;
  Slot *ring; /* job number j is in ring[j % ring_size] */
  size_t ring_size;
  uint64_t submitted, begun, retired;
};

/* Waits for a job. Returns NULL when the streams are to stop. */
static Slot *begin_job(Streams *streams) {
  pthread_mutex_lock(&streams->lock);
  while (!streams->stopping && streams->begun == streams->submitted)
    pthread_cond_wait(&streams->work_or_stop, &streams->lock);
  Slot *slot = streams->stopping ? NULL : &streams->ring[streams->begun++ % streams->ring_size];
  pthread_mutex_unlock(&streams->lock);
  return slot;
}

static void *run_stream(void *context) {
  Stream *stream = context;
  Streams *streams = stream->streams;
  const bool open = worker_open(&stream->worker, streams->trigger, stream->backend, stream->device,
                                &stream->error);
  pthread_mutex_lock(&streams->lock);
  stream->state = open ? OPEN : FAILED;
  pthread_cond_signal(&streams->opened);
  pthread_mutex_unlock(&streams->lock);

  for (Slot *slot; open && (slot = begin_job(streams));) {
    worker_run(&stream->worker, &slot->job);
    pthread_mutex_lock(&streams->lock);
    slot->finished = true;
    pthread_mutex_unlock(&streams->lock);
    eventfd_write(streams->finished_event, 1);
  }
  worker_close(&stream->worker);
  return NULL;
}

static bool add_stream(Streams *streams, const char *backend, Error *error) {
  const Trigger *trigger = streams->trigger;
  Stream *stream = allocate(1, sizeof *stream);
  *stream = (Stream){.streams = streams,
                     .backend = backend,
                     .device = trigger->devices[streams->count % trigger->n_devices]};
  const int status = pthread_create(&stream->thread, NULL, run_stream, stream);
  if (status) {
    free(stream);
    return FAIL(error, "cannot start a stream: %s", strerror(status));
  }
  streams->all[streams->count++] = stream;
  pthread_mutex_lock(&streams->lock);
  while (stream->state == OPENING) pthread_cond_wait(&streams->opened, &streams->lock);
  pthread_mutex_unlock(&streams->lock);
  if (stream->state == FAILED) *error = stream->error;
  return stream->state == OPEN;
}

size_t usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0
             ? (size_t)min_int(CPU_COUNT(&cores), MAX_CPU_STREAMS)
             : 1;
}

static size_t wanted_streams(const Trigger *trigger, const Backend *backend) {
  if (trigger->options.streams) return trigger->options.streams;
  return backend->host_memory ? usable_cores() : STREAMS_PER_GPU * trigger->n_devices;
}

Streams *streams_start(const Trigger *trigger, Error *error) {
  Streams *streams = allocate(1, sizeof *streams);
  const size_t most = trigger->options.streams + (size_t)STREAMS_PER_GPU * MAX_DEVICES;
  *streams = (Streams){.trigger = trigger,
                       .all = allocate(most, sizeof(Stream *)),
                       .finished_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .work_or_stop = PTHREAD_COND_INITIALIZER,
                       .opened = PTHREAD_COND_INITIALIZER};
  bool ok = streams->finished_event >= 0 || FAIL(error, "eventfd: %s", strerror(errno));
  /* The first stream settles what "auto" means. */
  ok = ok && add_stream(streams, trigger->options.backend, error);
  while (ok && streams->count < wanted_streams(trigger, streams_backend(streams)))
    ok = add_stream(streams, streams_backend(streams)->name, error);
  if (!ok) {
    streams_stop(streams);
    return NULL;
  }
  streams->ring_size = streams->count + SPARE_JOBS;
  streams->ring = allocate(streams->ring_size, sizeof *streams->ring);
  for (size_t i = 0; i < streams->ring_size; i++) job_open(&streams->ring[i].job, trigger);
  return streams;
}

void streams_stop(Streams *streams) {
  if (!streams) return;
  pthread_mutex_lock(&streams->lock);
  streams->stopping = true;
  pthread_cond_broadcast(&streams->work_or_stop);
  pthread_mutex_unlock(&streams->lock);
  for (size_t i = 0; i < streams->count; i++) {
    pthread_join(streams->all[i]->thread, NULL);
    free(streams->all[i]);
  }
  for (size_t i = 0; i < streams->ring_size; i++) job_close(&streams->ring[i].job);
  if (streams->finished_event >= 0) close(streams->finished_event);
  free(streams->ring);
  free(streams->all);
  free(streams);
}

size_t streams_count(const Streams *streams) { return streams->count; }

const Backend *streams_backend(const Streams *streams) { return streams->all[0]->worker.backend; }

Job *streams_free_job(Streams *streams) {
  if (streams->submitted - streams->retired == streams->ring_size) return NULL;
  Job *job = &streams->ring[streams->submitted % streams->ring_size].job;
  job->batch = job->own_batch;
  job->conditions = &streams->trigger->conditions;
  job->profile = false;
  return job;
}

void streams_submit(Streams *streams) {
  pthread_mutex_lock(&streams->lock);
  streams->ring[streams->submitted++ % streams->ring_size].finished = false;
  pthread_cond_signal(&streams->work_or_stop);
  pthread_mutex_unlock(&streams->lock);
}

Job *streams_finished_job(Streams *streams) {
  eventfd_t wake_ups;
  eventfd_read(streams->finished_event, &wake_ups); /* it may have none */
  if (streams_idle(streams)) return NULL;
  Slot *oldest = &streams->ring[streams->retired % streams->ring_size];
  pthread_mutex_lock(&streams->lock);
  const bool finished = oldest->finished;
  pthread_mutex_unlock(&streams->lock);
  return finished ? &oldest->job : NULL;
}

void streams_retire(Streams *streams) { streams->retired++; }

bool streams_idle(const Streams *streams) { return streams->retired == streams->submitted; }

int streams_descriptor(const Streams *streams) { return streams->finished_event; }

void streams_add_checks(const Streams *streams, Checker *sum) {
  for (size_t i = 0; i < streams->count; i++) checker_merge(sum, streams->all[i]->worker.checker);
}
