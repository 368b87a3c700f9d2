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
  if (!buffer) step->status = STEP_OUT_OF_MEMORY;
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

void step_needs_exact_rows(Step *step) {
  if (step->forecast) step->forecast->impossible = true;
  if (step->uses_forecast && step->status == STEP_OK) step->status = STEP_OUT_OF_MEMORY;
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

uint32_t step_wait(Step *step) {
  if (step->status == STEP_FAILED) return 0;
  step_flush(step);
  DeviceState state = {0};
  step->backend->download(step->backend, &state, step->launch.state, sizeof state);
  step->requests.waits++;
  if (!step->backend->wait(step->backend, step->error))
    step->status = STEP_FAILED;
  else if (state.failed_serial)
    step->status = STEP_OUT_OF_MEMORY;
  const size_t need = (size_t)state.need_kib << 10;
  if (step->status == STEP_OK && need > step->pool->peak) step->pool->peak = need;
  return step->status == STEP_OK ? state.total : 0;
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

void step_launch_halves(Step *step, const Kernel *kernel, void *args, size_t size) {
  if (!step->backend->like_gpu) {
    step_launch(step, kernel, args, size);
    return;
  }
  const uint32_t n_events = step_events(step), half = n_events / 2;
  step_flush(step);
  step->launch.n_events = half;
  if (half) launch(step, kernel, args, size, 0);
  step->launch.n_events = n_events;
  step->launch.first_event = half;
  launch(step, kernel, args, size, 0);
  step->launch.first_event = 0;
}

void step_launch_flat(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items) {
  if (kernel->algorithm && n_items != step_events(step)) step_needs_exact_rows(step);
  if (n_items) launch(step, kernel, args, size, n_items);
}
