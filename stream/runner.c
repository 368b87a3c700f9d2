#include "stream/runner.h"

#include "base/clock.h"
#include "stream/bins.h"
#include "stream/plan.h"
#include "stream/select/stage.h"
#include "stream/upload.h"

#include <stdlib.h>

struct Runner {
  const Sequence *sequence;
  Backend *backend;
  const Specialised *specialised;
  bool every_event;
  Arguments arguments;
  Bins bins;
  Pool pool, reserve;
  Plan plan;
  Forecast forecast;
  DeviceState *state; /* followed by the forecast's totals, and the event numbers of a Step */
  Buffer *host_copies;
  Table *on_device, *on_host;
  Stage *stages;
  size_t n_stages;
  const Shape *shapes;
  Gathered gathered;
  uint32_t *flags;
  RawBanks raw[RAW_KINDS];
  Uploader uploader;
};

static bool is_input(const Parameter *parameter) {
  return parameter->kind == PARAMETER_INPUT || parameter->kind == PARAMETER_OPTIONAL_INPUT;
}

static uint32_t *event_numbers(const Runner *runner) {
  return runner->forecast.on_device + runner->forecast.n_totals;
}

static bool open_state(Runner *runner, Error *error) {
  Backend *backend = runner->backend;
  const size_t n = backend->slice_events + 1;
  const size_t words_size = (runner->forecast.n_totals + n) * sizeof(uint32_t);
  runner->state = backend->allocate(backend, sizeof(DeviceState) + words_size, error);
  if (!runner->state) return false;
  runner->forecast.on_device = (uint32_t *)(runner->state + 1);
  uint32_t *numbers = allocate(n, sizeof *numbers);
  for (uint32_t i = 0; i < n; i++) numbers[i] = i;
  backend->upload(backend, event_numbers(runner), numbers, n * sizeof *numbers);
  free(numbers);
  return backend->wait(backend, error);
}

static bool open_stages(Runner *runner, Error *error) {
  const Sequence *sequence = runner->sequence;
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    if (!sequence->nodes[n].program) continue;
    Stage *stage = &runner->stages[runner->n_stages++];
    if (!stage_open(stage, sequence, n, runner->backend, error)) return false;
    n += stage->n_nodes - 1;
  }
  return true;
}

Runner *runner_create(const Sequence *sequence, Backend *backend, RunnerOptions options,
                      Error *error) {
  Runner *runner = allocate(1, sizeof *runner);
  *runner = (Runner){.sequence = sequence,
                     .backend = backend,
                     .specialised = options.specialised,
                     .every_event = options.every_event,
                     .shapes = options.shapes,
                     .plan = plan_create(sequence, options.wanted, options.shapes),
                     .forecast = forecast_create(backend->like_gpu ? sequence->n_tables : 0),
                     .host_copies = allocate(sequence->n_tables, sizeof(Buffer)),
                     .on_device = allocate(sequence->n_tables, sizeof(Table)),
                     .stages = allocate(sequence->n_nodes, sizeof(Stage)),
                     .on_host = allocate(sequence->n_tables, sizeof(Table)),
                     .flags = allocate(backend->slice_events, sizeof(uint32_t)),
                     .uploader = uploader_create(sequence)};
  const size_t pool_size = options.pool_size ? options.pool_size : backend->default_pool_size;
  /* Two for each table, and some for the raw banks and for the node that is running. */
  const size_t max_buffers = 2 * sequence->n_tables + 64;
  if (pool_open(&runner->pool, backend, pool_size, max_buffers, error) &&
      pool_open(&runner->reserve, backend, RESERVE_SIZE, max_buffers, error) &&
      arguments_open(&runner->arguments, sequence, backend, error) &&
      bins_open(&runner->bins, sequence, &runner->arguments, backend, error) &&
      open_state(runner, error) && open_stages(runner, error))
    return runner;
  runner_destroy(runner);
  return NULL;
}

void runner_destroy(Runner *runner) {
  if (!runner) return;
  if (runner->state) runner->backend->release(runner->backend, runner->state);
  bins_close(&runner->bins, runner->backend);
  arguments_close(&runner->arguments, runner->backend);
  pool_close(&runner->reserve, runner->backend);
  pool_close(&runner->pool, runner->backend);
  for (size_t t = 0; t < runner->sequence->n_tables; t++) buffer_free(&runner->host_copies[t]);
  for (size_t s = 0; s < runner->n_stages; s++) stage_close(&runner->stages[s], runner->backend);
  uploader_free(&runner->uploader);
  gathered_free(&runner->gathered);
  free(runner->stages);
  plan_free(&runner->plan);
  forecast_free(&runner->forecast);
  free(runner->host_copies);
  free(runner->on_device);
  free(runner->on_host);
  free(runner->flags);
  free(runner);
}

