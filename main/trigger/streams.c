#include "main/trigger/streams.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Defaults. More CPU streams than this outrun one reader of files. */
enum { MAX_CPU_STREAMS = 16, MAX_BACKENDS = 4 };

/* An H100 needs so many streams to be busy. They sleep while they wait, and at 300 kHz their own
 * work fills so many cores. */
enum { STREAMS_PER_GPU = 24, CORES_PER_GPU = 8 };
#define USABLE_SHARE_OF_CARD 0.75

/* Besides one for each stream: one that is being read, and one that is being written. */
enum { SPARE_JOBS = 2 };

/* While a CPU works on one batch, GPUs finish hundreds of later ones, whose output must wait. These
 * bound what waits. */
enum { MIXED_RING_SIZE = 2048, MAX_WAITING_BYTES = 1 << 30 };

typedef struct {
  Streams *streams;
  pthread_t thread;
  const char *backend;
  int device;
  enum { OPENING, OPEN, FAILED } state;
  Worker worker;
  bool busy;
  double job_begun;
  Error error;
} Stream;

typedef struct {
  Job job;
  Batch *lent; /* from the spare batches, until the job is finished */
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
  Batch **spare_batches;
  size_t n_spare_batches;
  Buffer spare_records; /* a stack of Buffers, so that the same few, already paged in, are reused */
  size_t waiting_bytes; /* in the output of finished jobs */
  char name[128];
};

/* Waits for a job. Returns NULL when the streams are to stop. */
static Slot *begin_job(Stream *stream) {
  Streams *streams = stream->streams;
  pthread_mutex_lock(&streams->lock);
  while (!streams->stopping && streams->begun == streams->submitted)
    pthread_cond_wait(&streams->work_or_stop, &streams->lock);
  Slot *slot = streams->stopping ? NULL : &streams->ring[streams->begun++ % streams->ring_size];
  stream->busy = slot != NULL;
  stream->job_begun = clock_seconds();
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

  for (Slot *slot; open && (slot = begin_job(stream));) {
    worker_run(&stream->worker, &slot->job);
    pthread_mutex_lock(&streams->lock);
    slot->finished = true;
    stream->busy = false;
    streams->spare_batches[streams->n_spare_batches++] = slot->lent;
    slot->lent = NULL;
    streams->waiting_bytes += slot->job.records.capacity;
    pthread_mutex_unlock(&streams->lock);
    eventfd_write(streams->finished_event, 1);
  }
  worker_close(&stream->worker);
  return NULL;
}

