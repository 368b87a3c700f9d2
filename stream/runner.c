#include "stream/runner.h"

#include "base/clock.h"

/* Makes room for a table on the host, and returns the size of its offsets. */
static size_t lay_out_host_copy(Stream *stream, size_t t, uint32_t n_events, uint32_t rows) {
  const TableType *type = stream->sequence->tables[t].type;
  Table *table = &stream->on_host[t];
  table->rows = rows;
  table->groups = type->groups;
  const size_t columns_size = table_lay_out(table, type, NULL);
  const size_t offsets_size = ((size_t)n_events * type->groups + 1) * sizeof(uint32_t);
  Buffer *copy = &stream->host_copies[t];
  copy->size = 0;
  table_lay_out(table, type, buffer_extend(copy, columns_size + offsets_size));
  table->offsets = table->counts = (uint32_t *)(copy->data + columns_size);
  return offsets_size;
}

static void download_table(Stream *stream, const Step *step, size_t t) {
  Backend *backend = stream->backend;
  const TableType *type = stream->sequence->tables[t].type;
  const Table *from = &stream->on_device[t], *to = &stream->on_host[t];
  const size_t offsets_size = lay_out_host_copy(stream, t, step_events(step), from->rows);
  if (from->offsets == step->event_numbers)
    for (uint32_t e = 0; e <= from->rows; e++) to->offsets[e] = e;
  else
    backend->download(backend, to->offsets, from->offsets, offsets_size);
  for (uint32_t c = 0; c < type->n_columns && from->rows; c++)
    backend->download(backend, to->columns[c], from->columns[c],
                      (size_t)from->rows * type->columns[c].size);
}

/* The events that the node runs on, or NULL for all. */
static const uint8_t *events_of_node(const Stream *stream, Step *step, size_t n, bool selects) {
  const int list = step->node->events, mask = stream->scales.mask_of_node[n];
  /* The events of a node that selects are part of a decision, and always count. */
  const bool gated = list != NO_TABLE && (selects || !stream->options.every_event);
  const uint8_t *listed = gated ? stream->on_device[list].columns[0] : NULL;
  if (mask == UNSCALED || stream->plan.nodes[n].is_logic) return listed;
  uint8_t *scaled = stream->scale_masks + (size_t)mask * step_events(step);
  if (listed)
    launch_combinations(step, &(Combination){LIST_AND, 0, NULL, listed, scaled, scaled}, 1);
  return scaled;
}

/* The host step will need their sizes. */
static void prefetch_columns(const TableType *type) {
  for (uint32_t c = 0; c < type->n_columns; c++) prefetch(&type->columns[c].size);
}

/* Fills in the inputs and banks of node n, and clears its outputs. */
static void connect_node(Stream *stream, Step *step, size_t n) {
  bool selects = false;
  for (const Port *port = step->ports.first; port < step->ports.end; port++) {
    uint8_t *member = step->args + port->offset;
    if (port->kind == PARAMETER_BANKS) {
      memcpy(member, &stream->raw[port->table], sizeof(RawBanks));
    } else if (port->kind == PARAMETER_OUTPUT) {
      prefetch_columns(&port->type);
      memset(member, 0, port->size);
      selects |= stream->options.every_event && strcmp(port->type.name, EventList_type.name) == 0;
    } else {
      Table empty;
      if (port->table == NO_TABLE) step_empty_table(step, &empty, &port->type);
      memcpy(member, port->table == NO_TABLE ? &empty : &stream->on_device[port->table],
             port->size);
    }
  }
  step->launch.selected = events_of_node(stream, step, n, selects);
}

static void release_if_last(Stream *stream, Step *step, int t, size_t n) {
  Table *table = &stream->on_device[t];
  if (stream->plan.last_reader[t] != n) return;
  step_release_table(step, table);
  table->offsets = NULL; /* a node may read the same table twice */
  table->columns[0] = NULL;
}

static void enter_node(const Stream *stream, Step *step, size_t n) {
  step->node = &stream->sequence->nodes[n];
  step->args = stream->arguments.of_node[n];
  step->ports = stream->plan.nodes[n].ports;
}

