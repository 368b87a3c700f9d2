#include "stream/runner.h"

#include <stdlib.h>

const void *condition_of(const ConditionSet *conditions, const char *type) {
  for (size_t i = 0; i < conditions->count; i++)
    if (strcmp(conditions->tables[i].type, type) == 0) return conditions->tables[i].data;
  return NULL;
}

static bool use_conditions(Stream *stream, const ConditionSet *conditions, Error *error) {
  if (!conditions ||
      (conditions == stream->conditions && conditions->serial == stream->conditions_serial))
    return true;
  stream->conditions = conditions;
  stream->conditions_serial = conditions->serial;
  return arguments_set_conditions(&stream->arguments, stream->sequence, stream->backend, conditions,
                                  error);
}

static bool open_state(Stream *stream, Error *error) {
  Backend *backend = stream->backend;
  const size_t n = backend->slice_events + 1;
  const size_t words_size = (stream->forecast.n_totals + n) * sizeof(uint32_t);
  stream->state = backend->allocate(backend, sizeof(DeviceState) + words_size, error);
  if (!stream->state) return false;
  stream->forecast.on_device = (uint32_t *)(stream->state + 1);
  stream->event_numbers = stream->forecast.on_device + stream->forecast.n_totals;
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

Stream *stream_open(const StreamOptions *options, const char *name, int device, Error *error) {
  Backend *backend = (options->specialise ? backend_open_bare : backend_open)(name, device, error);
  if (!backend) return NULL;
  if (options->slice_events && backend->host_memory)
    backend->slice_events = (uint32_t)options->slice_events;
  const Sequence *sequence = options->sequence;
  Stream *stream = allocate(1, sizeof *stream);
  *stream = (Stream){.sequence = sequence,
                     .shapes = options->shapes,
                     .every_event = options->every_event,
                     .plan = plan_create(sequence, options->wanted, options->shapes),
                     .scales = scales_create(sequence, options->wanted),
                     .backend = backend,
                     .forecast = forecast_create(backend->like_gpu ? sequence->n_tables : 0),
                     .stages = allocate(sequence->n_nodes, sizeof(Stage)),
                     .uploader = uploader_create(sequence),
                     .on_device = allocate(sequence->n_tables, sizeof(Table)),
                     .on_host = allocate(sequence->n_tables, sizeof(Table)),
                     .host_copies = allocate(sequence->n_tables, sizeof(Buffer)),
                     .flags = allocate(backend->slice_events, sizeof(uint32_t)),
                     .faults = allocate(backend->slice_events, sizeof(BankFaults))};
  const size_t pool_size = options->pool_size ? options->pool_size : backend->default_pool_size;
  /* Two for each table, and some for the raw banks and for the node that is running. */
  const size_t max_buffers = 2 * sequence->n_tables + 64;
  if (specialise(stream, options, error) &&
      pool_open(&stream->pool, backend, pool_size, max_buffers, error) &&
      pool_open(&stream->reserve, backend, RESERVE_SIZE, max_buffers, error) &&
      arguments_open(&stream->arguments, sequence, backend, error) &&
      bins_open(&stream->bins, sequence, &stream->arguments, backend, error) &&
      open_state(stream, error) && open_stages(stream, error) &&
      use_conditions(stream, options->conditions, error))
    return stream;
  stream_close(stream);
  return NULL;
}

void stream_close(Stream *stream) {
  if (!stream) return;
  Backend *backend = stream->backend;
  if (stream->state) backend->release(backend, stream->state);
  bins_close(&stream->bins, backend);
  arguments_close(&stream->arguments, backend);
  pool_close(&stream->reserve, backend);
  pool_close(&stream->pool, backend);
  for (size_t s = 0; s < stream->n_stages; s++) stage_close(&stream->stages[s], backend);
  backend->close(backend);
  specialised_free(stream->specialised);
  for (size_t t = 0; t < stream->sequence->n_tables; t++) buffer_free(&stream->host_copies[t]);
  uploader_free(&stream->uploader);
  slice_decisions_free(&stream->decisions);
  gathered_free(&stream->gathered);
  plan_free(&stream->plan);
  scales_free(&stream->scales);
  forecast_free(&stream->forecast);
  free(stream->stages);
  free(stream->host_copies);
  free(stream->on_device);
  free(stream->on_host);
  free(stream->flags);
  free(stream->faults);
  free(stream);
}

const Backend *stream_backend(const Stream *stream) { return stream->backend; }

const char *stream_not_specialised(const Stream *stream) { return stream->not_specialised.message; }

void stream_counts_add(StreamCounts *sum, const StreamCounts *part) {
  sum->splits += part->splits;
  sum->reruns += part->reruns;
  sum->requests.waits += part->requests.waits;
  sum->requests.launches += part->requests.launches;
  sum->requests.fills += part->requests.fills;
  if (part->peak_pool > sum->peak_pool) sum->peak_pool = part->peak_pool;
}

static Events some_events(const Events *all, uint32_t first, uint32_t count) {
  Events some = *all;
  some.n_events = count;
  some.odin += first;
  some.flags += first;
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (some.raw[kind].first) some.raw[kind].first += first;
  return some;
}

bool stream_run_events(Stream *stream, const Events *events, ResultsHandler *handle, void *context,
                       StreamCounts *counts, Error *error) {
  if (!use_conditions(stream, events->conditions, error)) return false;
  uint32_t size = stream->backend->slice_events;
  for (uint32_t first = 0; first < events->n_events;) {
    if (size > events->n_events - first) size = events->n_events - first;
    const Events part = some_events(events, first, size);
    const bool forecast = stream->backend->like_gpu && forecast_begin(&stream->forecast);
    StepStatus status = attempt_slice(stream, &stream->pool, &part, forecast, counts, error);
    if (status == STEP_OUT_OF_MEMORY) forecast_back_off(&stream->forecast);
    if (status == STEP_OUT_OF_MEMORY && forecast) {
      counts->reruns++;
      continue;
    }
    if (status == STEP_OUT_OF_MEMORY && size > 1) {
      size = (size + 1) / 2;
      counts->splits++;
      continue;
    }
    if (status == STEP_OUT_OF_MEMORY)
      status = attempt_slice(stream, &stream->reserve, &part, false, counts, error);
    if (status == STEP_FAILED) return false;
    if (status == STEP_OUT_OF_MEMORY) give_up_event(stream, &part);
    for (size_t t = 0; t < stream->sequence->n_tables; t++)
      counts->rows[t] += stream->on_device[t].rows;
    const Results results = slice_results(stream, &part, first);
    handle(&results, context);
    first += size;
  }
  return true;
}

bool stream_run(Stream *stream, const Slices *slices, StreamCounts *counts, Error *error) {
  const uint32_t most = stream->backend->slice_events;
  for (uint32_t first = 0, count; first < slices->n_events; first += count) {
    count = slices->n_events - first < most ? slices->n_events - first : most;
    Events events;
    if (!slices->prepare(slices->context, first, &count, &events, error) ||
        !stream_run_events(stream, &events, slices->handle, slices->context, counts, error))
      return false;
  }
  return true;
}