static bool add_stream(Streams *streams, const char *backend, int device, Error *error) {
  Stream *stream = allocate(1, sizeof *stream);
  *stream = (Stream){.streams = streams, .backend = backend, .device = device};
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

static int affinity_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

size_t usable_cores(void) { return (size_t)min_int(affinity_cores(), MAX_CPU_STREAMS); }

size_t streams_for_cards(const Trigger *trigger, const Backend *backend) {
  const size_t asked = trigger_runner_options(trigger).pool_size;
  const size_t each = (asked ? asked : backend->default_pool_size) + RESERVE_SIZE;
  const int fitting = (int)(USABLE_SHARE_OF_CARD * (double)backend->memory_size / (double)each);
  return (size_t)max_int(min_int(fitting, STREAMS_PER_GPU), 1) * trigger->n_devices;
}

static int cores_in_use(const Streams *streams, size_t count) {
  int on_cpu = 0;
  for (size_t i = 0; i < count; i++) on_cpu += streams->all[i]->worker.backend->host_memory;
  return on_cpu + min_int((int)count - on_cpu, CORES_PER_GPU * (int)streams->trigger->n_devices);
}

/* CPU streams take the cores that the streams before them leave idle. */
static size_t wanted_streams(const Streams *streams, const Backend *backend, size_t before) {
  const Trigger *trigger = streams->trigger;
  if (trigger->options.streams) return trigger->options.streams;
  if (!backend->host_memory) return streams_for_cards(trigger, backend);
  if (!before) return usable_cores();
  const int idle = affinity_cores() - cores_in_use(streams, before) - 1; /* one is the loop's */
  return (size_t)max_int(idle, 1);
}

static bool add_streams(Streams *streams, const char *name, Error *error) {
  const Trigger *trigger = streams->trigger;
  const size_t before = streams->count;
  /* The first stream settles what "auto" and "cpu" mean. */
  if (!add_stream(streams, name, trigger->devices[0], error)) return false;
  const Backend *backend = streams->all[before]->worker.backend;
  const char *notice = streams->all[before]->worker.notice.message;
  if (*notice) complain("--specialise: %s; running the built kernels", notice);
  for (size_t i = 1; i < wanted_streams(streams, backend, before); i++)
    if (!add_stream(streams, backend->name, trigger->devices[i % trigger->n_devices], error))
      return false;
  const size_t length = strlen(streams->name);
  snprintf(streams->name + length, sizeof streams->name - length, "%s%s", length ? "," : "",
           backend->name);
  return true;
}

/* Returns their number, or 0 on failure. */
static size_t add_backends(Streams *streams, const char *list, Error *error) {
  char *names = copy_string(list), *rest = names;
  size_t count = 0;
  bool ok = true;
  while (ok && rest)
    ok = ++count <= MAX_BACKENDS ? add_streams(streams, strsep(&rest, ","), error)
                                 : FAIL(error, "--backend lists more than %d", MAX_BACKENDS);
  free(names);
  return ok ? count : 0;
}

Streams *streams_start(const Trigger *trigger, Error *error) {
  Streams *streams = allocate(1, sizeof *streams);
  const size_t most = MAX_BACKENDS * (trigger->options.streams + (size_t)CPU_SETSIZE +
                                      (size_t)STREAMS_PER_GPU * MAX_DEVICES);
  *streams = (Streams){.trigger = trigger,
                       .all = allocate(most, sizeof(Stream *)),
                       .finished_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .work_or_stop = PTHREAD_COND_INITIALIZER,
                       .opened = PTHREAD_COND_INITIALIZER};
  const bool can_wake = streams->finished_event >= 0 || FAIL(error, "eventfd: %s", strerror(errno));
  const size_t n_backends = can_wake ? add_backends(streams, trigger->options.backend, error) : 0;
  if (!n_backends) {
    streams_stop(streams);
    return NULL;
  }
  const size_t under_way = streams->count + SPARE_JOBS;
  streams->spare_batches = allocate(under_way, sizeof(Batch *));
  while (streams->n_spare_batches < under_way)
    streams->spare_batches[streams->n_spare_batches++] = batch_create();
  streams->ring_size = under_way + (n_backends > 1 ? MIXED_RING_SIZE : streams->count);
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
  for (size_t i = 0; i < streams->ring_size; i++) {
    job_close(&streams->ring[i].job);
    if (streams->ring[i].lent) batch_destroy(streams->ring[i].lent);
  }
  while (streams->n_spare_batches)
    batch_destroy(streams->spare_batches[--streams->n_spare_batches]);
  free(streams->spare_batches);
  for (size_t i = 0; i < streams->spare_records.size / sizeof(Buffer); i++)
    buffer_free((Buffer *)streams->spare_records.data + i);
  buffer_free(&streams->spare_records);
  if (streams->finished_event >= 0) close(streams->finished_event);
  free(streams->ring);
  free(streams->all);
  free(streams);
}

size_t streams_count(const Streams *streams) { return streams->count; }

const char *streams_name(const Streams *streams) { return streams->name; }

const Backend *streams_backend(const Streams *streams) { return streams->all[0]->worker.backend; }

Job *streams_free_job(Streams *streams) {
  if (streams->submitted - streams->retired == streams->ring_size) return NULL;
  Slot *slot = &streams->ring[streams->submitted % streams->ring_size];
  pthread_mutex_lock(&streams->lock);
  if (!slot->lent && streams->n_spare_batches && streams->waiting_bytes < MAX_WAITING_BYTES)
    slot->lent = streams->spare_batches[--streams->n_spare_batches];
  pthread_mutex_unlock(&streams->lock);
  if (!slot->lent) return NULL;
  Job *job = &slot->job;
  job->batch = slot->lent;
  Buffer *spare = &streams->spare_records;
  if (!job->records.data && spare->size)
    memcpy(&job->records, spare->data + (spare->size -= sizeof(Buffer)), sizeof(Buffer));
  job->profile = false;
  job->unjudged = 0;
  job->tracer = (Tracer){0};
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

void streams_retire(Streams *streams) {
  Job *job = &streams->ring[streams->retired++ % streams->ring_size].job;
  pthread_mutex_lock(&streams->lock);
  streams->waiting_bytes -= job->records.capacity;
  pthread_mutex_unlock(&streams->lock);
  buffer_append(&streams->spare_records, &job->records, sizeof job->records);
  job->records = (Buffer){0};
  if (streams->ring_size < MIXED_RING_SIZE) return;
  job_close(job); /* so many jobs cannot each keep their memory */
  job_open(job, streams->trigger);
}

bool streams_idle(const Streams *streams) { return streams->retired == streams->submitted; }

size_t streams_stuck(Streams *streams, double seconds) {
  const double limit = clock_seconds() - seconds;
  size_t stuck = 0;
  pthread_mutex_lock(&streams->lock);
  for (size_t i = 0; i < streams->count && !stuck; i++)
    if (streams->all[i]->busy && streams->all[i]->job_begun < limit) stuck = i + 1;
  pthread_mutex_unlock(&streams->lock);
  return stuck;
}

int streams_descriptor(const Streams *streams) { return streams->finished_event; }

void streams_add_checks(const Streams *streams, Checker *sum) {
  for (size_t i = 0; i < streams->count; i++) checker_merge(sum, streams->all[i]->worker.checker);
}
