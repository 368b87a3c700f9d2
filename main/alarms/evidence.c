#include "main/alarms/evidence.h"

#include <xxhash.h>

static uint32_t add_limited_lines(Buffer *lines, const Sequence *sequence,
                                  const Decision *decision) {
  const size_t before = lines->size;
  for (uint32_t l = 0; decision->accepted && l < sequence->n_lines; l++)
    if (decision->candidates[l] && sequence->lines[l].max_share < 1)
      buffer_append(lines, &l, sizeof l);
  return (uint32_t)((lines->size - before) / sizeof(uint32_t));
}

void evidence_begin_slice(Evidence *evidence, const Roster *roster, const BankIndex *index) {
  roll_call(roster, index, buffer_resize(&evidence->calls, index->n_events * sizeof(RollCall)));
}

void evidence_add_event(Evidence *evidence, const Witnesses *from, uint32_t event) {
  const Results *results = from->results;
  EventEvidence *entry = buffer_extend(&evidence->events, sizeof *entry);
  *entry = (EventEvidence){.odin = results->odin[event], .flags = results->flags[event]};
  entry->n_lines =
      add_limited_lines(&evidence->lines, results->sequence, &results->decisions[event]);
  if (is_flagged(entry->flags)) return;

  entry->roster = from->roster;
  entry->sources = ((const RollCall *)evidence->calls.data)[results->first + event];
  roll_call_add_faults(from->roster, from->index, results, event, &entry->sources);
  entry->fingerprint = (uint32_t)XXH3_64bits(&entry->sources, sizeof entry->sources);
  monitors_read(from->monitors, results, event, &entry->tracks);
  const size_t before = evidence->blames.size;
  blame_channels(from->plan, from->monitors, results, event, &evidence->scratch, &evidence->blames);
  entry->n_blames = (uint32_t)((evidence->blames.size - before) / sizeof(Blame));
}

void evidence_clear(Evidence *evidence) {
  evidence->events.size = evidence->blames.size = evidence->lines.size = 0;
}

void evidence_free(Evidence *evidence) {
  buffer_free(&evidence->events);
  buffer_free(&evidence->blames);
  buffer_free(&evidence->lines);
  buffer_free(&evidence->calls);
  buffer_free(&evidence->scratch);
}
