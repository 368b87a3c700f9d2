#include "main/alarms/collapse.h"

#include <stdio.h>

/* A stage has collapsed if in most events it makes far less than the usual. */
#define MOST_EVENTS 0.5

/* About two collisions. In smaller events noise, or chance, may be all there is. */
enum {
  ENOUGH_VELO_HITS = 500,
  ENOUGH_VELO_TRACKS = 50,
  ENOUGH_SCIFI_HITS = 1000,
  ENOUGH_LONG_TRACKS = 8
};

static const struct {
  const char *subject, *name, *yield, *remedy;
  double usual, least; /* the first in simulated minimum bias */
} stages[STAGES] = {
    {"velo_tracks", "VELO tracks", "tracks for each hit",
     "check that --geometry is this detector's, and that the VELO is closed and timed in", 0.12,
     0.04},
    {"vertices", "primary vertices", "of VELO tracks in a vertex",
     "check the beam line and the VELO's position; `rossi calibrate` measures both", 0.8, 0.2},
    {"long_tracks", "long tracks", "long tracks for each VELO track",
     "check that --geometry is this detector's; `rossi calibrate` aligns the SciFi", 0.25, 0.08},
    {"momenta", "measured momenta", "of long tracks below 100 GeV",
     "the magnet seems to be off; switch it on, or run hlt1_magnet_off", 0.95, 0.6}};

static void check_stage(CollapseCheck *check, int stage, int32_t input, int32_t output,
                        Alarms *alarms) {
  Share *poor = &check->poor[stage];
  const double least = stages[stage].least;
  if (!share_add(poor, MOST_EVENTS, 1, output < least * input)) return;
  if (!poor->is_over) {
    alarms_clear(alarms, "collapse", stages[stage].subject);
    return;
  }
  Alarm alarm = {"collapse", stages[stage].subject, .remedy = stages[stage].remedy};
  snprintf(alarm.cause, sizeof alarm.cause, "%s have collapsed", stages[stage].name);
  snprintf(alarm.evidence, sizeof alarm.evidence,
           "%.0f of %.0f events had under %.2f %s, where %.2f is usual", poor->cases, poor->events,
           least, stages[stage].yield, stages[stage].usual);
  alarms_raise(alarms, &alarm);
}

void check_collapse(CollapseCheck *check, const Monitors *monitors, const TrackSums *sums,
                    Alarms *alarms) {
  if (sums->velo_hits >= ENOUGH_VELO_HITS)
    check_stage(check, STAGE_VELO_TRACKS, sums->velo_hits, sums->velo_tracks, alarms);
  if (monitors->has_vertices && sums->velo_tracks >= ENOUGH_VELO_TRACKS)
    check_stage(check, STAGE_VERTICES, sums->velo_tracks, sums->vertex_tracks, alarms);
  if (sums->extended_tracks >= ENOUGH_VELO_TRACKS && sums->scifi_hits >= ENOUGH_SCIFI_HITS)
    check_stage(check, STAGE_LONG_TRACKS, sums->extended_tracks, sums->long_tracks, alarms);
  if (monitors->needs_field && sums->long_tracks >= ENOUGH_LONG_TRACKS)
    check_stage(check, STAGE_MOMENTA, sums->long_tracks, sums->bent_tracks, alarms);
}
