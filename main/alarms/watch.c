#include "main/alarms/watch.h"

#include "main/alarms/alignment.h"
#include "main/alarms/channels.h"
#include "main/alarms/collapse.h"
#include "main/alarms/rates.h"
#include "main/alarms/sources.h"

#include <stdlib.h>

typedef struct Checks {
  uint32_t config_id;
  uint32_t recent[DIFFERENT_EVENTS], n_recent; /* the fingerprints of the last different events */
  RateCheck rates;
  SourceCheck sources;
  ChannelCheck channels;
  CollapseCheck collapse;
  AlignmentCheck alignment;
} Checks;

/* A few events that are played again and again would make their chance features look real. */
static bool is_new(Checks *checks, uint32_t fingerprint) {
  for (size_t i = 0; i < COUNT_OF(checks->recent); i++)
    if (checks->recent[i] == fingerprint) return false;
  checks->recent[checks->n_recent++ % COUNT_OF(checks->recent)] = fingerprint;
  return true;
}

/* Tracks are judged only in a whole, closed detector, so that one fault raises one alarm. */
static void check_detectors(Checks *checks, const Monitors *monitors, const EventEvidence *event,
                            const Blame *blames, Alarms *alarms) {
  const bool colliding = event->odin.crossing_type == BOTH_BEAMS;
  const bool closed = !(event->odin.event_type & VELO_OPEN);
  const bool fresh = is_new(checks, event->fingerprint);
  const bool whole = check_sources(&checks->sources, event->roster, &event->sources,
                                   colliding && closed && fresh, alarms);
  check_channels(&checks->channels, blames, event->n_blames, event->fingerprint, alarms);
  if (!whole || !closed) return;
  if (colliding) check_collapse(&checks->collapse, monitors, &event->tracks, alarms);
  check_alignment(&checks->alignment, &event->tracks, event->fingerprint, alarms);
}

void watch_job(Watch *watch, const Sequence *sequence, const Monitors *monitors, uint32_t run,
               const Evidence *evidence) {
  if (watch->checks && watch->checks->config_id != sequence->id) watch_restart(watch);
  if (!watch->checks) {
    watch->checks = allocate(1, sizeof *watch->checks);
    watch->checks->config_id = sequence->id;
    rate_check_open(&watch->checks->rates, sequence);
  }
  Checks *checks = watch->checks;
  Alarms *alarms = &watch->alarms;
  alarms_begin_job(alarms, run);
  size_t blame = 0, line = 0;
  for (size_t e = 0; e < evidence->events.size / sizeof(EventEvidence); e++) {
    const EventEvidence *event = (const EventEvidence *)evidence->events.data + e;
    const uint32_t *lines = event->n_lines ? (const uint32_t *)evidence->lines.data + line : NULL;
    const Blame *blames = event->n_blames ? (const Blame *)evidence->blames.data + blame : NULL;
    if (event->odin.valid) alarms->event_number = event->odin.event_number;
    check_flags(&checks->rates, event->flags, alarms);
    check_lines(&checks->rates, sequence, lines, event->n_lines, alarms);
    /* Without zero suppression, detectors send other types of bank. */
    if (event->roster && !event->odin.non_zero_suppressed)
      check_detectors(checks, monitors, event, blames, alarms);
    blame += event->n_blames;
    line += event->n_lines;
  }
}

void watch_restart(Watch *watch) {
  if (watch->checks) rate_check_close(&watch->checks->rates);
  free(watch->checks);
  watch->checks = NULL;
  alarms_clear_all(&watch->alarms);
}

void watch_close(Watch *watch) {
  watch_restart(watch);
  alarms_free(&watch->alarms);
}
