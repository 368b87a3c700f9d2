#include "stream/decide/decide.h"

#include "stream/decide/scales.h"
#include "stream/step.h"

#include <stdlib.h>

Decider decider_create(const Sequence *sequence) {
  const Decider decider = {sequence, .rules = allocate(sequence->n_lines, sizeof(LineRule))};
  for (size_t l = 0; l < sequence->n_lines; l++) {
    const Line *line = &sequence->lines[l];
    LineRule *rule = &decider.rules[l];
    rule->scales = scales_of_line(line);
    rule->flags = line->flags;
    rule->is_error_line = line->is_error_line;
    memcpy(rule->routing_bits, line->routing_bits, sizeof rule->routing_bits);
  }
  return decider;
}

void decider_free(Decider *decider) {
  free(decider->rules);
  buffer_free(&decider->verdicts);
  buffer_free(&decider->events);
}

/* The arrays share a buffer, to come to the host in one piece. */
static size_t verdicts_size(const Decider *decider, size_t n_events) {
  return n_events * (sizeof(uint32_t[3]) + 2 + decider->sequence->n_lines);
}

static Verdicts verdicts_in(void *memory, size_t n_events) {
  uint8_t *bytes = (uint8_t *)memory + n_events * sizeof(uint32_t[3]);
  return (Verdicts){memory, bytes, bytes + n_events, bytes + 2 * n_events};
}

Verdicts decider_launch(Decider *decider, Step *step, const Table *on_device) {
  const Sequence *sequence = decider->sequence;
  for (size_t l = 0; l < sequence->n_lines; l++) {
    const int list = sequence->lines[l].decision;
    decider->rules[l].listed = list == NO_TABLE ? NULL : on_device[list].columns[0];
  }
  const size_t size = verdicts_size(decider, step_events(step));
  DecideArgs args = {0};
  args.rules = step_show(step, decider->rules, sequence->n_lines * sizeof(LineRule));
  args.n_lines = (uint32_t)sequence->n_lines;
  void *memory = step_take(step, size);
  if (!memory) return args.verdicts;
  args.verdicts = verdicts_in(memory, step_events(step));
  launch_decisions(step, &args);
  step->backend->download(step->backend, buffer_resize(&decider->verdicts, size), memory, size);
  return args.verdicts;
}

void decider_judge_by_flags(Decider *decider, const Odin *odin, uint32_t flags) {
  static const uint8_t unlisted = 0;
  const Sequence *sequence = decider->sequence;
  for (size_t l = 0; l < sequence->n_lines; l++)
    decider->rules[l].listed = sequence->lines[l].decision == NO_TABLE ? NULL : &unlisted;
  const DecideArgs args = {
      {.odin = odin, .flags = &flags},
      decider->rules,
      (uint32_t)sequence->n_lines,
      verdicts_in(buffer_resize(&decider->verdicts, verdicts_size(decider, 1)), 1)};
  decide_event(&args, 0);
}

void decider_finish(Decider *decider, uint32_t n_events) {
  const Verdicts verdicts = verdicts_in(decider->verdicts.data, n_events);
  Decision *all = buffer_resize(&decider->events, n_events * sizeof *all);
  for (size_t e = 0; e < n_events; e++) {
    all[e] = (Decision){verdicts.accepted[e], verdicts.kept[e],
                        .candidates = verdicts.candidates + e * decider->sequence->n_lines};
    memcpy(all[e].routing_bits, verdicts.routing_bits[e], sizeof all[e].routing_bits);
  }
}
