#include "stream/runner.h"

#include <stdlib.h>

static bool use_conditions(Stream *stream, const ConditionSet *set, Error *error) {
  const Resident *present = stream->conditions;
  if (!set || (present && present->set == set && present->serial == set->serial)) return true;
  device_drop_conditions(stream->device, stream->backend, stream->conditions);
  stream->conditions = device_take_conditions(stream->device, stream->backend, set, error);
  if (!stream->conditions) return false;
  arguments_set_conditions(&stream->arguments, stream->sequence, set, stream->conditions->tables);
  return true;
}

static void use_scales(Stream *stream, const LineScales *given) {
  for (size_t l = 0; (given || stream->has_other_scales) && l < stream->sequence->n_lines; l++) {
    const LineScales scales = given ? given[l] : scales_of_line(&stream->sequence->lines[l]);
    stream->decider.rules[l].scales = scales;
    scales_set(&stream->scales, l, scales);
  }
  stream->has_other_scales = given != NULL;
}

static bool open_state(Stream *stream, Error *error) {
  Backend *backend = stream->backend;
  const size_t n = backend->slice_events + 1;
  const size_t words_size = (stream->capacities.n_counted + n) * sizeof(uint32_t);
  stream->state = backend->allocate(backend, sizeof(DeviceState) + words_size, error);
  if (!stream->state) return false;
  stream->capacities.on_device = (uint32_t *)(stream->state + 1);
  stream->event_numbers = stream->capacities.on_device + stream->capacities.n_counted;
  uint32_t *numbers = allocate(n, sizeof *numbers);
  for (uint32_t i = 0; i < n; i++) numbers[i] = i;
  backend->upload(backend, stream->event_numbers, numbers, n * sizeof *numbers);
  free(numbers);
  return backend->wait(backend, error);
}

static bool open_stages(Stream *stream, Error *error) {
  const Sequence *sequence = stream->sequence;
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    if (!sequence->nodes[n].program) continue;
    Stage *stage = &stream->stages[stream->n_stages++];
    if (!stage_open(stage, sequence, n, stream->scales.mask_of_node, stream->backend, error))
      return false;
    n += stage->n_nodes - 1;
  }
  return true;
}

static bool specialise(Stream *stream, const StreamOptions *options, Error *error) {
  if (!options->specialise || !can_specialise(stream->backend, &stream->not_specialised))
    return true;
  stream->specialised =
      specialise_kernels(stream->sequence, stream->backend, options->block_percent, error);
  return stream->specialised != NULL;
}

/* Takes over the back end, which may be NULL after a failure. Without a device it opens one. */
static Stream *open_on(const StreamOptions *options, Backend *backend, Device *device,
                       Error *error) {
  if (!backend) return NULL;
  if (options->slice_events && backend->host_memory)
    backend->slice_events = (uint32_t)options->slice_events;
  const Sequence *sequence = options->sequence;
  Stream *stream = allocate(1, sizeof *stream);
  *stream = (Stream){.sequence = sequence,
                     .options = *options,
                     .plan = plan_create(sequence, options->wanted, options->shapes),
                     .scales = scales_create(sequence, options->wanted),
                     .backend = backend,
                     .capacities = capacities_create(sequence->n_tables),
                     .decider = decider_create(sequence),
                     .gathered = {sequence, options->shapes},
                     .stages = allocate(sequence->n_nodes, sizeof(Stage)),
                     .uploader = uploader_create(sequence),
                     .on_device = allocate(sequence->n_tables, sizeof(Table)),
                     .on_host = allocate(sequence->n_tables, sizeof(Table)),
                     .host_copies = allocate(sequence->n_tables, sizeof(Buffer)),
                     .flags = allocate(backend->slice_events, sizeof(uint32_t)),
                     .faults = allocate(backend->slice_events, sizeof(BankFaults))};
  stream->options.wanted = stream->plan.wanted; /* a copy, which lasts for later streams */
  const size_t pool_size = options->pool_size ? options->pool_size : backend->default_pool_size;
  /* Two for each table, and some for the raw banks and for the node that is running. */
  const size_t max_buffers = 2 * sequence->n_tables + 64;
  stream->device = device ? device_join(device) : device_open(backend, max_buffers, error);
  if (stream->device && specialise(stream, options, error) &&
      pool_open(&stream->pool, backend, pool_size, max_buffers, error) &&
      arguments_open(&stream->arguments, sequence, backend, error) &&
      bins_open(&stream->bins, sequence, &stream->arguments, backend, error) &&
      open_state(stream, error) && open_stages(stream, error) &&
      use_conditions(stream, options->conditions, error))
    return stream;
  stream_close(stream);
  return NULL;
}

