/* Vertices of two tracks. Pairs are searched twice, to count them and to list them, since the
 * search is cheap beside the fit. */
#include "device/fit/vertex.h"

#define ALGORITHM pair_vertices
#define HELP "Fits a vertex to each pair of chosen tracks that pass close to each other."
#define SIGNATURE                                                                               \
  INPUT(FittedTracks, tracks, "the tracks")                                                     \
  OPTIONAL_INPUT(Selection, both, "both tracks must be among these")                            \
  OPTIONAL_INPUT(Selection, one, "at least one track must be among these too")                  \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from")                           \
  HISTOGRAM(mass, 200, 0, 4000, "neutral pairs as pions, MeV")                                  \
  HISTOGRAM(kshort_mass, 100, 400, 600, "those that fly from a primary vertex, MeV")            \
  OUTPUT(Vertices, vertices, "the pairs")                                                       \
  PROPERTY(float, max_doca_mm, 1, 0, 1e4f, "mm", "between the two tracks")                      \
  PROPERTY(bool, opposite_charges, false, 0, 1, "", "keep only neutral pairs")                  \
  PROPERTY(float, prompt_ip_chi2, 16, 0, 1e9f, "",                                              \
           "below this a track belongs to its primary vertex, and is not paired with one that " \
           "belongs to another; 0 pairs all")                                                   \
  PROPERTY(int, max_vertices, 50000, 0, 200000, "", "an event with more is flagged as oversized")
#include "stream/declare.h"

typedef struct {
  FittedTracks tracks;
  Selection both, one;
} Event;

DEVICE Event read_event(const Args *a, uint32_t event) {
  const Event view = {OF_EVENT(FittedTracks, a->tracks, event), OF_EVENT(Selection, a->both, event),
                      OF_EVENT(Selection, a->one, event)};
  return view;
}

/* Which of tracks j, j + 1, ... make a pair with track i. */
HOT vmask partners(const Args *a, const Event *event, int i, int j, vmask valid) {
  const FittedTracks tracks = event->tracks;
  vmask keep = are_chosen(event->both, j, valid);
  if (!is_chosen(event->one, i)) keep = are_chosen(event->one, j, keep);
  if (a->opposite_charges)
    keep = vand(keep, vlt(vload(tracks.charge + j, valid) * tracks.charge[i], vsplat(0)));
  if (tracks.ip_chi2[i] < a->prompt_ip_chi2)
    keep = vand(keep, vor(vieq(viload(tracks.pv + j, valid), visplat(tracks.pv[i])),
                          vge(vload(tracks.ip_chi2 + j, valid), vsplat(a->prompt_ip_chi2))));
  if (!vany(keep)) return keep;
  const vfloat doca = tracks_doca(tracks, j, valid, tracks.x[i], tracks.y[i], tracks.z[i],
                                  tracks.tx[i], tracks.ty[i]);
  return vand(keep, vlt(doca, vsplat(a->max_doca_mm)));
}

/* Returns the number of pairs, or more than the limit. Lists them if `out` is given. */
DEVICE int search_pairs(const Args *a, const Event *event, const Vertices *out) {
  const int n = (int)event->tracks.rows;
  int count = 0;
  for (int i = 0; i < n && count <= a->max_vertices; i++) {
    if (!is_chosen(event->both, i)) continue;
    FOR_LANES_TOGETHER(k, n - i - 1) {
      const int j = i + 1 + k;
      const Append at = block_append(partners(a, event, i, j, vfirst(n - j)), &count);
      if (!out) continue;
      viappend(out->first, visplat(i), at);
      viappend(out->second, viota(j), at);
    }
  }
  return count;
}

DEVICE void count_pairs(const Args *a, Block *block) {
  const Event event = read_event(a, block->event);
  set_vertex_count(block, a->vertices, search_pairs(a, &event, NULL), a->max_vertices);
}
KERNEL(count_pairs, 64, 0)

HOT void monitor(const Args *a, Vertices pairs, int v, vmask valid) {
  const float min_fd_chi2 = 100, min_dira = 0.9995f;
  const vfloat mass = vload(pairs.mass + v, valid);
  const vmask neutral = vand(valid, veq(vload(pairs.charge + v, valid), vsplat(0)));
  const vmask flies = vand(vgt(vload(pairs.fd_chi2 + v, valid), vsplat(min_fd_chi2)),
                           vgt(vload(pairs.dira + v, valid), vsplat(min_dira)));
  histogram_add_lanes(a->mass, mass, neutral);
  histogram_add_lanes(a->kshort_mass, mass, vand(neutral, flies));
}

DEVICE void fit_pairs(const Args *a, Block *block) {
  const Vertices out = OF_EVENT(Vertices, a->vertices, block->event);
  if (out.rows == 0) return;
  const Event event = read_event(a, block->event);
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, block->event);
  search_pairs(a, &event, &out);
  block_sync();
  FOR_LANES(v, out.rows) {
    const vmask valid = vfirst((int)out.rows - v);
    const vint i = viload(out.first + v, valid), j = viload(out.second + v, valid);
    const vmask swap = vlt(vgather(event.tracks.p, i, valid), vgather(event.tracks.p, j, valid));
    const vint faster = viselect(swap, j, i), slower = viselect(swap, i, j);
    const Daughter first = track_daughter(event.tracks, faster, valid);
    const Daughter second = track_daughter(event.tracks, slower, valid);
    const Approach approach = lines_approach(first.line, second.line);
    VertexFit fit = start_vertex(first.line, approach.z);
    add_line(&fit, first.line);
    add_line(&fit, second.line);
    vistore(out.first + v, faster, valid);
    vistore(out.second + v, slower, valid);
    vstore(out.doca + v, approach.distance, valid);
    store_vertex(out, v, &fit, first, second, pvs, valid);
    monitor(a, out, v, valid);
  }
}
KERNEL(fit_pairs, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->vertices);
  LAUNCH(step, count_pairs, a);
  allocate_rows(step, &a->vertices);
  LAUNCH(step, fit_pairs, a);
}
