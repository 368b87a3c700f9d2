/* The combiner: a vertex for each two daughters that go together. A decay into more is made one
 * daughter at a time, so that a selection can thin out each step before the next.
 *
 * An algorithm fills a Combiner, and has three kernels. Two count and list the combinations of an
 * event (search.h). The third fits them, flat over the batch, since most events have few. For that
 * launch to go by the vertices' rows, they must be the first table of the algorithm's signature. */
#pragma once

#include "device/fit/search.h"

/* A vector of vertices of one event. Rows are counted over the whole batch. */
typedef struct {
  uint32_t event;
  int row;
  vmask valid;
  int next, end; /* of the rows that fall to this thread: all on a CPU, and one on a GPU */
} VertexRun;

HOT VertexRun start_runs(const Vertices *out, const Block *block) {
  const int n_events = (int)block->launch->n_events, rows = (int)block->rows;
  const int each = (rows + block_threads() - 1) / block_threads();
  const int first = (int)block->first_row + thread_index() * each;
  const int end =
      min_int(min_int(first + each, (int)block->first_row + rows), (int)out->offsets[n_events]);
  int event = 0;
  for (int span = n_events; span > 1; span -= span / 2)
    event += (int)out->offsets[event + span / 2] <= first ? span / 2 : 0;
  const VertexRun run = {(uint32_t)event, first, vall(), first, end};
  return run;
}

HOT bool next_run(const Vertices *out, VertexRun *run) {
  if (run->next >= run->end) return false;
  run->row = run->next;
  while ((int)out->offsets[run->event + 1] <= run->row) run->event++;
  run->next = min_int(min_int(run->row + LANES, run->end), (int)out->offsets[run->event + 1]);
  run->valid = vfirst(run->next - run->row);
  return true;
}

#define FOR_VERTEX_RUNS(run, vertices, block) \
  for (VertexRun run = start_runs(&(vertices), block); LOOP_TEST(next_run(&(vertices), &(run)));)

/* The line of the first daughter that has one. */
HOT Trajectory leading_line(const Combiner *c, const Meeting *meeting) {
  if (c->first.locus == ANYWHERE) return meeting->second.line;
  return meeting->first.line;
}

/* What has no vertex is put where its only line starts, or at the origin. */
HOT VertexFit stand_in_vertex(const Combiner *c, Trajectory line) {
  const vfloat zero = vsplat(0);
  const Symmetric covariance = {
      variance_at(line.x, zero), variance_at(line.y, zero), vsplat(1), zero, zero, zero};
  VertexFit fit = start_vertex(line, line.z);
  add_point(&fit, fit.origin, covariance);
  fit.ndf = vsplat(has_any_line(c) ? LINE_NDF : NOTHING_NDF);
  return fit;
}

/* Fills the run's rows, whose `first` and `second` are these. Returns the daughters. */
HOT Meeting fit_combinations(const Combiner *c, vint first, vint second, const Vertices *out,
                             const PrimaryVertices *all_pvs, VertexRun run) {
  const Meeting meeting = meet(c, first, second, run.valid);
  PrimaryVertices pvs = OF_EVENT(PrimaryVertices, *all_pvs, run.event);
  VertexFit fit = start_vertex(leading_line(c, &meeting), meeting.z);
  if (has_vertex(c)) {
    add_branch(&fit, &c->first, meeting.first, first, run.valid);
    add_branch(&fit, &c->second, meeting.second, second, run.valid);
    fit.refit = (c->first.locus == ON_ITS_LINE ? REFIT_FIRST : 0) |
                (c->second.locus == ON_ITS_LINE ? REFIT_SECOND : 0);
  } else {
    fit = stand_in_vertex(c, leading_line(c, &meeting));
    pvs.rows = 0; /* so it has no flight */
  }
  vfloat doca = meeting.doca;
  if (c->first.is_partial)
    doca = vmax(doca, vgather(vertices_of(&c->first).doca, first, run.valid));
  vstore(out->doca + run.row, doca, run.valid);
  store_vertex(*out, run.row, &fit, meeting.first.daughter, meeting.second.daughter, pvs,
               run.valid);
  return meeting;
}
