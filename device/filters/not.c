/* NOT of event lists. */
#include "device/portable/table.h"

#define ALGORITHM events_not
#define HELP "Selects the events that are not in a list."
#define SIGNATURE                   \
  INPUT(EventList, first, "a list") \
  OUTPUT(EventList, selected, "the result")
#include "stream/declare.h"

HOST void run(Step *step, Args *a) { combine_lists(step, &a->selected, LIST_NOT, &a->first, NULL); }
