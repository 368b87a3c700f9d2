#include "test/unit/configuration/algorithms/tables.h"

#define ALGORITHM demo_filter
#define HELP "Selects events by their points."
#define SIGNATURE                                       \
  INPUT(Points, points, "what it judges")               \
  OPTIONAL_INPUT(Points, veto, "what it avoids")        \
  CONSTANTS(Weights, weights, "weights.txt", "its fit") \
  OUTPUT(EventList, selected, "the events that pass")
#include "stream/declare.h"

HOST void run(Step *step, Args *a) { row_per_event(step, &a->selected); }
