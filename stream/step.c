/* Gives rows to tables, and launches kernels, for the host steps of algorithms. */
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

void *step_upload(Step *step, const void *data, size_t size) {
  void *copy = step_take(step, size);
  if (copy && size) step->backend->upload(step->backend, copy, data, size);
  return copy;
}

uint32_t step_wait(Step *step) {
  if (step->status == STEP_FAILED) return 0;
  DeviceState state = {0};
  step->backend->download(step->backend, &state, step->launch.state, sizeof state);
  step->waits++;
  if (!step->backend->wait(step->backend, step->error))
    step->status = STEP_FAILED;
  else if (state.failed_serial)
    step->status = STEP_OUT_OF_MEMORY;
  const size_t need = (size_t)state.need_kib << 10;
  if (step->status == STEP_OK && need > step->pool->peak) step->pool->peak = need;
  return step->status == STEP_OK ? state.total : 0;
}

static void launch(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items) {
  if (step->status != STEP_OK) return;
  if (step->specialised) kernel = specialised_kernel(step->specialised, step->node, kernel);
  const Extent gap = pool_largest_gap(step->pool);
  step->launch.spill = step->pool->memory + gap.offset;
  step->launch.spill_size = gap.size;
  step->launch.pool_size = step->pool->size;
  step->launch.n_items = n_items;
  step->launch.threads = kernel->threads;
  step->launch.shared_size = kernel->shared_size;
  step->launch.serial++;
  memcpy(args, &step->launch, sizeof step->launch);
  step->backend->launch(step->backend, kernel, args, size);
}

void step_launch(Step *step, const Kernel *kernel, void *args, size_t size) {
  launch(step, kernel, args, size, 0);
}

void step_launch_flat(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items) {
  if (n_items) launch(step, kernel, args, size, n_items);
}

size_t table_struct_size(const TableType *type) {
  return offsetof(Table, columns) + type->n_columns * sizeof(uint8_t *);
}

bool same_table_layout(const TableType *a, const TableType *b) {
  if (a->groups != b->groups || a->n_columns != b->n_columns) return false;
  for (uint32_t c = 0; c < a->n_columns; c++)
    if (strcmp(a->columns[c].name, b->columns[c].name) != 0 ||
        a->columns[c].type != b->columns[c].type || a->columns[c].cells != b->columns[c].cells)
      return false;
  return true;
}

size_t table_lay_out(Table *table, const TableType *type, uint8_t *memory) {
  size_t size = 0;
  for (uint32_t c = 0; c < type->n_columns; c++) {
    if (memory) table->columns[c] = memory + size;
    size += pool_padded((size_t)table->rows * type->columns[c].size);
  }
  return size;
}

/* Returns the size of the columns' buffer, or 0 on failure. */
static size_t take_columns(Step *step, Table *table, const TableType *type, uint64_t rows) {
  if (rows > INT32_MAX && step->status == STEP_OK) step->status = STEP_OUT_OF_MEMORY;
  table->rows = (uint32_t)rows;
  const size_t size = table_lay_out(table, type, NULL);
  uint8_t *memory = step_take(step, size);
  if (!memory) {
    table->rows = 0;
    return 0;
  }
  table_lay_out(table, type, memory);
  for (uint32_t c = 0; c < type->n_columns; c++)
    pool_guard(step->pool, table->columns[c], rows * type->columns[c].size);
  return size;
}

static void zero_columns(Step *step, const Table *table, const TableType *type) {
  for (uint32_t c = 0; c < type->n_columns && table->rows; c++)
    step->backend->zero(step->backend, table->columns[c],
                        (size_t)table->rows * type->columns[c].size);
}

static uint32_t n_counts(const Step *step, const Table *table) {
  return step->launch.n_events * table->groups;
}

/* One buffer holds the offsets, then the counts. All start at 0. */
static void take_index(Step *step, Table *table, const TableType *type) {
  table->groups = type->groups;
  const size_t size = (2 * (size_t)n_counts(step, table) + 1) * sizeof(uint32_t);
  table->offsets = step_take(step, size);
  if (!table->offsets) return;
  table->counts = table->offsets + n_counts(step, table) + 1;
  step->backend->zero(step->backend, table->offsets, size);
}

