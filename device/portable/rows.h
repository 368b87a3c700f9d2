/* A loop over the rows of a whole batch, for a kernel of LAUNCH_ROWS. It suits a table with few
 * rows an event, where a block for each event would leave most of a GPU's threads idle.
 *
 * A GPU's thread takes one row, and looks its event up. A CPU takes a vector of one event's rows at
 * a time. The threads of a block are in different events, so the body may call no block_ or warp_
 * function, and take no scratch memory. */
#pragma once

#include "device/portable/block.h"

typedef struct {
  uint32_t event; /* NO_EVENT after the last step */
  int first;      /* of the step's rows, within the event */
  vmask live;     /* the lanes that hold one */
} RowStep;

/* The step at a row of the batch, or at the next one whose event is selected. `event` is the row's,
 * or an earlier one. */
HOT RowStep row_step_at(const Block *block, const uint32_t *offsets, uint32_t event, uint32_t row) {
  const Launch *launch = block->launch;
  const uint32_t end = block->first_row + block->rows;
  for (; row < end && event < launch->n_events; event++) {
    const uint32_t event_end = offsets[event + 1];
    if (row >= event_end) continue;
    if (!launch->selected || launch->selected[event]) {
      const RowStep step = {event, (int)(row - offsets[event]), vfirst((int)(event_end - row))};
      return step;
    }
    const uint32_t threads = (uint32_t)block_threads();
    row += (event_end - row + threads - 1) / threads * threads;
  }
  const RowStep none = {NO_EVENT, 0, vfirst(0)};
  return none;
}

HOT RowStep first_row_step(const Block *block, const uint32_t *offsets) {
  const uint32_t row = block->first_row + (uint32_t)thread_index();
  uint32_t low = 0, high = block->launch->n_events; /* the event is from `low` to `high` */
  while (high - low > 1) {
    const uint32_t middle = (low + high) / 2;
    if (offsets[middle] <= row)
      low = middle;
    else
      high = middle;
  }
  return row_step_at(block, offsets, low, row);
}

HOT RowStep next_row_step(const Block *block, const uint32_t *offsets, RowStep step) {
  const uint32_t row = offsets[step.event] + (uint32_t)(step.first + vcount(step.live));
  return row_step_at(block, offsets, step.event, row + (uint32_t)block_threads() - 1);
}

/* `table` has one group an event. */
#define FOR_ROWS(at, block, table)                                                           \
  for (RowStep at = first_row_step(block, (table).offsets); LOOP_TEST(at.event != NO_EVENT); \
       at = next_row_step(block, (table).offsets, at))
