/* Makes selections: a block takes an event, a warp a selection, and a lane a row. */
#include "stream/kernel.h"
#include "stream/select/extended.h"
#include "stream/select/launch.h"

/* Returns the number of rows chosen. */
HOT int choose_rows(const SelectArgs *a, const SelectionTask *task, uint32_t event, int first,
                    int end, vfloat *stack, bool extended) {
  const Instruction *ranges = a->instructions + task->first_instruction;
  const Instruction *others = a->instructions + task->end_of_ranges;
  const Instruction *last = a->instructions + task->end_instruction;
  int count = 0;
  FOR_CANDIDATES(row, first, end) {
    const Rows rows = {a->tables, event, row};
    const vmask valid = vfirst(end - row);
    vmask chosen = passes_ranges(ranges, others, rows, valid);
    if (extended)
      run_extended(others, last, rows, (Machine){a->models, stack, 0}, &chosen);
    else if (others < last && vany(chosen))
      chosen = passes_cuts(others, last, rows, stack, chosen);
    if (vany(chosen)) vstore_u8(task->chosen + row, vto_int(truth(chosen)), valid);
    count += warp_count(chosen);
  }
  return count;
}

HOT bool is_listed(const uint8_t *list, size_t event) { return !list || list[event]; }

HOT void do_tasks(const SelectArgs *a, Block *block, vfloat *stack, bool extended) {
  const size_t event = block->event, n_events = a->launch.n_events;
  FOR_WARPS(t, a->n_tasks) {
    const SelectionTask *task = &a->tasks[t];
    const Table *table = &a->tables[task->table];
    const int first = first_row(table, block->event), end = first_row(table, block->event + 1);
    const bool wanted = is_listed(task->events, event) && is_listed(task->scaled, event) &&
                        is_listed(task->earlier, event);
    const int count = wanted ? choose_rows(a, task, block->event, first, end, stack, extended) : 0;
    if (warp_lane() != 0) continue;
    a->passed[t * n_events + event] = (uint8_t)min_int(count, UINT8_MAX);
    a->offsets[t * (n_events + 1) + event + 1] = (uint32_t)end;
  }
}

DEVICE void select_rows(const SelectArgs *a, Block *block) {
  vfloat stack[MAX_STACK_DEPTH] = {0};
  do_tasks(a, block, stack, false);
}
NAMED_KERNEL(stream_select, select_rows, SelectArgs, 64, 0)

DEVICE void select_extended(const SelectArgs *a, Block *block) {
  vfloat *stacks = SCRATCH(block, vfloat, a->stack_size * (size_t)block_threads());
  do_tasks(a, block, stacks + a->stack_size * (size_t)thread_index(), true);
}
NAMED_KERNEL(stream_select_extended, select_extended, SelectArgs, 64, 0)

#ifdef ROSSI_HOST
void launch_selections(Step *step, SelectArgs *args, bool extended) {
  if (extended)
    LAUNCH(step, select_extended, args);
  else
    LAUNCH(step, select_rows, args);
}
#endif
