/* The stream's own kernels, which turn counts into offsets and capacities into compact tables, and
 * combine event lists. */
#include "stream/kernels.h"

#include "stream/kernel.h"

/* It is handled as a lack of memory. */
DEVICE void fail_launch(const Launch *launch) {
  atomic_max(&launch->state->failed_serial, launch->serial);
}

typedef struct {
  Launch launch;
  uint32_t *counts, *offsets, *total;
  uint32_t n, groups;
  const uint32_t *basis_offsets; /* this and the rest are for reserve() */
  uint32_t basis_groups;
  Capacity capacity;
} ScanArgs;

DEVICE void scan(const ScanArgs *a, UNUSED Block *block) {
  const uint32_t total = block_scan(a->counts, a->offsets, (int)a->n);
  uint32_t wrapped = 0;
  FOR_ITEMS(i, a->n) wrapped |= a->offsets[i] + a->counts[i] < a->counts[i];
  if (wrapped) fail_launch(&a->launch);
  if (thread_index() != 0) return;
  a->offsets[a->n] = *a->total = total;
}
NAMED_KERNEL(stream_scan, scan, ScanArgs, 1024, 0)

DEVICE uint32_t capacity_of(const ScanArgs *a, size_t event) {
  if (a->launch.selected && !a->launch.selected[event]) return 0;
  const uint32_t *offsets = a->basis_offsets + event * a->basis_groups;
  const uint64_t rows = offsets[a->basis_groups] - offsets[0];
  return (uint32_t)(rows * a->capacity.rows / a->capacity.per) + a->capacity.extra;
}

DEVICE void reserve(const ScanArgs *a, Block *block) {
  FOR_ITEMS(i, a->n) a->counts[i] = i % a->groups ? 0 : capacity_of(a, i / a->groups);
  scan(a, block);
  FOR_ITEMS(i, a->n) a->counts[i] = 0;
}
NAMED_KERNEL(stream_reserve, reserve, ScanArgs, 512, 0)

typedef struct {
  Launch launch;
  Table to, from;
  uint32_t n_columns, row_size[MAX_COLUMNS];
  uint32_t total_number;
  uint32_t *sums, *total; /* for place(): each event's rows, and those of all */
} MoveArgs;

DEVICE void move_rows(const MoveArgs *a, uint32_t event, size_t to, size_t rows) {
  const size_t from = a->from.offsets[(size_t)event * a->to.groups];
  for (uint32_t c = 0; c < a->n_columns; c++) {
    const size_t size = a->row_size[c];
    block_copy(a->to.columns[c] + to * size, a->from.columns[c] + from * size, rows * size);
  }
}

DEVICE void compaction(const MoveArgs *a, Block *block) {
  const uint32_t *offsets = a->to.offsets + (size_t)block->event * a->to.groups;
  move_rows(a, block->event, offsets[0], offsets[a->to.groups] - offsets[0]);
}
NAMED_KERNEL(stream_compaction, compaction, MoveArgs, 128, 0)

DEVICE uint32_t add_up(const uint32_t *words, int n) {
  vuint sum = (vuint)visplat(0);
  FOR_LANES(i, n) sum += (vuint)viload((const int32_t *)words + i, vfirst(n - i));
  return (uint32_t)block_sum((vint)sum);
}

DEVICE void sum_groups(const MoveArgs *a, Block *block) {
  const uint32_t *counts = COUNTS(a->from, block->event);
  const uint32_t sum = add_up(counts, (int)a->from.groups);
  FOR_ITEMS(g, a->from.groups) {
    if (counts[g] > INT32_MAX / a->from.groups) fail_launch(&a->launch); /* the sum may wrap */
  }
  if (thread_index() == 0) a->sums[block->event] = sum;
}
NAMED_KERNEL(stream_sum_groups, sum_groups, MoveArgs, 64, 0)

/* Each block adds up the events before its own. That is a few loads for each thread, and spares a
 * scan in one block, for which all others would wait. A sum can wrap only after an earlier block
 * has failed. */
