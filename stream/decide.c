#include "stream/decide.h"

#include "device/portable/prescale.h"

static bool passes(const char *label, float fraction, const Odin *odin) {
  return fraction >= 1 || prescale_passes(prescale_seed(label), fraction, odin);
}

uint8_t decide_line(const Line *line, const Results *results, uint32_t event) {
  const Odin *odin = &results->odin[event];
  const bool has_error = results->flags[event] & line->flags;
  if (!odin->valid) return has_error;
  const uint8_t candidates =
      line->decision == NO_TABLE ? has_error : results->tables[line->decision].columns[0][event];
  /* A scale is a pure function of the event, so only events with candidates need be hashed. */
  return candidates && passes(line->prescale_label, line->prescale, odin) &&
                 passes(line->postscale_label, line->postscale, odin)
             ? candidates
             : 0;
}

bool decide_event(const Sequence *sequence, const Results *results, uint32_t event,
                  uint8_t *candidates, uint32_t routing_bits[3]) {
  bool accepted = false;
  memset(routing_bits, 0, 3 * sizeof *routing_bits);
  for (size_t l = 0; l < sequence->n_lines; l++) {
    candidates[l] = decide_line(&sequence->lines[l], results, event);
    if (!candidates[l]) continue;
    accepted = true;
    for (int word = 0; word < 3; word++)
      routing_bits[word] |= sequence->lines[l].routing_bits[word];
  }
  return accepted;
}