Stream *stream_open(const StreamOptions *options, const char *name, int device, Error *error) {
  Backend *backend = (options->specialise ? backend_open_bare : backend_open)(name, device, error);
  return open_on(options, backend, NULL, error);
}

Stream *stream_open_beside(const Stream *other, Error *error) {
  return open_on(&other->options, other->backend->open_beside(other->backend, error), other->device,
                 error);
}

void stream_close(Stream *stream) {
  if (!stream) return;
  stream_close(stream->substitute);
  Backend *backend = stream->backend;
  if (stream->state) backend->release(backend, stream->state);
  bins_close(&stream->bins, backend);
  arguments_close(&stream->arguments, backend);
  device_drop_conditions(stream->device, backend, stream->conditions);
  device_leave(stream->device, backend);
  pool_close(&stream->pool, backend);
  for (size_t s = 0; s < stream->n_stages; s++) stage_close(&stream->stages[s], backend);
  backend->close(backend);
  specialised_free(stream->specialised);
  for (size_t t = 0; t < stream->sequence->n_tables; t++) buffer_free(&stream->host_copies[t]);
  uploader_free(&stream->uploader);
  decider_free(&stream->decider);
  gathered_free(&stream->gathered);
  plan_free(&stream->plan);
  scales_free(&stream->scales);
  capacities_free(&stream->capacities);
  free(stream->stages);
  free(stream->host_copies);
  free(stream->on_device);
  free(stream->on_host);
  free(stream->flags);
  free(stream->faults);
  free(stream);
}

const Backend *stream_backend(const Stream *stream) {
  const Backend *successor = stream->device->proof.successor;
  return successor ? successor : stream->backend;
}

const char *stream_not_specialised(const Stream *stream) { return stream->not_specialised.message; }

void stream_counts_add(StreamCounts *sum, const StreamCounts *part) {
  sum->splits += part->splits;
  sum->reruns += part->reruns;
  sum->requests.waits += part->requests.waits;
  sum->requests.launches += part->requests.launches;
  sum->requests.fills += part->requests.fills;
  sum->requests.driver_calls += part->requests.driver_calls;
  if (part->peak_pool > sum->peak_pool) sum->peak_pool = part->peak_pool;
}

static Events some_events(const Events *all, uint32_t first, uint32_t count) {
  Events some = *all;
  some.n_events = count;
  some.odin += first;
  some.flags += first;
  some.first_in_blocks += first;
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (some.raw[kind].first) some.raw[kind].first += first;
  return some;
}

/* After an attempt. One that failed on a CPU has mixed its counts with those of earlier slices. It
 * will fail in just the same way again, which shows what to take out. */
static void settle_bins(Stream *stream, Pool *pool, const Events *events, StepStatus status,
                        StreamCounts *counts, Error *error) {
  enum { MAX_HELD_EVENTS = 1000 }; /* as in a GPU's usual slice, since a bin has just 32 bits */
  Bins *bins = &stream->bins;
  if (status == STEP_OK) {
    bins->n_held += events->n_events;
    if (stream->backend->like_gpu || bins->n_held >= MAX_HELD_EVENTS)
      bins_flush(bins, counts->bins);
  } else if (bins->n_held) {
    bins_flush(bins, counts->bins);
    attempt_slice(stream, pool, events, counts, error);
    bins_subtract(bins, counts->bins);
  }
}

