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

void step_flush(Step *step) {
  if (step->held.chain.n_links) step_launch_held(step);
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

void step_launch_now(Step *step, ChainLink link, void *args, size_t size, uint32_t n_items) {
  const Kernel *kernel = link.kernel;
  step_flush(step);
  if (step->status != STEP_OK) return;
  if (kernel->algorithm) step->unwritten = NULL;
  if (step->specialised) kernel = specialised_kernel(step->specialised, step->node, kernel);
  const Extent gap = pool_largest_gap(step->pool);
  step->launch.spill = step->pool->memory + gap.offset;
  step->launch.spill_size = gap.size;
  step->launch.pool_size = step->pool->size;
  step->launch.n_items = n_items;
  step->launch.half_bits = link.half_bits;
  step->launch.threads = kernel->threads;
  step->launch.shared_size = kernel->shared_size;
  step->launch.serial++;
  step->requests.launches++;
  memcpy(args, &step->launch, sizeof step->launch);
  step->backend->launch(step->backend, kernel, args, size);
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
  step_launch_now(step, (ChainLink){kernel, 0}, args, size, n_items);
  step->launch.rows = NULL;
}

/* The kernel finds the true count in the table's offsets. */
void step_launch_rows(Step *step, const Kernel *kernel, void *args, size_t size,
                      const void *table) {
  const uint32_t rows = as_table(table, NULL).rows;
  if (rows) step_launch_now(step, (ChainLink){kernel, 0}, args, size, rows);
}
