#include "main/calibrate/findings.h"

#include "host/conditions/channel_masks.h"
#include "main/cli/messages.h"

#include <inttypes.h>
#include <stdio.h>

#define MICRONS_PER_MM 1000

/* The largest errors with which a shift that matters to the trigger is sure to be applied. */
#define NEEDED_VELO_ERROR_MM 0.002
#define NEEDED_SCIFI_ERROR_MM 0.02
enum { NEEDED_CHANNEL_EVENTS = 1000 }; /* to see a channel that fires in one of a hundred */

static const char *const AXES[] = {"x", "y", "z"}, *const SIDES[] = {"C", "A"};

typedef struct {
  const char *key, *name;
  double error, needed;
} Subject;
enum { SUBJECTS = 4 };

/* A quarter without tracks is dead, and more events would not help. */
static void list_subjects(const Calibration *calibration, Subject subjects[SUBJECTS]) {
  const VeloPlaces *velo = &calibration->velo;
  double scifi = 0;
  for (int q = 0; q < SCIFI_QUARTERS; q++)
    if (isfinite(calibration->quarters[q].error))
      scifi = fmax(scifi, calibration->quarters[q].error);
  subjects[0] = (Subject){"beam", "the beam", fmax(velo->beam[0].error, velo->beam[1].error),
                          NEEDED_VELO_ERROR_MM};
  subjects[1] = (Subject){"velo", "the VELO's halves",
                          fmax(velo->apart[0].error, velo->apart[1].error), NEEDED_VELO_ERROR_MM};
  subjects[2] = (Subject){"scifi", "the SciFi", scifi ? scifi : INFINITY, NEEDED_SCIFI_ERROR_MM};
  subjects[3] = (Subject){"channels", "channels", 1 / sqrt((double)calibration->events),
                          1 / sqrt(NEEDED_CHANNEL_EVENTS)};
}

void findings_warn(const Calibration *calibration) {
  Subject subjects[SUBJECTS];
  list_subjects(calibration, subjects);
  for (const Subject *s = subjects; s < subjects + SUBJECTS; s++) {
    const double more = s->error * s->error / (s->needed * s->needed);
    if (!isfinite(more))
      complain("warning: too few events with tracks to measure %s", s->name);
    else if (more > 1)
      complain("warning: too few events to find small faults of %s: give about %.0f", s->name,
               100 * ceil(more * (double)calibration->events / 100));
  }
  if (calibration->repeated)
    complain("warning: %" PRIu64 " events were copies of others, and were left out",
             calibration->repeated);
  if (calibration->unmasked)
    complain("warning: " MASKS_FILE " has no room for %zu of the bad channels: mask whole boards "
             "with masked_sources",
             calibration->unmasked);
  if (!calibration->settled)
    complain("the alignment has not settled after %u passes: calibrate again, with the new folder "
             "as --geometry",
             calibration->passes);
}

static size_t count_bad(const Calibration *calibration, MaskedDetector detector, bool hot,
                        json_t *ids) {
  const BadChannel *bad = (const BadChannel *)calibration->bad_channels.data;
  size_t count = 0;
  for (size_t i = 0; i < calibration->bad_channels.size / sizeof *bad; i++) {
    if (bad[i].detector != detector || bad[i].hot != hot) continue;
    if (ids) json_array_append_new(ids, json_integer(bad[i].id));
    count++;
  }
  return count;
}

static bool changes_anything(const Calibration *calibration) {
  const Corrections *c = &calibration->corrections;
  bool changes = c->masks.size || c->dead_modules || c->beam[0] || c->beam[1];
  for (int axis = 0; axis < 3; axis++) changes |= c->modules[0][axis] || c->modules[1][axis];
  for (int q = 0; q < SCIFI_QUARTERS; q++) changes |= c->quarters[q][0] != 0;
  return changes;
}

static void print_row(const char *name, const Estimate *estimates, int count) {
  printf("  %-18s", name);
  for (const Estimate *e = estimates; e < estimates + count; e++) {
    if (isfinite(e->error))
      printf(" %+8.1f ± %-4.1f%c", MICRONS_PER_MM * e->found, MICRONS_PER_MM * e->error,
             e->applied ? '*' : ' ');
    else
      printf(" %15s%c", "not measured", e->applied ? '*' : ' ');
  }
  printf("\n");
}

