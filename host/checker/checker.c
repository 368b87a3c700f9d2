#include "host/checker/totals.h"

#include <stdlib.h>

Checker *checker_create(void) { return allocate(1, sizeof(Checker)); }

void checker_destroy(Checker *checker) {
  if (!checker) return;
  matcher_free(&checker->matcher);
  buffer_free(&checker->scratch);
  free(checker);
}

void checker_add(Checker *checker, const Truth *truth, const CheckedEvent *event) {
  Totals *totals = &checker->totals;
  totals->events++;
  totals->events_without_truth += !truth->has_particles && !truth->has_vertices;
  /* Particles without a collision mean that the file has no truth of vertices. */
  const bool knows_vertices = truth->has_vertices && (truth->n_vertices || !truth->n_particles);
  if (knows_vertices && event->vertices.ran) check_vertices(checker, truth, event);
  if (!truth->has_particles) return;
  if (!matcher_begin_event(&checker->matcher, truth)) {
    totals->events_with_old_lhcbids++;
    return;
  }
  for (CheckedKind kind = 0; kind < CHECKED_KINDS; kind++)
    if (event->tracks[kind].ran) check_tracks(checker, truth, event, kind);
}

void checker_merge(Checker *into, const Checker *from) {
  uint64_t *sums = (uint64_t *)&into->totals;
  const uint64_t *terms = (const uint64_t *)&from->totals;
  for (size_t i = 0; i < sizeof(Totals) / sizeof(uint64_t); i++) sums[i] += terms[i];
}
