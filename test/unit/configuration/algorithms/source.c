#include "test/unit/configuration/algorithms/tables.h"

#define ALGORITHM demo_source
#define HELP "Makes \"points\"."
#define SIGNATURE                                                \
  BANKS(RAW_MUON, banks)                                         \
  CONDITION(Weights, alignment)                                  \
  OUTPUT(Points, points, "what it made")                         \
  ROW_NUMBERS(points.hits, points)                               \
  PROPERTY(int, max_points, 10, 1, 100, "", "the limit")         \
  PROPERTY(float, min_pt, 0.1f, 0.1f, 5000, "MeV", "the cut")    \
  PROPERTY(bool, lambda, false, 0, 1, "", "a keyword of Python") \
  TEXT(label, "none", "any text")
#include "stream/declare.h"

HOST void run(Step *step, Args *a) { row_per_event(step, &a->points); }