void step_empty_table(Step *step, Table *table, const TableType *type) {
  take_index(step, table, type);
  take_columns(step, table, type, 0);
}

void step_release_table(Step *step, const Table *table) {
  pool_give(step->pool, table->offsets);
  pool_give(step->pool, table->columns[0]);
}

/* The type of an output in the step's arguments; NULL once the step has failed. */
static const TableType *output_type(Step *step, const void *table) {
  const Algorithm *algorithm = step->node->algorithm;
  for (size_t p = 0; p < algorithm->n_parameters && step->status == STEP_OK; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    if (parameter->kind == PARAMETER_OUTPUT && step->args + parameter->offset == table)
      return parameter->table;
  }
  step_fail(step, "it gives rows to a table that is not one of its outputs");
  return NULL;
}

/* An algorithm's table is shorter than a Table and has other member types, so it is copied. */
static Table read_table(const void *own, size_t size) {
  Table table;
  memcpy(&table, own, size);
  return table;
}

static Table read_head(const void *own) { return read_table(own, offsetof(Table, columns)); }

void begin_counts(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  Table table = read_head(output);
  take_index(step, &table, type);
  memcpy(output, &table, offsetof(Table, columns));
}

void allocate_rows(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  Table table = read_head(output);
  if (!table.counts) step_fail(step, "allocate_rows() must follow begin_counts()");
  launch_scan(step, table.counts, table.offsets, n_counts(step, &table));
  if (take_columns(step, &table, type, step_wait(step)))
    memcpy(output, &table, table_struct_size(type));
}

void reserve_rows(Step *step, void *output, const void *basis, Capacity capacity) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  const Table basis_head = read_head(basis);
  Table table;
  take_index(step, &table, type);
  /* The capacities add up to no more than this, so the host need not wait for their total. */
  const uint64_t bound = (uint64_t)basis_head.rows * capacity.rows / capacity.per +
                         (uint64_t)step->launch.n_events * capacity.extra;
  if (!take_columns(step, &table, type, bound)) return;
  launch_capacities(step, &table, &basis_head, capacity);
  launch_scan(step, table.counts, table.offsets, n_counts(step, &table));
  step->backend->zero(step->backend, table.counts, n_counts(step, &table) * sizeof(uint32_t));
  memcpy(output, &table, table_struct_size(type));
}

void compact_rows(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  const Table loose = read_table(output, table_struct_size(type));
  Table tight;
  take_index(step, &tight, type);
  if (step->status != STEP_OK) return;
  launch_scan(step, loose.counts, tight.offsets, n_counts(step, &tight));
  const uint32_t rows = step_wait(step);
  if (step->status == STEP_OK && rows == loose.rows) { /* none is dropped, so none moves */
    tight.rows = rows;
    pool_give(step->pool, loose.offsets);
    memcpy(output, &tight, offsetof(Table, columns));
    return;
  }
  if (!take_columns(step, &tight, type, rows)) return;
  launch_compaction(step, &tight, &loose, type);
  step_release_table(step, &loose);
  memcpy(output, &tight, table_struct_size(type));
}

void share_rows(Step *step, void *output, const void *basis) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  Table table = read_head(basis);
  if (table.groups != type->groups) step_fail(step, "share_rows() needs tables of equal groups");
  if (!take_columns(step, &table, type, table.rows)) return;
  pool_share(step->pool, table.offsets);
  /* The basis may have rows in events that this step skips. */
  if (step->launch.selected) zero_columns(step, &table, type);
  memcpy(output, &table, table_struct_size(type));
}

void row_per_event(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  Table table = {.offsets = step->event_numbers, .counts = step->event_numbers, .groups = 1};
  if (type->groups != 1) step_fail(step, "row_per_event() needs a table without groups");
  if (!take_columns(step, &table, type, step->launch.n_events)) return;
  zero_columns(step, &table, type);
  memcpy(output, &table, table_struct_size(type));
}
