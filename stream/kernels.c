/* The stream's own kernels, which turn counts into offsets and capacities into compact tables. */
#include "stream/kernel.h"

typedef struct {
  Launch launch;
  const uint32_t *counts;
  uint32_t *offsets;
  uint32_t n;
} ScanArgs;

DEVICE void scan(const ScanArgs *a, UNUSED Block *block) {
  const uint32_t total = block_scan(a->counts, a->offsets, (int)a->n);
  /* A sum that wraps is handled as a lack of memory: the batch is split. */
  uint32_t wrapped = 0;
  FOR_ITEMS(i, a->n) wrapped |= a->offsets[i] + a->counts[i] < a->counts[i];
  if (wrapped) atomic_max(&a->launch.state->failed_serial, a->launch.serial);
  if (thread_index() == 0) a->offsets[a->n] = a->launch.state->total = total;
}
NAMED_KERNEL(stream_scan, scan, ScanArgs, 1024, 0)

typedef struct {
  Launch launch;
  uint32_t *counts;
  const uint32_t *basis_offsets;
  uint32_t groups, basis_groups;
  Capacity capacity;
} CapacityArgs;

DEVICE void capacities(const CapacityArgs *a, Block *block) {
  FOR_ITEMS(i, block->rows) {
    const size_t event = block->first_row + i;
    if (a->launch.selected && !a->launch.selected[event]) continue;
    const uint32_t *offsets = a->basis_offsets + event * a->basis_groups;
    const uint64_t rows = offsets[a->basis_groups] - offsets[0];
    a->counts[event * a->groups] =
        (uint32_t)(rows * a->capacity.rows / a->capacity.per) + a->capacity.extra;
  }
}
NAMED_KERNEL(stream_capacities, capacities, CapacityArgs, 256, 0)

typedef struct {
  Launch launch;
  Table to, from;
  uint32_t n_columns, row_size[MAX_COLUMNS];
} CompactionArgs;

DEVICE void compaction(const CompactionArgs *a, Block *block) {
  const size_t group = (size_t)block->event * a->to.groups;
  const size_t to = a->to.offsets[group], from = a->from.offsets[group];
  const size_t rows = a->to.offsets[group + a->to.groups] - to;
  for (uint32_t c = 0; c < a->n_columns; c++) {
    const size_t size = a->row_size[c];
    block_copy(a->to.columns[c] + to * size, a->from.columns[c] + from * size, rows * size);
  }
}
NAMED_KERNEL(stream_compaction, compaction, CompactionArgs, 128, 0)

#ifdef ROSSI_HOST
#include "stream/step.h"

void launch_scan(Step *step, const uint32_t *counts, uint32_t *offsets, uint32_t n) {
  ScanArgs args = {.counts = counts, .offsets = offsets, .n = n};
  LAUNCH_FLAT(step, scan, &args, 1);
}

void launch_capacities(Step *step, const Table *table, const Table *basis, Capacity capacity) {
  CapacityArgs args = {.counts = table->counts,
                       .basis_offsets = basis->offsets,
                       .groups = table->groups,
                       .basis_groups = basis->groups,
                       .capacity = capacity};
  LAUNCH_FLAT(step, capacities, &args, step_events(step));
}

void launch_compaction(Step *step, const Table *to, const Table *from, const TableType *type) {
  CompactionArgs args = {.to = *to, .from = *from, .n_columns = type->n_columns};
  for (uint32_t c = 0; c < type->n_columns; c++) args.row_size[c] = type->columns[c].size;
  LAUNCH(step, compaction, &args);
}
#endif
