/* What is known of a whole bunch crossing. These tables have one row for each event. */
#pragma once

#include "device/portable/table.h"

/* The timing (ODIN) bank. All is 0 unless it is `sound`. The bytes up to `trigger_type` are 0 or 1,
 * and `orbit_phase` is the orbit's number modulo a configured period. */
#define CROSSINGS(COLUMN, ARRAY)       \
  COLUMN(uint8_t, sound)               \
  COLUMN(uint8_t, beam1)               \
  COLUMN(uint8_t, beam2)               \
  COLUMN(uint8_t, velo_open)           \
  COLUMN(uint8_t, no_bias)             \
  COLUMN(uint8_t, luminosity)          \
  COLUMN(uint8_t, time_alignment)      \
  COLUMN(uint8_t, non_zero_suppressed) \
  COLUMN(uint16_t, trigger_type)       \
  COLUMN(uint16_t, calibration_type)   \
  COLUMN(uint16_t, event_type)         \
  COLUMN(int32_t, bunch)               \
  COLUMN(int32_t, orbit_phase)
TABLE(Crossings, CROSSINGS, 1)

/* The most VELO tracks that leave one short stretch of the beam line, in three regions of z. */
#define BEAM_ACTIVITY(COLUMN, ARRAY) \
  COLUMN(int32_t, upstream)          \
  COLUMN(int32_t, centre)            \
  COLUMN(int32_t, downstream)
TABLE(BeamActivity, BEAM_ACTIVITY, 1)
