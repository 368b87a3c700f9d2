/* What the algorithms `clue` and `clue_3d` share: their properties, and the call that clusters. */
#pragma once

#include "device/calo/clue.h"
#include "stream/kernel.h"
#include "tables.h"

typedef struct {
  LayerPoints points;
  MoreCoordinates more;
  ClueLabels labels; /* the result */
  int dimensions, metric;
  float period[CLUE_MAX_DIMENSIONS]; /* 0 for a coordinate that does not wrap round */
  float density_distance, neighbour_weight;
  ClueCuts cuts;
  int kernel;
  float kernel_width;
  int density_layers, link_layers; /* how many to look at on each side */
  bool large_layers;
} ClueProblem;

#define CLUE_PERIOD(d) \
  PROPERTY(float, period_##d, 0, 0, CLUE_MAX_VALUE, "", "of coordinate " #d ", or 0 if it has none")

#define CLUE_SIGNATURE                                                                            \
  OPTIONAL_INPUT(MoreCoordinates, more, "the points' coordinates after x and y")                  \
  OUTPUT(ClueMemory, memory, "room for the work, which is left with no rows")                     \
  SAME_ROWS(more, points)                                                                         \
  PROPERTY(float, dc, 1, 0, CLUE_MAX_VALUE, "", "the radius within which weights make a density") \
  PROPERTY(float, rhoc, 1, 0, CLUE_MAX_VALUE, "", "the least density of a seed")                  \
  PROPERTY(float, deltac, 1, 0, CLUE_MAX_VALUE, "", "a seed has nothing higher this near")        \
  PROPERTY(float, deltao, 2, 0, CLUE_MAX_VALUE, "", "nor has an outlier")                         \
  PROPERTY(float, neighbour_weight, 0.5, 0, 1, "", "the share of the neighbours in a density")    \
  PROPERTY(bool, large_layers, 0, 0, 1, "", "search even a plane with the whole device")          \
  PROPERTY(int, dimensions, 2, 1, CLUE_MAX_DIMENSIONS, "", "the coordinates of a point")          \
  PROPERTY(int, metric, 0, 0, CLUE_CHEBYSHEV, "", "0 Euclidean, 1 Manhattan, 2 Chebyshev")        \
  CLUE_PERIOD(0)                                                                                  \
  CLUE_PERIOD(1)                                                                                  \
  CLUE_PERIOD(2)                                                                                  \
  CLUE_PERIOD(3)                                                                                  \
  CLUE_PERIOD(4) CLUE_PERIOD(5) CLUE_PERIOD(6) CLUE_PERIOD(7) CLUE_PERIOD(8) CLUE_PERIOD(9)

#define CLUE_PERIODS(a)                                                                       \
  {                                                                                           \
    (a)->period_0, (a)->period_1, (a)->period_2, (a)->period_3, (a)->period_4, (a)->period_5, \
        (a)->period_6, (a)->period_7, (a)->period_8, (a)->period_9                            \
  }

/* With a flat kernel, and each layer by itself. `a` has the members of CLUE_SIGNATURE. */
#define CLUE_PROBLEM(a, points, more, labels)                                             \
  {                                                                                       \
    points, more, labels, (a)->dimensions, (a)->metric, CLUE_PERIODS(a), (a)->dc,         \
        (a)->neighbour_weight, {(a)->rhoc, (a)->deltac, (a)->deltao}, CLUE_FLAT, 0, 0, 0, \
        (a)->large_layers                                                                 \
  }

/* For a host step, before any kernel reads `more`. */
void clue_check_dimensions(Step *step, const MoreCoordinates *more, const LayerPoints *points,
                           int dimensions);

/* For a host step: fills `problem->labels`, which must have their rows. `memory` is an output. */
void clue_label_points(Step *step, const ClueProblem *problem, ClueMemory *memory);