void runner_counts_add(RunnerCounts *sum, const RunnerCounts *part) {
  sum->splits += part->splits;
  sum->reruns += part->reruns;
  sum->requests.waits += part->requests.waits;
  sum->requests.launches += part->requests.launches;
  sum->requests.fills += part->requests.fills;
  if (part->peak_pool > sum->peak_pool) sum->peak_pool = part->peak_pool;
}

bool runner_set_conditions(Runner *runner, const Condition *conditions, size_t count,
                           Error *error) {
  return arguments_set_conditions(&runner->arguments, runner->sequence, runner->backend, conditions,
                                  count, error);
}

/* Makes room for a table on the host, and returns the size of its offsets. */
static size_t lay_out_host_copy(Runner *runner, size_t t, uint32_t n_events, uint32_t rows) {
  const TableType *type = runner->sequence->tables[t].type;
  Table *table = &runner->on_host[t];
  table->rows = rows;
  table->groups = type->groups;
  const size_t columns_size = table_lay_out(table, type, NULL);
  const size_t offsets_size = ((size_t)n_events * type->groups + 1) * sizeof(uint32_t);
  Buffer *copy = &runner->host_copies[t];
  copy->size = 0;
  table_lay_out(table, type, buffer_extend(copy, columns_size + offsets_size));
  table->offsets = table->counts = (uint32_t *)(copy->data + columns_size);
  return offsets_size;
}

static void download_table(Runner *runner, const Step *step, size_t t) {
  Backend *backend = runner->backend;
  const TableType *type = runner->sequence->tables[t].type;
  const Table *from = &runner->on_device[t], *to = &runner->on_host[t];
  const size_t offsets_size = lay_out_host_copy(runner, t, step_events(step), from->rows);
  if (from->offsets == step->event_numbers)
    for (uint32_t e = 0; e <= from->rows; e++) to->offsets[e] = e;
  else
    backend->download(backend, to->offsets, from->offsets, offsets_size);
  for (uint32_t c = 0; c < type->n_columns && from->rows; c++)
    backend->download(backend, to->columns[c], from->columns[c],
                      (size_t)from->rows * type->columns[c].size);
}

/* Fills in the inputs and banks of the step's node, and clears its outputs. */
static void connect_node(Runner *runner, Step *step) {
  const Node *node = step->node;
  bool selects = false; /* then its events are part of a decision, and always count */
  step->launch.bad_bank_flags = FLAG_BAD_BANK;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    uint8_t *member = step->args + parameter->offset;
    const int t = node->settings[p].table;
    if (parameter->kind == PARAMETER_BANKS) {
      memcpy(member, &runner->raw[parameter->banks], sizeof(RawBanks));
      step->launch.bad_bank_flags |= FLAG_BAD_BANK_KIND << parameter->banks;
    } else if (parameter->kind == PARAMETER_OUTPUT) {
      memset(member, 0, table_struct_size(parameter->table));
      selects |= runner->every_event && strcmp(parameter->table->name, EventList_type.name) == 0;
    } else if (is_input(parameter)) {
      Table empty;
      if (t == NO_TABLE) step_empty_table(step, &empty, parameter->table);
      memcpy(member, t == NO_TABLE ? &empty : &runner->on_device[t],
             table_struct_size(parameter->table));
    }
  }
  const bool masked = node->events != NO_TABLE && (selects || !runner->every_event);
  step->launch.selected = masked ? runner->on_device[node->events].columns[0] : NULL;
}

static void release_if_last(Runner *runner, Step *step, int t, size_t n) {
  Table *table = &runner->on_device[t];
  if (runner->plan.last_reader[t] != n) return;
  step_release_table(step, table);
  table->offsets = NULL; /* a node may read the same table twice */
  table->columns[0] = NULL;
}

static void enter_node(const Runner *runner, Step *step, size_t n) {
  step->node = &runner->sequence->nodes[n];
  step->args = runner->arguments.of_node[n];
}

