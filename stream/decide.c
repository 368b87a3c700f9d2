#include "stream/decide.h"

#include "device/portable/prescale.h"

static bool passes(const char *label, float fraction, const Odin *odin) {
  return fraction >= 1 || prescale_passes(prescale_seed(label), fraction, odin);
}

/* The line's number of candidates, which is 0 if it rejects. */
static uint8_t decide_line(const Line *line, const Results *results, uint32_t event) {
  const Odin *odin = &results->odin[event];
  const uint32_t flags = results->flags[event];
  const bool has_error = flags & line->flags;
  /* An event that lacks only conditions has the ODIN bank and the configuration for a prescale. */
  if (!odin->valid && !(has_error && flags & FLAG_NO_CONDITIONS)) return has_error;
  const uint8_t candidates =
      line->decision == NO_TABLE ? has_error : results->tables[line->decision].columns[0][event];
  /* A scale is a pure function of the event, so only events with candidates need be hashed. */
  return candidates && passes(line->prescale_label, line->prescale, odin) &&
                 passes(line->postscale_label, line->postscale, odin)
             ? candidates
             : 0;
}

void decide_events(SliceDecisions *decisions, const Results *results) {
  const Sequence *sequence = results->sequence;
  Decision *all = buffer_resize(&decisions->events, results->n_events * sizeof *all);
  uint8_t *candidates =
      buffer_resize(&decisions->candidates, results->n_events * sequence->n_lines);
  for (uint32_t event = 0; event < results->n_events; event++, candidates += sequence->n_lines) {
    all[event] = (Decision){.kept = is_flagged(results->flags[event]), .candidates = candidates};
    for (size_t l = 0; l < sequence->n_lines; l++) {
      candidates[l] = decide_line(&sequence->lines[l], results, event);
      if (sequence->lines[l].is_error_line) all[event].kept = candidates[l];
      if (!candidates[l]) continue;
      all[event].accepted = true;
      for (int word = 0; word < 3; word++)
        all[event].routing_bits[word] |= sequence->lines[l].routing_bits[word];
    }
    all[event].kept |= all[event].accepted;
  }
}

void slice_decisions_free(SliceDecisions *decisions) {
  buffer_free(&decisions->events);
  buffer_free(&decisions->candidates);
}
