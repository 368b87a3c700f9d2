/* Takes memory, launches kernels and waits for them, for the host steps of algorithms. */
#include "stream/step.h"

#include <stdarg.h>
#include <stdio.h>

uint32_t step_events(const Step *step) { return step->launch.n_events; }

void step_fail(Step *step, const char *format, ...) {
  if (step->status != STEP_OK) return;
  step->status = STEP_FAILED;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(step->error->message, sizeof step->error->message, format, arguments);
  va_end(arguments);
  error_prefix(step->error, "algorithm %s", step->node->name);
}

void *step_take(Step *step, size_t size) {
  if (step->status != STEP_OK) return NULL;
  void *buffer = pool_take(step->pool, size);
  if (!buffer) step->status = STEP_POOL_FULL;
  return buffer;
}

void step_zero(Step *step, void *device, size_t size) {
  step->requests.fills++;
  step->backend->zero(step->backend, device, size);
}

void *step_take_and_zero(Step *step, size_t size) {
  void *buffer = step_take(step, size);
  if (buffer) step_zero(step, buffer, size);
  return buffer;
}

void step_open_zeroed(Step *step, size_t size) {
  const size_t head = pool_padded(0); /* no buffer starts there, so none gives the room back */
  uint8_t *room = step_take_and_zero(step, head + size);
  if (room) step->zeroed = (ZeroedRoom){.next = room + head, .left = size};
}

void *step_take_zeroed(Step *step, size_t size) {
  if (step->status != STEP_OK) return NULL;
  ZeroedRoom *room = &step->zeroed;
  room->n_taken++;
  room->taken_size += size;
  const size_t padded = pool_padded(size);
  if (padded > room->left) return step_take_and_zero(step, size);
  pool_guard(step->pool, room->next, size);
  room->left -= padded;
  room->next += padded;
  return room->next - padded;
}

static void launch(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items);

void step_flush(Step *step) {
  const Kernel *held = step->held.kernel;
  step->held.kernel = NULL;
  if (held) launch(step, held, step->held.args, step->node->algorithm->args_size, 0);
  const uint32_t count = step->n_combinations;
  step->n_combinations = 0;
  if (count) launch_combinations(step, step->combinations, count);
}

void *step_upload(Step *step, const void *data, size_t size) {
  void *copy = step_take(step, size);
  if (copy && size) step->backend->upload(step->backend, copy, data, size);
  return copy;
}

const void *step_show(Step *step, const void *data, size_t size) {
  return step->backend->host_memory ? data : step_upload(step, data, size);
}

static void read_state(Step *step, const DeviceState *state) {
  if (step->status != STEP_OK) return;
  const size_t need = (size_t)state->need_kib << 10;
  if (!state->failed_serial)
    step->pool->peak = need > step->pool->peak ? need : step->pool->peak;
  else if (!state->short_total)
    step->status = STEP_SCRATCH_FULL;
  else if (capacities_grow(step->capacities, (int)state->short_total - 1, step_events(step)))
    step->status = STEP_TOO_FEW_ROWS;
  else
    step->status = STEP_POOL_FULL;
}

void step_check(Step *step) {
  step_flush(step);
  read_state(step, step->launch.state);
}

static void wait_with(Step *step, bool (*wait)(Backend *, Error *)) {
  if (step->status == STEP_FAILED) return;
  step_flush(step);
  Backend *backend = step->backend;
  const Capacities *capacities = step->capacities;
  DeviceState state = {0};
  backend->download(backend, &state, step->launch.state, sizeof state);
  if (backend->like_gpu)
    backend->download(backend, capacities->totals, capacities->on_device,
                      capacities->n_counted * sizeof *capacities->totals);
  step->requests.waits++;
  if (!wait(backend, step->error)) step->status = STEP_FAILED;
  read_state(step, &state);
}

void step_wait(Step *step) { wait_with(step, step->backend->wait); }
void step_finish(Step *step) { wait_with(step, step->backend->finish); }

bool step_is_known_empty(const Step *step, const uint8_t *list) {
  if (step->status != STEP_OK) return true;
  if (step->backend->like_gpu) return false;
  return !memchr(list, 1, step_events(step));
}