DEVICE void place(const MoveArgs *a, Block *block) {
  const uint32_t event = block->event, groups = a->to.groups;
  const uint32_t first = add_up(a->sums, (int)event), rows = a->sums[event];
  const bool is_last = event == a->launch.n_events - 1 && thread_index() == 0;
  if (is_last) *a->total = first + rows;
  if (first > a->to.rows || rows > a->to.rows - first) {
    fail_launch(&a->launch);
    atomic_max(&a->launch.state->short_total, a->total_number + 1);
    return;
  }
  uint32_t *offsets = a->to.offsets + (size_t)event * groups;
  if (groups > 1) block_scan(COUNTS(a->from, event), offsets, (int)groups);
  FOR_ITEMS(g, groups) {
    offsets[g] = g ? first + offsets[g] : first;
    if (a->n_columns) COUNTS(a->to, event)[g] = 0;
  }
  if (is_last) offsets[groups] = first + rows;
  if (a->n_columns) move_rows(a, event, first, rows);
}
NAMED_KERNEL(stream_place, place, MoveArgs, 128, 0)

typedef struct {
  Launch launch;
  Combination combinations[MAX_COMBINATIONS];
  uint32_t count;
} CombineArgs;

DEVICE uint8_t combined(const Combination *c, size_t event) {
  if (c->how == LIST_NOT) return !c->first[event];
  if (c->how == LIST_OR) return c->first[event] || c->second[event];
  return c->first[event] ? c->second[event] : 0;
}

DEVICE void combine(const CombineArgs *a, Block *block) {
  for (uint32_t k = 0; k < a->count; k++) {
    const Combination c = a->combinations[k];
    FOR_ITEMS(i, block->rows) {
      const size_t event = block->first_row + i;
      if (!c.events || c.events[event]) c.result[event] = combined(&c, event);
    }
  }
}
NAMED_KERNEL(stream_combine, combine, CombineArgs, 128, 0)

#ifdef ROSSI_HOST
#include "stream/step.h"

static ScanArgs scan_args(const Step *step, const Table *table, uint32_t *total) {
  return (ScanArgs){.counts = table->counts,
                    .offsets = table->offsets,
                    .total = total,
                    .n = step_events(step) * table->groups,
                    .groups = table->groups};
}

void launch_scan(Step *step, const Table *table, uint32_t *offsets, uint32_t *total) {
  ScanArgs args = scan_args(step, table, total);
  args.offsets = offsets;
  LAUNCH_FLAT(step, scan, &args, 1);
}

void launch_reserve(Step *step, const Table *table, const Table *basis, Capacity capacity,
                    uint32_t *total) {
  ScanArgs args = scan_args(step, table, total);
  args.basis_offsets = basis->offsets;
  args.basis_groups = basis->groups;
  args.capacity = capacity;
  LAUNCH_FLAT(step, reserve, &args, 1);
}

static MoveArgs move_args(const Table *to, const Table *from, const TableType *type) {
  MoveArgs args = {.n_columns = type ? type->n_columns : 0};
  const size_t used = type ? table_struct_size(type) : offsetof(Table, columns);
  memcpy(&args.to, to, used);
  memcpy(&args.from, from, used);
  for (uint32_t c = 0; c < args.n_columns; c++) args.row_size[c] = type->columns[c].size;
  return args;
}

void launch_compaction(Step *step, const Table *to, const Table *from, const TableType *type) {
  MoveArgs args = move_args(to, from, type);
  LAUNCH(step, compaction, &args);
}

void launch_placing(Step *step, const Table *to, const Table *from, const TableType *type,
                    uint32_t *sums, int total) {
  MoveArgs args = move_args(to, from, type);
  args.sums = from->groups > 1 ? sums : from->counts;
  args.total = step->capacities->on_device + total;
  args.total_number = (uint32_t)total;
  const uint8_t *selected = step->launch.selected;
  step->launch.selected = NULL; /* skipped events have offsets too */
  if (from->groups > 1) LAUNCH(step, sum_groups, &args);
  LAUNCH(step, place, &args);
  step->launch.selected = selected;
}

void launch_combinations(Step *step, const Combination *combinations, uint32_t count) {
  CombineArgs args = {.count = count};
  memcpy(args.combinations, combinations, count * sizeof *combinations);
  LAUNCH_FLAT(step, combine, &args, step_events(step));
}
#endif