/* Calls the host step of node n, and takes over its outputs. */
static void start_node(Runner *runner, Step *step, size_t n) {
  enter_node(runner, step, n);
  connect_node(runner, step);
  const Algorithm *algorithm = step->node->algorithm;
  if (step->status == STEP_OK) algorithm->run(step, step->args);
  for (size_t p = 0; p < algorithm->n_parameters && step->status == STEP_OK; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    if (parameter->kind != PARAMETER_OUTPUT) continue;
    Table *table = &runner->on_device[step->node->settings[p].table];
    memcpy(table, step->args + parameter->offset, table_struct_size(parameter->table));
    if (!table->columns[0]) step_fail(step, "it gives no rows to its output %s", parameter->name);
  }
}

/* Fetches the outputs of node n that the host wants, and frees what no later node reads. */
static void finish_node(Runner *runner, Step *step, size_t n) {
  enter_node(runner, step, n);
  const Node *node = step->node;
  for (size_t p = 0; p < node->algorithm->n_parameters && step->status == STEP_OK; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    if (parameter->kind == PARAMETER_BANKS && runner->plan.last_bank_reader[parameter->banks] == n)
      pool_give(step->pool, runner->raw[parameter->banks].first);
    if (!parameter->table) continue;
    const int t = node->settings[p].table;
    if (t == NO_TABLE) {
      Table unconnected;
      memcpy(&unconnected, step->args + parameter->offset, table_struct_size(parameter->table));
      step_release_table(step, &unconnected);
    } else {
      if (!is_input(parameter) && runner->plan.wanted[t]) download_table(runner, step, t);
      release_if_last(runner, step, t, n);
    }
  }
  if (node->events != NO_TABLE) release_if_last(runner, step, node->events, n);
}

/* Returns the number of nodes that have run, as run_stage() does. */
static size_t run_node(Runner *runner, Step *step, size_t n) {
  if (runner->plan.starter[n] == n) start_node(runner, step, n);
  for (size_t later = n + 1; step->n_combinations && later < runner->sequence->n_nodes; later++)
    if (runner->plan.starter[later] == n) start_node(runner, step, later);
  step_flush(step);
  finish_node(runner, step, n);
  return 1;
}

/* Runs the selections from node `first` on, and returns their number. */
static size_t run_stage(Runner *runner, Step *step, Stage *stage, size_t first) {
  const size_t end = first + stage->n_nodes;
  stage_run(stage, step, runner->on_device, runner->on_host);
  for (size_t n = first; n < end && step->status == STEP_OK; n++) {
    const int chosen = runner->sequence->nodes[n].settings[SELECT_CHOSEN].table;
    if (runner->plan.wanted[chosen]) download_table(runner, step, chosen);
  }
  for (size_t r = 0; r < stage->n_reads; r++) {
    const size_t last_reader = runner->plan.last_reader[stage->reads[r]];
    if (last_reader < end) release_if_last(runner, step, stage->reads[r], last_reader);
  }
  return stage->n_nodes;
}

static Results results_of(const Runner *runner, const Events *events, uint32_t first) {
  return (Results){first,         events->n_events, events->odin,
                   runner->flags, runner->on_host,  &runner->gathered};
}

static void fetch_candidates(Runner *runner, Step *step, const Events *events, Tracer tracer) {
  gather_nothing(&runner->gathered, events->n_events);
  if (!runner->shapes || step->status != STEP_OK) return;
  trace_phase(tracer, "(fetching candidates)");
  const Results results = results_of(runner, events, 0);
  gather_candidates(&runner->gathered, step, runner->sequence, runner->shapes, &results,
                    runner->on_device);
}

static void run_nodes(Runner *runner, Step *step, RunnerCounts *counts) {
  const bool timed = runner->backend->host_memory || counts->profile;
  if (counts->profile) step_wait(step);
  double start = clock_seconds();
  Stage *stage = runner->stages;
  for (size_t n = 0, done; n < runner->sequence->n_nodes && step->status == STEP_OK; n += done) {
    step->node = &runner->sequence->nodes[n];
    trace_phase(counts->tracer, step->node->program ? "(selections)" : step->node->name);
    done = step->node->program ? run_stage(runner, step, stage++, n) : run_node(runner, step, n);
    if (!timed) continue;
    if (counts->profile) step_wait(step);
    const double end = clock_seconds();
    for (size_t i = 0; i < done; i++) counts->seconds[n + i] += (end - start) / (double)done;
    start = end;
  }
}

