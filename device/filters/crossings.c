/* Spreads the timing bank over columns, for cuts on whole events. */
#include "device/model/crossings.h"

#define ALGORITHM odin_fields
#define HELP "Gives each event's timing (ODIN) bank as a row of a table."
#define SIGNATURE                                      \
  OUTPUT(Crossings, crossings, "a row for each event") \
  PROPERTY(int, orbit_period, 30, 1, 1000000, "", "that orbit_phase counts up to")
#include "stream/declare.h"

enum { VELO_OPEN_BIT = 0, NO_BIAS_BIT = 2, LUMINOSITY_BIT = 3 }; /* of the event type */

DEVICE void spread_fields(const Args *a, Block *block) {
  const Crossings out = a->crossings;
  FOR_ITEMS(i, block->rows) {
    const uint32_t event = block->first_row + i;
    const Odin odin = a->launch.odin[event];
    out.sound[event] = odin.valid;
    out.beam1[event] = odin.crossing_type & 1;
    out.beam2[event] = odin.crossing_type >> 1 & 1;
    out.velo_open[event] = odin.event_type >> VELO_OPEN_BIT & 1;
    out.no_bias[event] = odin.event_type >> NO_BIAS_BIT & 1;
    out.luminosity[event] = odin.event_type >> LUMINOSITY_BIT & 1;
    out.time_alignment[event] = odin.tae_window || odin.tae_first || odin.tae_central;
    out.non_zero_suppressed[event] = odin.non_zero_suppressed;
    out.trigger_type[event] = odin.trigger_type;
    out.calibration_type[event] = odin.calibration_type;
    out.event_type[event] = odin.event_type;
    out.bunch[event] = odin.bunch;
    out.orbit_phase[event] = (int32_t)(odin.orbit % (uint32_t)a->orbit_period);
  }
}
KERNEL(spread_fields, 256, 0)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->crossings);
  LAUNCH_FLAT(step, spread_fields, a, step_events(step));
}
