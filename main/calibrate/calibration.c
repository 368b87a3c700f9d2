/* Tracks are found with the geometry that is being measured, so the events are reconstructed again
 * until it settles. A few hundred bring it near, and only then are all used. Each pass measures the
 * whole shift from the given geometry, so what turns out not to be significant goes back to 0. */
#include "main/calibrate/calibration.h"

#include "device/model/beamline.h"
#include "host/calibration/scifi_shifts.h"
#include "host/calibration/track_fit.h"
#include "host/conditions/channel_masks.h"
#include "host/conditions/conditions.h"

#include <stdlib.h>

enum { QUICK_EVENTS = 400, MAX_QUICK_PASSES = 20, MAX_FULL_PASSES = 6 };

/* A pass that moves things by less than these, or than their errors, has settled. */
#define VELO_SETTLED_MM 0.002
#define VELO_Z_SETTLED_MM 0.015
#define BEAM_SETTLED_MM 0.02 /* tracks hardly depend on it */
#define SCIFI_SETTLED_MM 0.008
#define QUICK_TOLERANCE 5.0 /* times those, for going on to all events */
/* Tracks from halves that move by more than this many times that do not align the SciFi. */
#define STEADY_TOLERANCE 10.0

/* Of the geometry as it was given. */
typedef struct {
  Beamline *beam;
  SciFiGeometry *scifi;
  MuonGeometry *muon;
  EcalGeometry *ecal;
  ChannelMasks *masks;
} Tables;

static bool build_tables(Tables *t, const Geometry *geometry, Error *error) {
  return (t->beam = condition_build("Beamline", geometry, NULL, error)) &&
         (t->scifi = condition_build("SciFiGeometry", geometry, NULL, error)) &&
         (t->muon = condition_build("MuonGeometry", geometry, NULL, error)) &&
         (t->ecal = condition_build("EcalGeometry", geometry, NULL, error)) &&
         (t->masks = condition_build("ChannelMasks", geometry, NULL, error));
}

static void free_tables(Tables *tables) {
  free(tables->beam);
  free(tables->scifi);
  free(tables->muon);
  free(tables->ecal);
  free(tables->masks);
}

/* If there is no room for all, the hot come before the dead, and the VELO's many come last. */
static void mask_channels(Calibration *calibration, const ChannelMasks *masked) {
  const BadChannel *bad = (const BadChannel *)calibration->bad_channels.data;
  const size_t count = calibration->bad_channels.size / sizeof *bad;
  size_t room = (size_t)(MAX_MASKED_CHANNELS - masked->first[MASKED_DETECTORS]);
  calibration->unmasked = count > room ? count - room : 0;
  for (int hot = 1; hot >= 0; hot--)
    for (MaskedDetector detector = MASKED_DETECTORS; detector-- > 0;)
      for (size_t i = 0; i < count && room > 0; i++) {
        if (bad[i].hot != hot || bad[i].detector != detector) continue;
        buffer_printf(&calibration->corrections.masks,
                      "%s %u  # %s: in %.2f%% of events, and its neighbours in %.2f%%\n",
                      masked_detector_name(detector), bad[i].id, hot ? "hot" : "dead",
                      100.0 * bad[i].share, 100.0 * bad[i].expected);
        room--;
      }
}

/* In units of what counts as settled. */
static double change_of(Estimate before, Estimate after, double settled) {
  return fabs(after.applied - before.applied) /
         fmax(settled, isfinite(after.error) ? after.error : 0);
}

static double velo_change(const Estimate before[3], const Estimate after[3]) {
  double change = 0;
  for (int axis = 0; axis < 3; axis++)
    change = fmax(change, change_of(before[axis], after[axis],
                                    axis < 2 ? VELO_SETTLED_MM : VELO_Z_SETTLED_MM));
  return change;
}

static double together(const VeloPlaces *velo, int axis) {
  return (velo->halves[0][axis].applied + velo->halves[1][axis].applied) / 2;
}

/* Places the whole VELO by the UT, and the SciFi by the VELO. */
static void align_trackers(Calibration *calibration, const VeloPlaces *before, const Pass *pass,
                           const SciFiGeometry *scifi) {
  VeloPlaces *velo = &calibration->velo;
  TrackFit fit = fit_tracks(&pass->lists[NOTED_FOLLOWED_TRACKS]);
  fitted_velo_shift(&fit, velo->together);
  for (int axis = 0; axis < 3; axis++) velo->together[axis].found += together(before, axis);
  place_halves(velo);
  double moved[3];
  for (int axis = 0; axis < 3; axis++) moved[axis] = together(velo, axis) - together(before, axis);
  Equations changes = quarter_equations(&fit, moved);
  choose_shifts(&changes, scifi, calibration->quarters);
  equations_free(&changes);
  equations_free(&fit.equations);
}