/* Tries again until every table has room for its rows. */
static StepStatus attempt_in(Stream *stream, Pool *pool, const Events *events, StreamCounts *counts,
                             Error *error) {
  StepStatus status;
  while ((status = attempt_slice(stream, pool, events, counts, error)) == STEP_TOO_FEW_ROWS)
    counts->reruns++;
  if (counts->bins) settle_bins(stream, pool, events, status, counts, error);
  if (lacks_memory(status)) capacities_shrink(&stream->capacities);
  return status;
}

static StepStatus attempt_in_reserve(Stream *stream, const Events *event, StreamCounts *counts,
                                     Error *error) {
  Device *device = stream->device;
  capacities_forget(&stream->capacities);
  pthread_mutex_lock(&device->reserve_lock);
  const StepStatus status = attempt_in(stream, &device->reserve, event, counts, error);
  pthread_mutex_unlock(&device->reserve_lock);
  return status;
}

bool run_in_parts(Stream *stream, const Events *events, ResultsHandler *handle, void *context,
                  StreamCounts *counts, Error *error) {
  if (!use_conditions(stream, events->conditions, error)) return false;
  use_scales(stream, events->scales);
  uint32_t size = stream->backend->slice_events;
  for (uint32_t first = 0; first < events->n_events;) {
    if (size > events->n_events - first) size = events->n_events - first;
    const Events part = some_events(events, first, size);
    StepStatus status = attempt_in(stream, &stream->pool, &part, counts, error);
    if (lacks_memory(status) && size > 1) {
      size = (size + 1) / 2;
      counts->splits++;
      continue;
    }
    if (lacks_memory(status)) status = attempt_in_reserve(stream, &part, counts, error);
    if (status == STEP_FAILED) return false;
    if (lacks_memory(status)) give_up_event(stream, &part);
    for (size_t t = 0; t < stream->sequence->n_tables; t++)
      counts->rows[t] += stream->on_device[t].rows;
    const Results results = slice_results(stream, &part, first);
    handle(&results, context);
    first += size;
  }
  return true;
}

static bool run_events(Stream *stream, const Events *events, ResultsHandler *handle, void *context,
                       StreamCounts *counts, Error *error) {
  Proof *proof = &stream->device->proof;
  if (!stream->backend->like_gpu || proof_precede(proof, stream, events, error))
    return run_in_parts(stream, events, handle, context, counts, error);
  if (proof->successor && !stream->substitute)
    stream->substitute = stream_open(&stream->options, "cpu", 0, error);
  return stream->substitute &&
         run_in_parts(stream->substitute, events, handle, context, counts, error);
}

static void flush_bins(Stream *stream, StreamCounts *counts) {
  bins_flush(&stream->bins, counts->bins);
  if (stream->substitute) bins_flush(&stream->substitute->bins, counts->bins);
}

bool stream_run_events(Stream *stream, const Events *events, ResultsHandler *handle, void *context,
                       StreamCounts *counts, Error *error) {
  const bool ok = run_events(stream, events, handle, context, counts, error);
  flush_bins(stream, counts);
  return ok;
}

bool stream_run(Stream *stream, const Slices *slices, StreamCounts *counts, Error *error) {
  const uint32_t most = stream->backend->slice_events;
  bool ok = true;
  for (uint32_t first = 0, count; ok && first < slices->n_events; first += count) {
    count = slices->n_events - first < most ? slices->n_events - first : most;
    Events events;
    ok = slices->prepare(slices->context, first, &count, &events, error) &&
         run_events(stream, &events, slices->handle, slices->context, counts, error);
  }
  flush_bins(stream, counts);
  return ok;
}
