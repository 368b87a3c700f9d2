/* AND of event lists. It keeps the second list's numbers of candidates. */
#include "device/portable/table.h"

#define ALGORITHM events_and
#define HELP "Selects the events that are in both lists."
#define SIGNATURE                          \
  INPUT(EventList, first, "a list")        \
  INPUT(EventList, second, "another list") \
  OUTPUT(EventList, selected, "the result")
#include "stream/declare.h"

HOST void run(Step *step, Args *a) {
  combine_lists(step, &a->selected, LIST_AND, &a->first, &a->second);
}
