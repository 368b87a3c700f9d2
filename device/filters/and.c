/* AND of event lists. It keeps the second list's numbers of candidates. */
#include "device/portable/table.h"

#define ALGORITHM events_and
#define HELP "Selects the events that are in both lists."
#define SIGNATURE                          \
  INPUT(EventList, first, "a list")        \
  INPUT(EventList, second, "another list") \
  OUTPUT(EventList, selected, "the result")
#include "stream/declare.h"

DEVICE void combine(const Args *a, Block *block) {
  const uint32_t event = block->event;
  if (thread_index() == 0)
    a->selected.passed[event] = a->first.passed[event] ? a->second.passed[event] : 0;
}
KERNEL(combine, 64, 0)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->selected);
  LAUNCH(step, combine, a);
}