void findings_print(const Calibration *calibration, const char *folder) {
  printf("%" PRIu64 " events. Shifts from the given geometry, in µm; those with * are applied.\n\n",
         calibration->events);
  printf("  %-18s %8s %16s %16s\n", "", "x", "y", "z");
  print_row("beam", calibration->velo.beam, 2);
  print_row("VELO side C", calibration->velo.halves[0], 3);
  print_row("VELO side A", calibration->velo.halves[1], 3);
  printf("\n  %-18s %8s %16s %16s %16s\n", "SciFi, in x", "C bottom", "A bottom", "C top", "A top");
  for (size_t layer = 0; layer < SCIFI_LAYERS; layer++) {
    char name[32];
    snprintf(name, sizeof name, "layer %zu", layer);
    print_row(name, &calibration->quarters[4 * layer], 4);
  }
  printf("\n  %-18s %8s %8s\n", "channels to mask", "hot", "dead");
  for (MaskedDetector d = 0; d < MASKED_PLUME; d++)
    printf("  %-18s %8zu %8zu\n", masked_detector_name(d), count_bad(calibration, d, true, NULL),
           count_bad(calibration, d, false, NULL));
  printf("\n  dead VELO modules:%s", calibration->corrections.dead_modules ? "" : " none");
  for (int m = 0; m < VELO_MODULES; m++)
    if (calibration->corrections.dead_modules >> m & 1) printf(" %d", m);
  printf("\n\n%s is in %s\n",
         changes_anything(calibration) ? "The new geometry"
                                       : "Nothing is significant. A copy of the geometry",
         printable(folder).text);
}

static json_t *estimate_json(Estimate e) {
  if (!isfinite(e.error))
    return json_pack("{s:n, s:n, s:f}", "found", "error", "applied", e.applied);
  return json_pack("{s:f, s:f, s:f}", "found", e.found, "error", e.error, "applied", e.applied);
}

static json_t *axes_json(const Estimate *estimates, int count) {
  json_t *object = json_object();
  for (int axis = 0; axis < count; axis++)
    json_object_set_new(object, AXES[axis], estimate_json(estimates[axis]));
  return object;
}

static json_t *channels_json(const Calibration *calibration, bool hot) {
  json_t *object = json_object();
  for (MaskedDetector d = 0; d < MASKED_PLUME; d++) {
    json_t *ids = json_array();
    count_bad(calibration, d, hot, ids);
    json_object_set_new(object, masked_detector_name(d), ids);
  }
  return object;
}

json_t *findings_json(const Calibration *calibration) {
  json_t *halves = json_object(), *quarters = json_array(), *modules = json_array();
  json_t *imprecise = json_array();
  for (int half = 0; half < 2; half++)
    json_object_set_new(halves, SIDES[half], axes_json(calibration->velo.halves[half], 3));
  for (int q = 0; q < SCIFI_QUARTERS; q++)
    json_array_append_new(quarters, json_pack("{s:i, s:s, s:b, s:o}", "layer", q / 4, "side",
                                              SIDES[q % 2], "top", q / 2 % 2, "x",
                                              estimate_json(calibration->quarters[q])));
  for (int m = 0; m < VELO_MODULES; m++)
    if (calibration->corrections.dead_modules >> m & 1)
      json_array_append_new(modules, json_integer(m));
  Subject subjects[SUBJECTS];
  list_subjects(calibration, subjects);
  for (const Subject *s = subjects; s < subjects + SUBJECTS; s++)
    if (s->error > s->needed) json_array_append_new(imprecise, json_string(s->key));
  return json_pack("{s:I, s:i, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "events",
                   (json_int_t)calibration->events, "passes", (int)calibration->passes, "settled",
                   calibration->settled, "changed", changes_anything(calibration), "too_few_events",
                   imprecise, "beam", axes_json(calibration->velo.beam, 2), "velo_halves", halves,
                   "scifi_quarters", quarters, "hot_channels", channels_json(calibration, true),
                   "dead_channels", channels_json(calibration, false), "dead_velo_modules",
                   modules);
}
