/* What the monitors tell the alarms of each event. They are whole numbers, with lengths in
 * micrometres, so that they add up to the same in any order. */
#pragma once

#include "device/model/scifi_geometry.h"
#include "device/portable/table.h"

#define MONITOR_UNITS_PER_MM 1000.0f

/* Sums over the tracks of one VELO half. A track of azimuth phi passes the event's largest vertex
 * at d = dx sin(phi) - dy cos(phi), so a shift of its half shows in the sums of d sin and d cos.
 * Each d is clipped, which takes the weight off tracks that come from elsewhere. */
typedef enum {
  HALF_TRACKS,
  HALF_SIN2, /* in thousandths */
  HALF_D_SIN,
  HALF_D_COS,
  HALF_STEEP_TRACKS, /* those that meet the beam near the vertex, and steeply enough to say where */
  HALF_DZ,           /* of those, from the vertex */
  HALF_SUMS
} HalfSum;
#define VELO_CLIP_MM 0.2f
#define VELO_Z_CLIP_MM 1.0f

/* `halves` has the sums for x < 0, then those for x > 0. */
#define VELO_SUMS(COLUMN, ARRAY) \
  COLUMN(int32_t, hits)          \
  COLUMN(int32_t, tracks)        \
  COLUMN(int32_t, vertex_tracks) \
  ARRAY(int32_t, halves, 2 * HALF_SUMS)
TABLE(VeloSums, VELO_SUMS, 1)

/* `bent_tracks` are the long ones that the magnet has turned. For each quarter of a layer it has
 * the number of sampled hits, and the sum of their clipped distances in x from their tracks. */
#define SCIFI_CLIP_MM 0.5f
#define SCIFI_SUMS(COLUMN, ARRAY)         \
  COLUMN(int32_t, hits)                   \
  COLUMN(int32_t, velo_tracks)            \
  COLUMN(int32_t, long_tracks)            \
  COLUMN(int32_t, bent_tracks)            \
  ARRAY(uint8_t, sampled, SCIFI_QUARTERS) \
  ARRAY(int16_t, residuals, SCIFI_QUARTERS)
TABLE(SciFiSums, SCIFI_SUMS, 1)

/* The number of ECal cells that would fire a line by themselves, and the first of them. */
enum { MAX_LOUD_CELLS = 32 };
#define LOUD_CELLS(COLUMN, ARRAY) COLUMN(int32_t, count) ARRAY(uint16_t, cells, MAX_LOUD_CELLS)
TABLE(LoudCells, LOUD_CELLS, 1)
