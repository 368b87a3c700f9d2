#include "stream/decide.h"

/* The line's number of candidates, which is 0 if it rejects. */
static uint8_t decide_line(const Line *line, const uint8_t *listed, const uint8_t *scaled,
                           const Results *results, uint32_t event) {
  const uint32_t flags = results->flags[event];
  const bool has_error = flags & line->flags;
  /* An event that lacks only conditions has the ODIN bank and the configuration for a prescale. */
  if (!results->odin[event].valid && !(has_error && flags & FLAG_NO_CONDITIONS)) return has_error;
  if (scaled && !scaled[event]) return 0;
  return listed ? listed[event] : has_error;
}

static void accept_event(Decision *decision, const Line *line) {
  decision->accepted = decision->kept = true;
  for (int word = 0; word < 3; word++) decision->routing_bits[word] |= line->routing_bits[word];
}

void decide_events(SliceDecisions *decisions, const Scales *scales, const Results *results) {
  const size_t n_lines = results->sequence->n_lines;
  const uint32_t n_events = results->n_events;
  Decision *all = buffer_resize(&decisions->events, n_events * sizeof *all);
  uint8_t *candidates = buffer_resize(&decisions->candidates, n_events * n_lines);
  for (uint32_t e = 0; e < n_events; e++)
    all[e] =
        (Decision){.kept = is_flagged(results->flags[e]), .candidates = candidates + e * n_lines};
  for (size_t l = 0; l < n_lines; l++) {
    const Line line = results->sequence->lines[l];
    const int mask = scales->mask_of_line[l];
    const uint8_t *scaled = mask == UNSCALED ? NULL : scales->masks.data + (size_t)mask * n_events;
    const uint8_t *listed =
        line.decision == NO_TABLE ? NULL : results->tables[line.decision].columns[0];
    for (uint32_t e = 0; e < n_events; e++) {
      const uint8_t count = candidates[e * n_lines + l] =
          decide_line(&line, listed, scaled, results, e);
      if (line.is_error_line) all[e].kept = all[e].accepted;
      if (count) accept_event(&all[e], &line);
    }
  }
}

void slice_decisions_free(SliceDecisions *decisions) {
  buffer_free(&decisions->events);
  buffer_free(&decisions->candidates);
}