static void set_corrections(Calibration *calibration) {
  Corrections *corrections = &calibration->corrections;
  for (int axis = 0; axis < 2; axis++)
    corrections->beam[axis] = calibration->velo.beam[axis].applied;
  for (int m = 0; m < VELO_MODULES; m++)
    for (int axis = 0; axis < 3; axis++)
      corrections->modules[m][axis] = calibration->velo.halves[m % 2][axis].applied;
  for (int q = 0; q < SCIFI_QUARTERS; q++)
    corrections->quarters[q][0] = calibration->quarters[q].applied;
}

/* Returns the largest change, in units of what counts as settled. */
static double align(Calibration *calibration, const Pass *pass, const Tables *tables) {
  const Calibration before = *calibration;
  VeloPlaces *velo = &calibration->velo;
  measure_halves(velo, (double[]){tables->beam->x, tables->beam->y},
                 &pass->lists[NOTED_HALF_TRACKS], &pass->lists[NOTED_VERTEX_OFFSETS]);
  double change = velo_change(before.velo.apart, velo->apart);
  if (change < STEADY_TOLERANCE &&
      !follow_distant_peaks(&pass->lists[NOTED_NEARBY_HITS], calibration->quarters)) {
    align_trackers(calibration, &before.velo, pass, tables->scifi);
  } else {
    place_halves(velo);
    change = INFINITY;
  }
  set_corrections(calibration);
  for (int i = 0; i < 2; i++) {
    change = fmax(change, velo_change(before.velo.halves[i], velo->halves[i]));
    change = fmax(change, change_of(before.velo.beam[i], velo->beam[i], BEAM_SETTLED_MM));
  }
  for (int q = 0; q < SCIFI_QUARTERS; q++)
    change =
        fmax(change, change_of(before.quarters[q], calibration->quarters[q], SCIFI_SETTLED_MM));
  return change;
}

static bool run_pass(Calibration *calibration, const PassOptions *options, const Tables *tables,
                     double *change, Error *error) {
  Pass pass;
  const bool ok = pass_run(&pass, options, error) &&
                  (pass.events > 0 || FAIL(error, "the input has no sound event"));
  if (ok) *change = align(calibration, &pass, tables);
  calibration->passes++;
  if (options->occupancy) {
    calibration->events = pass.events;
    calibration->repeated = pass.repeated;
    calibration->damage = pass.damage;
  }
  pass_free(&pass);
  return ok;
}

static bool first_pass(Calibration *calibration, PassOptions options, const Tables *tables,
                       double *change, Error *error) {
  Corrections *corrections = &calibration->corrections;
  options.occupancy = occupancy_create(tables->muon, tables->ecal, tables->masks);
  const bool ok = run_pass(calibration, &options, tables, change, error);
  if (ok) {
    find_bad_channels(options.occupancy, &calibration->bad_channels);
    find_dead_modules(options.occupancy, &calibration->bad_channels, &corrections->dead_modules,
                      &corrections->live_modules);
    mask_channels(calibration, tables->masks);
  }
  occupancy_destroy(options.occupancy);
  return ok;
}

static bool settle(Calibration *calibration, const PassOptions *options, const Tables *tables,
                   Error *error) {
  double change;
  if (!first_pass(calibration, *options, tables, &change, error)) return false;
  PassOptions quick = *options;
  const bool has_more = calibration->events > QUICK_EVENTS;
  if (has_more) quick.max_events = QUICK_EVENTS;
  const double enough = has_more ? QUICK_TOLERANCE : 1;
  double quick_change = change;
  for (int i = 0; i < MAX_QUICK_PASSES && quick_change > enough; i++)
    if (!run_pass(calibration, &quick, tables, &quick_change, error)) return false;
  if (!has_more) change = quick_change;
  for (int i = 0; i < MAX_FULL_PASSES && has_more && change > 1; i++)
    if (!run_pass(calibration, options, tables, &change, error)) return false;
  calibration->settled = change <= 1;
  return true;
}

bool calibrate(Calibration *calibration, const Geometry *geometry, PassOptions options,
               Error *error) {
  *calibration = (Calibration){.velo = velo_places_unknown()};
  for (int q = 0; q < SCIFI_QUARTERS; q++) calibration->quarters[q] = NOT_MEASURED;
  Geometry corrected = *geometry;
  corrected.corrections = &calibration->corrections;
  options.trigger.given_geometry = &corrected;
  options.trigger.observe = observe_event;
  Tables tables = {0};
  const bool ok =
      build_tables(&tables, geometry, error) && settle(calibration, &options, &tables, error);
  free_tables(&tables);
  return ok;
}

void calibration_free(Calibration *calibration) {
  buffer_free(&calibration->corrections.masks);
  buffer_free(&calibration->bad_channels);
}