static void launch(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items) {
  step_flush(step);
  if (step->status != STEP_OK) return;
  if (kernel->algorithm) step->unwritten = NULL;
  if (step->specialised) kernel = specialised_kernel(step->specialised, step->node, kernel);
  const Extent gap = pool_largest_gap(step->pool);
  step->launch.spill = step->pool->memory + gap.offset;
  step->launch.spill_size = gap.size;
  step->launch.pool_size = step->pool->size;
  step->launch.n_items = n_items;
  step->launch.threads = kernel->threads;
  step->launch.shared_size = kernel->shared_size;
  step->launch.serial++;
  step->requests.launches++;
  memcpy(args, &step->launch, sizeof step->launch);
  step->backend->launch(step->backend, kernel, args, size);
}

void step_launch(Step *step, const Kernel *kernel, void *args, size_t size) {
  step_flush(step);
  if (step->status != STEP_OK) return;
  const bool holds = !step->backend->like_gpu && step->unwritten && args == step->args &&
                     size <= MAX_HELD_ARGS_SIZE;
  if (!holds) {
    launch(step, kernel, args, size, 0);
    return;
  }
  step->held.kernel = kernel;
  step->held.output = step->unwritten;
  step->unwritten = NULL;
  memcpy(step->held.args, args, size);
}

/* The kernel sees the table's own offsets, in columns that start earlier by the rows that the
 * events before have left unused. */
bool step_launch_packed(Step *step, const void *output, const TableType *type, Table *tight) {
  const Kernel *kernel = step->held.kernel;
  if (!kernel || step->held.output != output) return false;
  step->held.kernel = NULL;
  const Table loose = as_table(output, type);
  Table shifted = loose;
  uint8_t *in_args = step->held.args + ((const uint8_t *)output - step->args);
  const uint32_t n_events = step_events(step);
  uint32_t rows = 0;
  for (uint32_t event = 0; event < n_events && !step->launch.state->failed_serial; event++) {
    const size_t first = (size_t)event * loose.groups, unused = loose.offsets[first] - rows;
    for (uint32_t c = 0; c < type->n_columns; c++)
      shifted.columns[c] = loose.columns[c] - unused * type->columns[c].size;
    memcpy(in_args, &shifted, table_struct_size(type));
    step->launch.first_event = event;
    step->launch.n_events = event + 1;
    launch(step, kernel, step->held.args, step->node->algorithm->args_size, 0);
    for (size_t group = first; group < first + loose.groups; group++) {
      tight->offsets[group] = rows;
      rows += loose.counts[group];
    }
  }
  tight->rows = tight->offsets[(size_t)n_events * loose.groups] = rows;
  step->launch.first_event = 0;
  step->launch.n_events = n_events;
  return true;
}

/* The parameter of the largest table whose rows divide `n_items`; else the number of parameters. */
static size_t find_basis(const Step *step, uint32_t n_items, uint32_t *rows) {
  const Algorithm *algorithm = step->node->algorithm;
  size_t found = algorithm->n_parameters;
  *rows = 0;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    if (!algorithm->parameters[p].table || step->node->settings[p].table == NO_TABLE) continue;
    const uint32_t own = as_table(step->args + algorithm->parameters[p].offset, NULL).rows;
    if (own > *rows && n_items % own == 0) found = p, *rows = own;
  }
  return found;
}

/* On a GPU the host step has multiplied a capacity. The kernel is shown the true count. */
static void count_items_on_device(Step *step, uint32_t n_items) {
  uint32_t rows;
  const size_t p = find_basis(step, n_items, &rows);
  if (!rows) {
    step_fail(step, "LAUNCH_FLAT needs the number of events, or a multiple of one table's rows");
    return;
  }
  const int total = step->capacities->total_of[step->node->settings[p].table];
  step->launch.rows = total == NO_TOTAL ? NULL : step->capacities->on_device + total;
  step->launch.items_per_row = n_items / rows;
}

void step_launch_flat(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items) {
  step_flush(step);
  if (!n_items || step->status != STEP_OK) return;
  if (kernel->algorithm && step->backend->like_gpu && n_items != step_events(step))
    count_items_on_device(step, n_items);
  launch(step, kernel, args, size, n_items);
  step->launch.rows = NULL;
}
