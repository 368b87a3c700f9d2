#include "main/trigger/geometry_check.h"

static uint32_t count_impossible(const uint32_t faults[FAULT_CAUSES][FAULT_WORDS]) {
  uint32_t count = 0;
  for (int word = 0; word < FAULT_WORDS; word++)
    count += __builtin_popcount(faults[FAULT_IMPOSSIBLE_BANK][word] |
                                faults[FAULT_IMPOSSIBLE_WORD][word]);
  return count;
}

void geometry_check_note(GeometryCheck *check, const BankIndex *index, const Results *results,
                         uint32_t event, bool unlikely_geometry) {
  if (check->n_events == CHECKED_EVENTS) return;
  uint32_t *kinds = &check->impossible[check->n_events++];
  for (RawKind kind = 0; kind < RAW_KINDS; kind++) {
    const uint32_t *first = index->raw[kind].first + results->first + event;
    const uint32_t banks = (uint32_t)min_int((int)(first[1] - first[0]), 32 * FAULT_WORDS);
    const uint32_t impossible = count_impossible(results->faults[event].banks[kind]);
    if (2 * impossible > banks || (unlikely_geometry && impossible > 1 && 10 * impossible > banks))
      *kinds |= 1U << kind;
  }
}

bool geometry_check_add(GeometryCheck *input, const GeometryCheck *job, const char *folder,
                        Error *error) {
  for (uint32_t e = 0; e < job->n_events && input->n_events < CHECKED_EVENTS; e++)
    input->impossible[input->n_events++] = job->impossible[e];
  uint32_t kinds = UINT32_MAX;
  for (uint32_t e = 0; e < CHECKED_EVENTS; e++) kinds &= input->impossible[e];
  if (!kinds) return true;
  return FAIL(error,
              "the geometry is wrong: in each of the first %d events, many %s banks are impossible "
              "for %s. Give the blobs of the detector that made them as --geometry DIR",
              CHECKED_EVENTS, raw_kind_name((RawKind)__builtin_ctz(kinds)),
              folder ? folder : "the built-in detector");
}
