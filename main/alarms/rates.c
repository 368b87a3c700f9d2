#include "main/alarms/rates.h"

#include <stdio.h>

/* Flagged events are written out, and this many add half to what hlt1_pp writes. */
#define FLAGGED_SHARE 0.02

/* An event counts for the first that it has, since strays have FLAG_BAD_ODIN too. */
static const struct {
  uint32_t flag;
  const char *name, *remedy;
} causes[FLAG_CAUSES] = {
    {FLAG_NO_CONDITIONS, "no_conditions", "add their run's folder to --conditions"},
    {FLAG_NO_CONFIGURATION, "no_configuration", "add their TCK's file to --configurations"},
    {FLAG_BAD_ODIN, "bad_odin", "have the timing system and its ODIN bank checked"},
    {FLAG_OVERSIZED, "oversized",
     "look for noise in the occupancies, or raise the algorithms' limits for busier collisions"}};

typedef struct {
  uint32_t line;
  Share share;
} LineShare;

void rate_check_open(RateCheck *check, const Sequence *sequence) {
  for (uint32_t l = 0; l < sequence->n_lines; l++)
    if (sequence->lines[l].max_share < 1)
      buffer_append(&check->lines, &(LineShare){.line = l}, sizeof(LineShare));
}

void rate_check_close(RateCheck *check) { buffer_free(&check->lines); }

static void raise_flagged(const RateCheck *check, Alarms *alarms) {
  size_t most = 0;
  for (size_t c = 1; c < FLAG_CAUSES; c++)
    if (check->causes[c] > check->causes[most]) most = c;
  Alarm alarm = {"flagged", causes[most].name, .remedy = causes[most].remedy};
  snprintf(alarm.cause, sizeof alarm.cause, "many events are flagged as %s", causes[most].name);
  snprintf(alarm.evidence, sizeof alarm.evidence, "%.0f of %.0f events could not be judged",
           check->flagged.cases, check->flagged.events);
  alarms_raise(alarms, &alarm);
}

void check_flags(RateCheck *check, uint32_t flags, Alarms *alarms) {
  if (check->flagged.events == 0) memset(check->causes, 0, sizeof check->causes);
  size_t cause = 0;
  while (cause < FLAG_CAUSES && !(flags & causes[cause].flag)) cause++;
  if (cause < FLAG_CAUSES) check->causes[cause]++;
  if (!share_add(&check->flagged, FLAGGED_SHARE, 1, is_flagged(flags))) return;
  if (check->flagged.is_over)
    raise_flagged(check, alarms);
  else
    for (size_t c = 0; c < FLAG_CAUSES; c++) alarms_clear(alarms, "flagged", causes[c].name);
}

static void raise_line(const Line *line, const Share *share, Alarms *alarms) {
  Alarm alarm = {"line_share", line->name,
                 .remedy = "look for a fault that feeds it, or lower its prescale"};
  snprintf(alarm.cause, sizeof alarm.cause, "the line %s accepts more than its max_share of %g",
           line->name, line->max_share);
  snprintf(alarm.evidence, sizeof alarm.evidence, "it accepted %.0f of %.0f events", share->cases,
           share->events);
  alarms_raise(alarms, &alarm);
}

void check_lines(RateCheck *check, const Sequence *sequence, const uint32_t *accepting,
                 size_t n_accepting, Alarms *alarms) {
  for (size_t i = 0, next = 0; i < check->lines.size / sizeof(LineShare); i++) {
    LineShare *limited = (LineShare *)check->lines.data + i;
    const Line *line = &sequence->lines[limited->line];
    const bool accepted = next < n_accepting && accepting[next] == limited->line;
    next += accepted;
    if (!share_add(&limited->share, line->max_share, 1, accepted)) continue;
    if (limited->share.is_over)
      raise_line(line, &limited->share, alarms);
    else
      alarms_clear(alarms, "line_share", line->name);
  }
}
