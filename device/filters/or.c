/* OR of event lists. */
#include "device/portable/table.h"

#define ALGORITHM events_or
#define HELP "Selects the events that are in either list."
#define SIGNATURE                          \
  INPUT(EventList, first, "a list")        \
  INPUT(EventList, second, "another list") \
  OUTPUT(EventList, selected, "the result")
#include "stream/declare.h"

HOST void run(Step *step, Args *a) {
  combine_lists(step, &a->selected, LIST_OR, &a->first, &a->second);
}