static void request_results(Runner *runner, const Step *step, const RunnerCounts *counts) {
  Backend *backend = runner->backend;
  const Forecast *forecast = step->forecast;
  if (counts->bins) bins_download(&runner->bins, backend);
  backend->download(backend, runner->flags, step->launch.flags,
                    step_events(step) * sizeof *runner->flags);
  if (forecast)
    backend->download(backend, forecast->totals, forecast->on_device,
                      forecast->n_totals * sizeof *forecast->totals);
}

/* Once the totals have come: puts them in place of the forecast, and learns from them. */
static void settle_forecast(Runner *runner, Step *step) {
  Forecast *forecast = step->forecast;
  for (size_t t = 0; t < runner->sequence->n_tables && step->uses_forecast; t++)
    if (forecast->total_of[t] != NO_TOTAL)
      runner->on_device[t].rows = runner->on_host[t].rows = forecast->totals[forecast->total_of[t]];
  for (size_t s = 0; s < runner->n_stages && step->uses_forecast; s++)
    stage_check_rows(&runner->stages[s], step, runner->on_device);
  if (step->status == STEP_OK)
    forecast_learn(forecast, step_events(step), step->uses_forecast, &step->zeroed);
}

static StepStatus attempt(Runner *runner, Pool *pool, const Events *events, bool use_forecast,
                          RunnerCounts *counts, Error *error) {
  Backend *backend = runner->backend;
  Step step = {.backend = backend,
               .pool = pool,
               .launch = {.state = runner->state, .n_events = events->n_events},
               .event_numbers = event_numbers(runner),
               .specialised = runner->specialised,
               .error = error,
               .forecast = backend->like_gpu ? &runner->forecast : NULL,
               .uses_forecast = use_forecast};
  backend->kernel_seconds = counts->profile ? counts->kernel_seconds : NULL;
  step_zero(&step, runner->state, (size_t)((char *)step.event_numbers - (char *)runner->state));
  bins_clear(&runner->bins, &step);
  if (use_forecast) step_open_zeroed(&step, forecast_zeroed(step.forecast, events->n_events));
  upload_events(&runner->uploader, &step, events, runner->raw);
  run_nodes(runner, &step, counts);
  if (step.status == STEP_OK) request_results(runner, &step, counts);
  step_wait(&step);
  if (step.status == STEP_OK && step.forecast) settle_forecast(runner, &step);
  fetch_candidates(runner, &step, events, counts->tracer);
  if (step.status == STEP_OK && counts->bins) bins_add(&runner->bins, counts->bins);
  pool_give_all(pool);
  runner_counts_add(counts, &(RunnerCounts){.requests = step.requests, .peak_pool = pool->peak});
  return step.status;
}

/* The results of a lone event that is too large even for the reserve: a flag, and no rows. */
static void give_up(Runner *runner, const Events *event) {
  runner->flags[0] = event->flags[0] | FLAG_OVERSIZED;
  gather_nothing(&runner->gathered, 1);
  for (size_t t = 0; t < runner->sequence->n_tables; t++) {
    lay_out_host_copy(runner, t, 1, 1); /* a line's decision is read from its one row */
    memset(runner->host_copies[t].data, 0, runner->host_copies[t].size);
    runner->on_device[t].rows = 0;
  }
}

static Events some_events(const Events *all, uint32_t first, uint32_t count) {
  Events some = {count, all->odin + first, all->flags + first, {{0}}};
  for (int kind = 0; kind < RAW_KINDS; kind++) {
    some.raw[kind] = all->raw[kind];
    if (some.raw[kind].first) some.raw[kind].first += first;
  }
  return some;
}

bool runner_run(Runner *runner, const Events *events, ResultsHandler *handle, void *context,
                RunnerCounts *counts, Error *error) {
  uint32_t size = runner->backend->slice_events;
  for (uint32_t first = 0; first < events->n_events;) {
    if (size > events->n_events - first) size = events->n_events - first;
    const Events part = some_events(events, first, size);
    const bool forecast = runner->backend->like_gpu && forecast_begin(&runner->forecast);
    StepStatus status = attempt(runner, &runner->pool, &part, forecast, counts, error);
    if (status == STEP_OUT_OF_MEMORY) forecast_back_off(&runner->forecast);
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
      status = attempt(runner, &runner->reserve, &part, false, counts, error);
    if (status == STEP_FAILED) return false;
    if (status == STEP_OUT_OF_MEMORY) give_up(runner, &part);
    for (size_t t = 0; t < runner->sequence->n_tables; t++)
      counts->rows[t] += runner->on_device[t].rows;
    const Results results = results_of(runner, &part, first);
    handle(&results, context);
    first += size;
  }
  return true;
}