/* Calls the host step of node n, and takes over its outputs. */
static void start_node(Stream *stream, Step *step, size_t n) {
  enter_node(stream, step, n);
  connect_node(stream, step, n);
  step->unwritten = NULL;
  if (step->status == STEP_OK) step->node->algorithm->run(step, step->args);
  if (step->held.chain.n_links) step_flush(step);
  for (const Port *port = step->ports.first; port < step->ports.end && step->status == STEP_OK;
       port++) {
    if (port->kind != PARAMETER_OUTPUT) continue;
    Table *table = &stream->on_device[port->table];
    memcpy(table, step->args + port->offset, port->size);
    if (!table->columns[0])
      step_fail(step, "it gives no rows to its output %s", port->parameter->name);
  }
}

/* Fetches the outputs of node n that the host wants, and frees what no later node reads. */
static void finish_node(Stream *stream, Step *step, size_t n) {
  enter_node(stream, step, n);
  for (const Port *port = step->ports.first; port < step->ports.end && step->status == STEP_OK;
       port++) {
    const int t = port->table;
    if (port->kind == PARAMETER_BANKS) {
      if (stream->plan.last_bank_reader[t] == n) pool_give(step->pool, stream->raw[t].first);
    } else if (t == NO_TABLE) {
      Table unconnected;
      memcpy(&unconnected, step->args + port->offset, port->size);
      step_release_table(step, &unconnected);
    } else {
      if (port->kind == PARAMETER_OUTPUT && stream->plan.wanted[t]) download_table(stream, step, t);
      release_if_last(stream, step, t, n);
    }
  }
  if (step->node->events != NO_TABLE) release_if_last(stream, step, step->node->events, n);
}

/* Returns the number of nodes that have run, as run_stage() does. */
static size_t run_node(Stream *stream, Step *step, size_t n) {
  const NodePlan *plans = stream->plan.nodes;
  if (plans[n].starter == n) start_node(stream, step, n);
  for (size_t later = n + 1; step->n_combinations && later < stream->sequence->n_nodes; later++)
    if (plans[later].starter == n) start_node(stream, step, later);
  step_flush(step);
  finish_node(stream, step, n);
  return 1;
}

/* Runs the selections from node `first` on, and returns their number. */
static size_t run_stage(Stream *stream, Step *step, Stage *stage, size_t first) {
  const size_t end = first + stage->n_nodes;
  stage_run(stage, step, stream->scale_masks, stream->on_device, stream->on_host);
  for (size_t s = 0; s < stage->n_nodes && step->status == STEP_OK; s++) {
    const int chosen = stage->links[s].chosen;
    if (stream->plan.wanted[chosen]) download_table(stream, step, chosen);
  }
  for (size_t r = 0; r < stage->n_reads; r++) {
    const size_t last_reader = stream->plan.last_reader[stage->reads[r]];
    if (last_reader < end) release_if_last(stream, step, stage->reads[r], last_reader);
  }
  return stage->n_nodes;
}

Results slice_results(const Stream *stream, const Events *events, uint32_t first) {
  return (Results){first,
                   events->n_events,
                   stream->sequence,
                   events->conditions,
                   events->odin,
                   stream->flags,
                   stream->faults,
                   stream->on_host,
                   (const Decision *)stream->decider.events.data,
                   &stream->gathered};
}

static void run_nodes(Stream *stream, Step *step, StreamCounts *counts) {
  const bool timed = stream->backend->host_memory || counts->profile;
  if (counts->profile) step_wait(step);
  double start = clock_seconds();
  Stage *stage = stream->stages;
  for (size_t n = 0, done; n < stream->sequence->n_nodes && step->status == STEP_OK; n += done) {
    step->node = &stream->sequence->nodes[n];
    trace_phase(counts->tracer, step->node->program ? "(selections)" : step->node->name);
    done = step->node->program ? run_stage(stream, step, stage++, n) : run_node(stream, step, n);
    if (!timed || (stream->plan.nodes[n].is_logic && !counts->profile)) continue;
    if (counts->profile) step_wait(step);
    const double end = clock_seconds();
    const double share = (end - start) / (double)done;
    for (size_t i = 0; i < done; i++) counts->seconds[n + i] += share;
    start = end;
  }
}

static void decide(Stream *stream, Step *step, Tracer tracer) {
  trace_phase(tracer, "(fetching candidates)");
  step->launch.selected = NULL;
  step->unwritten = NULL;
  const Verdicts verdicts = decider_launch(&stream->decider, step, stream->on_device);
  gather_launch(&stream->gathered, step, verdicts, stream->on_device);
}

