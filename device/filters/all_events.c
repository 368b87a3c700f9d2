/* Selects every event that it runs on. As a line, it is the passthrough. */
#include "device/portable/table.h"

#define ALGORITHM all_events
#define HELP "Selects every event."
#define SIGNATURE OUTPUT(EventList, selected, "every event")
#include "stream/declare.h"

DEVICE void select_event(const Args *a, Block *block) {
  FOR_ITEMS(i, block->rows) {
    const uint32_t event = event_of_item(block, i);
    if (event != NO_EVENT) a->selected.passed[event] = 1;
  }
}
KERNEL(select_event, 64, 0)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->selected);
  LAUNCH_FLAT(step, select_event, a, step_events(step));
}
