/* Gives rows to tables, for the host steps of algorithms. */
#include "stream/step.h"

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

typedef void *Take(Step *step, size_t size);

static bool take_columns(Step *step, Table *table, const TableType *type, uint64_t rows,
                         Take *take) {
  if (rows > INT32_MAX && step->status == STEP_OK) step->status = STEP_POOL_FULL;
  table->rows = (uint32_t)rows;
  uint8_t *memory = take(step, table_lay_out(table, type, NULL));
  if (!memory) {
    table->rows = 0;
    return false;
  }
  table_lay_out(table, type, memory);
  for (uint32_t c = 0; c < type->n_columns; c++)
    pool_guard(step->pool, table->columns[c], rows * type->columns[c].size);
  return true;
}

/* One buffer holds the offsets, then the counts. */
static void take_index(Step *step, Table *table, const TableType *type, Take *take) {
  const size_t n_counts = (size_t)step_events(step) * type->groups;
  table->groups = type->groups;
  table->offsets = take(step, (2 * n_counts + 1) * sizeof(uint32_t));
  if (table->offsets) table->counts = table->offsets + n_counts + 1;
}

void step_empty_table(Step *step, Table *table, const TableType *type) {
  take_index(step, table, type, step_take_zeroed);
  take_columns(step, table, type, 0, step_take);
}

void step_release_table(Step *step, const Table *table) {
  pool_give(step->pool, table->offsets);
  pool_give(step->pool, table->columns[0]);
}

/* That of a table in the step's arguments, or NULL. */
static const Port *find_port(const Step *step, const void *table) {
  for (const Port *port = step->ports.first; port < step->ports.end; port++)
    if (step->args + port->offset == table && port->kind != PARAMETER_BANKS) return port;
  return NULL;
}

/* The type of an output in the step's arguments; NULL once the step has failed. */
static const TableType *output_type(Step *step, const void *table) {
  const Port *port = find_port(step, table);
  if (port && port->kind == PARAMETER_OUTPUT) return step->status == STEP_OK ? &port->type : NULL;
  step_fail(step, "it gives rows to a table that is not one of its outputs");
  return NULL;
}

static int *total_of(const Step *step, const void *output) {
  return &step->capacities->total_of[find_port(step, output)->table];
}

/* Makes one of an output's totals its number of rows, and returns which that is. */
static int choose_total(Step *step, const void *output, TotalKind kind) {
  int *total = total_of(step, output);
  return *total = (int)(total - step->capacities->total_of) * TOTALS_PER_TABLE + (int)kind;
}

static uint32_t *total_on_device(const Step *step, int total) {
  return step->capacities->on_device + total;
}

static void share_total(Step *step, const void *output, const void *basis) {
  const Port *port = find_port(step, basis);
  if (!port)
    step_fail(step, "share_rows() needs one of the algorithm's own inputs or outputs");
  else
    *total_of(step, output) = port->table == NO_TABLE ? NO_TOTAL : *total_of(step, basis);
}

Table as_table(const void *own, const TableType *type) {
  Table table;
  memcpy(&table, own, type ? table_struct_size(type) : offsetof(Table, columns));
  return table;
}

void step_begin_counts(Step *step, void *own, const TableType *type) {
  Table table = as_table(own, NULL);
  take_index(step, &table, type, step_take_zeroed);
  memcpy(own, &table, offsetof(Table, columns));
}

void begin_counts(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (type) step_begin_counts(step, output, type);
}

/* On a GPU: gives `to` its capacity, and offsets from the counts of `from`. If that is another
 * table, its rows move. */
static bool place_in_capacity(Step *step, Table *to, const Table *from, const TableType *type,
                              int total) {
  const uint32_t n_events = step_events(step);
  take_columns(step, to, type, capacity_for(step->capacities, total, n_events), step_take);
  uint32_t *sums = to->groups > 1 ? step_take(step, n_events * sizeof *sums) : NULL;
  launch_placing(step, to, from, to == from ? NULL : type, sums, total);
  pool_give(step->pool, sums);
  return step->status == STEP_OK;
}

/* On a CPU, which can read a total at once: makes `offsets` of a table's counts. */
static uint32_t count_rows(Step *step, const Table *table, uint32_t *offsets, int total) {
  launch_scan(step, table, offsets, total_on_device(step, total));
  step_check(step);
  return *total_on_device(step, total);
}

void step_allocate_rows(Step *step, void *own, const TableType *type, int total) {
  Table table = as_table(own, NULL);
  const bool placed = step->backend->like_gpu
                          ? place_in_capacity(step, &table, &table, type, total)
                          : take_columns(step, &table, type,
                                         count_rows(step, &table, table.offsets, total), step_take);
  if (placed) memcpy(own, &table, table_struct_size(type));
}

static void note_unwritten(Step *step, const void *output) {
  if (!step->unwritten) step->unwritten = output;
}

void allocate_rows(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  if (!as_table(output, NULL).counts) step_fail(step, "allocate_rows() must follow begin_counts()");
  step_allocate_rows(step, output, type, choose_total(step, output, TOTAL_GIVEN));
  note_unwritten(step, output);
}