static void request_results(Stream *stream, const Step *step, const StreamCounts *counts) {
  Backend *backend = stream->backend;
  if (counts->bins) bins_download(&stream->bins, backend);
  backend->download(backend, stream->flags, step->launch.flags,
                    step_events(step) * sizeof *stream->flags);
  if (step->launch.faults)
    backend->download(backend, stream->faults, step->launch.faults,
                      step_events(step) * sizeof *stream->faults);
}

/* On a GPU, once the totals have come: puts them in place of the capacities. */
static void settle_rows(Stream *stream, Step *step) {
  Capacities *capacities = &stream->capacities;
  for (size_t t = 0; t < stream->sequence->n_tables; t++) {
    const int total = capacities->total_of[t];
    if (total != NO_TOTAL && capacities->totals[total] <= stream->on_device[t].rows)
      stream->on_device[t].rows = stream->on_host[t].rows = capacities->totals[total];
  }
  for (size_t s = 0; s < stream->n_stages; s++)
    stage_check_rows(&stream->stages[s], step, stream->on_device);
  capacities_note(capacities, step_events(step));
  stream->zeroed_per_event = (double)step->zeroed.taken_size / step_events(step);
  stream->n_zeroed = step->zeroed.n_taken;
}

static void clear_state(Stream *stream, Step *step) {
  step_zero(step, stream->state, (size_t)((char *)step->event_numbers - (char *)stream->state));
  bins_clear(&stream->bins, step);
  if (stream->n_zeroed)
    step_open_zeroed(step, (size_t)(stream->zeroed_per_event * step_events(step)) +
                               stream->n_zeroed * pool_padded(SCRATCH_ALIGNMENT));
}

static void read_results(Stream *stream, Step *step) {
  if (stream->backend->like_gpu) settle_rows(stream, step);
  decider_finish(&stream->decider, step_events(step));
  /* A proof goes on, to name the first thing that is wrong. */
  if (!gather_finish(&stream->gathered, step_events(step)) && !stream->is_on_trial) {
    error_set(step->error, "%s has returned impossible candidates", stream->backend->device);
    step->status = STEP_FAILED;
  }
}

StepStatus attempt_slice(Stream *stream, Pool *pool, const Events *events, StreamCounts *counts,
                         Error *error) {
  Backend *backend = stream->backend;
  Step step = {.backend = backend,
               .pool = pool,
               .launch = {.state = stream->state, .n_events = events->n_events},
               .event_numbers = stream->event_numbers,
               .specialised = stream->specialised,
               .error = error,
               .capacities = &stream->capacities};
  const uint64_t calls_before = backend->driver_calls;
  backend->kernel_seconds = counts->profile ? counts->kernel_seconds : NULL;
  backend->is_traced = counts->tracer.mark != NULL;
  clear_state(stream, &step);
  upload_events(&stream->uploader, &step, events, stream->is_on_trial, stream->raw);
  stream->scale_masks = scales_launch(&stream->scales, &step);
  run_nodes(stream, &step, counts);
  if (step.status == STEP_OK) decide(stream, &step, counts->tracer);
  if (step.status == STEP_OK) request_results(stream, &step, counts);
  (step.status == STEP_OK && !counts->profile ? step_finish : step_wait)(&step);
  if (step.status == STEP_OK) read_results(stream, &step);
  pool_give_all(pool);
  step.requests.driver_calls = backend->driver_calls - calls_before;
  stream_counts_add(counts, &(StreamCounts){.requests = step.requests, .peak_pool = pool->peak});
  return step.status;
}

void give_up_event(Stream *stream, const Events *event) {
  stream->flags[0] = event->flags[0] | FLAG_OVERSIZED;
  stream->faults[0] = (BankFaults){0};
  for (size_t t = 0; t < stream->sequence->n_tables; t++) {
    lay_out_host_copy(stream, t, 1, 1); /* an event list is read from its one row */
    memset(stream->host_copies[t].data, 0, stream->host_copies[t].size);
    stream->on_device[t].rows = 0;
  }
  decider_judge_by_flags(&stream->decider, event->odin, stream->flags[0]);
  decider_finish(&stream->decider, 1);
  gather_nothing(&stream->gathered, 1);
  gather_finish(&stream->gathered, 1);
}
