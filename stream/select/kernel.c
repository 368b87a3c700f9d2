/* Makes selections: a block takes an event, a warp a selection, and a lane a row. */
#include "stream/kernel.h"
#include "stream/select/interpreter.h"
#include "stream/select/launch.h"

/* Returns the number of rows chosen. */
HOT int choose_rows(const SelectArgs *a, const SelectionTask *task, uint32_t event, int first,
                    int end, vfloat *stack) {
  int count = 0;
  FOR_CANDIDATES(row, first, end) {
    const Rows rows = {a->tables, event, row};
    const vmask chosen =
        passes_cuts(a->instructions + task->first_instruction,
                    a->instructions + task->end_instruction, rows, stack, vfirst(end - row));
    if (vany(chosen)) vstore_u8(task->chosen + row, visplat(1), chosen);
    count += warp_count(chosen);
  }
  return count;
}

DEVICE void select_rows(const SelectArgs *a, Block *block) {
  const size_t event = block->event, n_events = a->launch.n_events;
  vfloat stack[MAX_STACK_DEPTH] = {0};
  FOR_WARPS(t, a->n_tasks) {
    const SelectionTask *task = &a->tasks[t];
    const Table *table = &a->tables[task->table];
    const int first = first_row(table, block->event), end = first_row(table, block->event + 1);
    const bool wanted = !task->events || task->events[event];
    const int count = wanted ? choose_rows(a, task, block->event, first, end, stack) : 0;
    if (warp_lane() != 0) continue;
    a->passed[t * n_events + event] = (uint8_t)min_int(count, UINT8_MAX);
    a->offsets[t * (n_events + 1) + event + 1] = (uint32_t)end;
  }
}
NAMED_KERNEL(stream_select, select_rows, SelectArgs, 64, 0)

#ifdef ROSSI_HOST
void launch_selections(Step *step, SelectArgs *args) { LAUNCH(step, select_rows, args); }
#endif