void reserve_rows(Step *step, void *output, const void *basis, Capacity capacity) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  const Table basis_head = as_table(basis, NULL);
  /* The capacities add up to no more than this, so the host need not wait for their total. */
  const uint64_t bound = (uint64_t)basis_head.rows * capacity.rows / capacity.per +
                         (uint64_t)step->launch.n_events * capacity.extra;
  Table table;
  take_index(step, &table, type, bound ? step_take : step_take_zeroed);
  if (!take_columns(step, &table, type, bound, step_take)) return;
  uint32_t *total = total_on_device(step, choose_total(step, output, TOTAL_GIVEN));
  if (bound) launch_reserve(step, &table, &basis_head, capacity, total);
  memcpy(output, &table, table_struct_size(type));
  if (bound) note_unwritten(step, output);
}

/* On the host: gives back the room that the columns have beyond the table's rows. A column moves up
 * to the one before it only if that frees more than it copies. */
static void close_up_columns(Step *step, Table *table, const TableType *type) {
  uint8_t *last = table->columns[0];
  size_t last_size = (size_t)table->rows * type->columns[0].size;
  for (uint32_t c = 1; c < type->n_columns; c++) {
    const size_t size = (size_t)table->rows * type->columns[c].size;
    uint8_t *place = last + pool_padded(last_size);
    if ((size_t)(table->columns[c] - place) > size) {
      unpoison(place, size);
      table->columns[c] = memcpy(place, table->columns[c], size);
    }
    poison(last + last_size, (size_t)(table->columns[c] - last) - last_size);
    last = table->columns[c];
    last_size = size;
  }
  pool_shrink(step->pool, table->columns[0], (size_t)(last - table->columns[0]) + last_size);
}

/* On a CPU. `tight` has its index. Returns whether it has all the rest. */
static bool compact_exactly(Step *step, const void *output, Table *tight, const TableType *type,
                            int total) {
  const Table loose = as_table(output, type);
  const bool packed = step_launch_packed(step, output, type, tight);
  if (!packed) tight->rows = count_rows(step, &loose, tight->offsets, total);
  *total_on_device(step, total) = tight->rows;
  step_check(step);
  if (step->status != STEP_OK) return false;
  if (packed || tight->rows == loose.rows) { /* every row is where it belongs */
    memcpy(tight->columns, loose.columns, type->n_columns * sizeof *tight->columns);
    if (tight->rows < loose.rows) close_up_columns(step, tight, type);
    pool_give(step->pool, loose.offsets);
    return true;
  }
  if (!take_columns(step, tight, type, tight->rows, step_take)) return false;
  launch_compaction(step, tight, &loose, type);
  step_release_table(step, &loose);
  return true;
}

void compact_rows(Step *step, void *output) {
  const TableType *type = output_type(step, output);
  if (!type) return;
  const Table loose = as_table(output, type);
  if (!loose.rows) return;
  Table tight;
  take_index(step, &tight, type, step->backend->like_gpu ? step_take : step_take_and_zero);
  if (step->status != STEP_OK) return;
  const int total = choose_total(step, output, TOTAL_KEPT);
  if (step->backend->like_gpu) {
    if (!place_in_capacity(step, &tight, &loose, type, total)) return;
    step_release_table(step, &loose);
  } else if (!compact_exactly(step, output, &tight, type, total)) {
    return;
  }
  memcpy(output, &tight, table_struct_size(type));
}

/* `basis` is NULL for a row for each event. */
static void note_basis(const Step *step, const void *output, const void *basis) {
  const Parameter *parameters = step->node->algorithm->parameters;
  const Port *own = find_port(step, output), *other = find_port(step, basis);
  if (!own || (basis && !other)) return;
  step->bases[own->parameter - parameters] =
      other ? (int)(other->parameter - parameters) : EVENT_ROWS;
}

/* Whether the table may have rows in events that the step skips. Only a CPU can look. */
static bool skips_rows(const Step *step, const Table *table) {
  const uint8_t *selected = step->launch.selected;
  if (!selected || !table->offsets || step->backend->like_gpu) return selected;
  for (size_t e = 0; e < step_events(step); e++)
    if (!selected[e] && table->offsets[(e + 1) * table->groups] > table->offsets[e * table->groups])
      return true;
  return false;
}

void share_rows(Step *step, void *output, const void *basis) {
  if (step->bases) note_basis(step, output, basis);
  const TableType *type = output_type(step, output);
  if (!type) return;
  Table table = as_table(basis, NULL);
  if (table.groups != type->groups) step_fail(step, "share_rows() needs tables of equal groups");
  share_total(step, output, basis);
  Take *take = skips_rows(step, &table) ? step_take_and_zero : step_take;
  if (!take_columns(step, &table, type, table.rows, take)) return;
  pool_share(step->pool, table.offsets);
  memcpy(output, &table, table_struct_size(type));
}

void row_per_event(Step *step, void *output) {
  if (step->bases) note_basis(step, output, NULL);
  const TableType *type = output_type(step, output);
  if (!type) return;
  Table table = {.offsets = step->event_numbers, .counts = step->event_numbers, .groups = 1};
  if (type->groups != 1) step_fail(step, "row_per_event() needs a table without groups");
  if (take_columns(step, &table, type, step->launch.n_events, step_take_zeroed))
    memcpy(output, &table, table_struct_size(type));
}

void combine_lists(Step *step, EventList *output, ListOperator how, const EventList *first,
                   const EventList *second) {
  if (step->n_combinations == MAX_COMBINATIONS) step_flush(step);
  row_per_event(step, output);
  step->combinations[step->n_combinations++] = (Combination){
      how, 0, step->launch.selected, first->passed, second ? second->passed : NULL, output->passed};
}
