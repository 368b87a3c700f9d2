/* Residuals are summed over periods of 200 events with tracks, and looked at every ten events. An
 * offset raises an alarm as soon as it is beyond its tolerance by several errors. It clears when a
 * whole period has it within. Offsets come out too small, since residuals are clipped and
 * tracks follow their hits. */
#include "main/alarms/alignment.h"

#include <math.h>
#include <stdio.h>

enum { EVENTS_A_LOOK = 10, LEAST_ENTRIES = 10 };
#define ERRORS_TO_RAISE 4.0
#define ERRORS_TO_CLEAR 1.0

/* In micrometres, as measured here. Each is a few times what a sound detector shows, and about
 * where the rate or the efficiency begins to suffer. */
enum { VELO_TOLERANCE = 20, VELO_Z_TOLERANCE = 250, SCIFI_TOLERANCE = 90 };

/* The spread of one clipped residual, in micrometres, rounded up from simulated minimum bias. */
enum { VELO_SPREAD = 120, VELO_Z_SPREAD = 700, SCIFI_SPREAD = 150 };

typedef struct {
  double value, error, tolerance; /* the error is infinite if nothing was measured */
} Offset;

/* The least-squares shift, from the sums of weighted residuals and of squared weights. */
static Offset offset_of(double sum, double weight, double spread, double tolerance) {
  if (weight < LEAST_ENTRIES) return (Offset){0, INFINITY, tolerance};
  return (Offset){sum / weight, spread / sqrt(weight), tolerance};
}

static Offset half_offset(const double *sums, int axis) {
  const double sin2 = sums[HALF_SIN2] / 1000, cos2 = sums[HALF_TRACKS] - sin2;
  if (axis == 0) return offset_of(sums[HALF_D_SIN], sin2, VELO_SPREAD, VELO_TOLERANCE);
  if (axis == 1) return offset_of(-sums[HALF_D_COS], cos2, VELO_SPREAD, VELO_TOLERANCE);
  return offset_of(sums[HALF_DZ], sums[HALF_STEEP_TRACKS], VELO_Z_SPREAD, VELO_Z_TOLERANCE);
}

static Offset between_halves(const AlignmentCheck *check, int axis) {
  const Offset one = half_offset(check->halves[0], axis);
  const Offset other = half_offset(check->halves[1], axis);
  const double error = sqrt(one.error * one.error + other.error * other.error);
  return (Offset){other.value - one.value, error, one.tolerance};
}

static bool is_beyond(Offset offset) {
  return fabs(offset.value) > offset.tolerance + ERRORS_TO_RAISE * offset.error;
}

static bool is_within(Offset offset) {
  return fabs(offset.value) < offset.tolerance + ERRORS_TO_CLEAR * offset.error;
}

/* A shift in x or y also shows in z, so that comes last. */
static void judge_velo(const AlignmentCheck *check, Alarms *alarms) {
  bool within = true;
  for (int axis = 0; axis < 3; axis++) {
    const Offset offset = between_halves(check, axis);
    within &= is_within(offset);
    if (!is_beyond(offset)) continue;
    Alarm alarm = {"misaligned", "velo", "the VELO halves are misaligned",
                   .remedy = "run `rossi calibrate` on recent events, and use its folder"};
    snprintf(alarm.evidence, sizeof alarm.evidence,
             "the tracks of the two halves are at least %.0f um apart in %c", fabs(offset.value),
             "xyz"[axis]);
    alarms_raise(alarms, &alarm);
  }
  if (within && check->events == PERIOD_EVENTS) alarms_clear(alarms, "misaligned", "velo");
}

static Offset quarter_offset(const AlignmentCheck *check, int quarter) {
  return offset_of(check->residuals[quarter], check->sampled[quarter], SCIFI_SPREAD,
                   SCIFI_TOLERANCE);
}

static void judge_scifi(const AlignmentCheck *check, Alarms *alarms) {
  bool within = true;
  int worst = -1;
  double furthest = 0;
  for (int quarter = 0; quarter < SCIFI_QUARTERS; quarter++) {
    const Offset offset = quarter_offset(check, quarter);
    within &= is_within(offset);
    if (!is_beyond(offset) || fabs(offset.value) < furthest) continue;
    worst = quarter;
    furthest = fabs(offset.value);
  }
  if (within && check->events == PERIOD_EVENTS) alarms_clear(alarms, "misaligned", "scifi");
  if (worst < 0) return;
  Alarm alarm = {"misaligned", "scifi", "SciFi half-layers are misaligned",
                 .remedy = "run `rossi calibrate` on recent events, and use its folder"};
  snprintf(alarm.evidence, sizeof alarm.evidence,
           "hits are at least %.0f um from their tracks in layer %d, at x %c 0 and y %c 0",
           furthest, worst / 4, worst & 1 ? '>' : '<', worst & 2 ? '>' : '<');
  alarms_raise(alarms, &alarm);
}

/* A sample that is played again and again measures no better than it did once. */
static bool is_repeat(const AlignmentCheck *check, uint32_t fingerprint) {
  uint32_t copies = 0;
  for (size_t i = 0; i < PERIOD_EVENTS; i++) copies += check->fingerprints[i] == fingerprint;
  return copies > 0;
}

static void add_sums(AlignmentCheck *check, const TrackSums *sums) {
  for (int half = 0; half < 2; half++)
    for (int s = 0; s < HALF_SUMS; s++) check->halves[half][s] += sums->halves[half][s];
  for (int quarter = 0; quarter < SCIFI_QUARTERS; quarter++) {
    check->sampled[quarter] += sums->sampled[quarter];
    check->residuals[quarter] += sums->residuals[quarter];
  }
}

void check_alignment(AlignmentCheck *check, const TrackSums *sums, uint32_t fingerprint,
                     Alarms *alarms) {
  if (!sums->vertex_tracks && !sums->long_tracks) return;
  if (!is_repeat(check, fingerprint)) add_sums(check, sums);
  check->fingerprints[check->events] = fingerprint;
  if (++check->events % EVENTS_A_LOOK) return;
  judge_velo(check, alarms);
  judge_scifi(check, alarms);
  if (check->events == PERIOD_EVENTS) *check = (AlignmentCheck){0};
}
