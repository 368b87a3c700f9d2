/* A plug-in for the tests: it takes the states of a file through the magnet. */
#include "device/model/propagate.h"
#include "device/portable/table.h"

enum { STATES = 100, STEPS = 20 };

typedef struct {
  struct {
    TrackState state;
    float q_over_p_gev;
  } rows[STATES];
} Starts;

#define ENDS(COLUMN, ARRAY) ARRAY(float, x, STATES) ARRAY(float, y, STATES)
TABLE(Ends, ENDS, 1)

#define ALGORITHM magnet
#define HELP "Propagates states from z = 3000 to 7000."
#define SIGNATURE                             \
  CONDITION(MagneticField, field)             \
  CONSTANTS(Starts, starts, "", "the states") \
  OUTPUT(Ends, ends, "where they arrive")
#include "stream/declare.h"

DEVICE void cross_magnet(const Args *a, Block *block) {
  FOR_ITEMS(s, STATES) {
    const float q_over_p = a->starts->rows[s].q_over_p_gev / 1000;
    const TrackState end =
        propagate(a->field, a->starts->rows[s].state, q_over_p, 3000, 7000, STEPS);
    a->ends.x[block->event][s] = end.x;
    a->ends.y[block->event][s] = end.y;
  }
}
KERNEL(cross_magnet, 128, 0)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->ends);
  LAUNCH(step, cross_magnet, a);
}
