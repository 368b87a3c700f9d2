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
  SAME_ROWS(both, tracks)                                                                       \
  SAME_ROWS(one, tracks)                                                                        \
  ANY_ROWS(tracks.pv)                                                                           \
  ROW_NUMBERS(vertices.first, tracks)                                                           \
  ROW_NUMBERS(vertices.second, tracks)                                                          \
  ROW_NUMBERS(vertices.pv, pvs)                                                                 \
  PROPERTY(float, max_doca_mm, 1, 0, 1e4f, "mm", "between the two tracks")                      \
  PROPERTY(bool, opposite_charges, false, 0, 1, "", "keep only neutral pairs")                  \
  PROPERTY(float, prompt_ip_chi2, 16, 0, 1e9f, "",                                              \
           "below this a track belongs to its primary vertex, and is not paired with one that " \
           "belongs to another; 0 pairs all")                                                   \
  PROPERTY(int, max_vertices, 50000, 0, 200000, "", "an event with more is flagged as oversized")
#include "stream/declare.h"

/* The chosen tracks, side by side. Of `tracks`, only the columns that the search reads are set. */
typedef struct {
  FittedTracks tracks;
  int32_t *row, *is_one; /* in the event's table; whether it is among `one` */
  int count;
} Chosen;

enum { CHOSEN_COLUMNS = 10 };

HOT Chosen list_chosen(const Args *a, Block *block) {
  const FittedTracks all = OF_EVENT(FittedTracks, a->tracks, block->event);
  const Selection both = OF_EVENT(Selection, a->both, block->event);
  const Selection one = OF_EVENT(Selection, a->one, block->event);
  const int n = (int)all.rows, room = n + LANES;
  float *cells = SCRATCH(block, float, CHOSEN_COLUMNS *room);
  Chosen chosen = {all, (int32_t *)cells, (int32_t *)cells + room, 0};
  FittedTracks *own = &chosen.tracks;
  own->pv = chosen.is_one + room;
  own->x = (float *)own->pv + room, own->y = own->x + room, own->z = own->y + room;
  own->tx = own->z + room, own->ty = own->tx + room;
  own->charge = own->ty + room, own->ip_chi2 = own->charge + room;
  FOR_LANES_TOGETHER(t, n) {
    const vmask valid = vfirst(n - t);
    const Append at = block_append(vand(valid, are_chosen(both, t, valid)), &chosen.count);
    viappend_padded(chosen.row, viota(t), at);
    viappend_padded(chosen.is_one, viselect(are_chosen(one, t, valid), visplat(1), visplat(0)), at);
    viappend_padded(own->pv, viload(all.pv + t, valid), at);
    vappend_padded(own->x, vload(all.x + t, valid), at);
    vappend_padded(own->y, vload(all.y + t, valid), at);
    vappend_padded(own->z, vload(all.z + t, valid), at);
    vappend_padded(own->tx, vload(all.tx + t, valid), at);
    vappend_padded(own->ty, vload(all.ty + t, valid), at);
    vappend_padded(own->charge, vload(all.charge + t, valid), at);
    vappend_padded(own->ip_chi2, vload(all.ip_chi2 + t, valid), at);
  }
  block_sync();
  return chosen;
}

/* Which of the chosen tracks j, j + 1, ... make a pair with number i. */
HOT vmask partners(const Args *a, const Chosen *chosen, int i, int j, vmask valid) {
  const FittedTracks tracks = chosen->tracks;
  vmask keep = vand(valid, vine(viload(chosen->is_one + j, valid) | chosen->is_one[i], visplat(0)));
  if (a->opposite_charges)
    keep = vand(keep, vlt(vload(tracks.charge + j, valid) * tracks.charge[i], vsplat(0)));
  const vmask may_join = vor(vieq(viload(tracks.pv + j, valid), visplat(tracks.pv[i])),
                             vge(vload(tracks.ip_chi2 + j, valid), vsplat(a->prompt_ip_chi2)));
  keep = vand(keep, vor(may_join, vnot(vlt(vsplat(tracks.ip_chi2[i]), vsplat(a->prompt_ip_chi2)))));
  const vfloat doca = tracks_doca(tracks, j, valid, tracks.x[i], tracks.y[i], tracks.z[i],
                                  tracks.tx[i], tracks.ty[i]);
  return vand(keep, vlt(doca, vsplat(a->max_doca_mm)));
}

/* Rows of the tracks, in lists with room for a whole vector past their end. */
typedef struct {
  int32_t *first, *second;
} Pairs;

/* Returns the number of pairs, or more than the limit. Lists them if `out` is given. */
HOT int search_pairs(const Args *a, Block *block, const Pairs *out) {
  const Chosen chosen = list_chosen(a, block);
  const int n = chosen.count;
  int count = 0;
  for (int i = 0; i < n - 1 && count <= a->max_vertices; i++) {
    FOR_LANES_TOGETHER(k, n - i - 1) {
      const int j = i + 1 + k;
      const vmask valid = vfirst(n - j);
      const Append at = block_append(partners(a, &chosen, i, j, valid), &count);
      if (!out) continue;
      viappend_padded(out->first, visplat(chosen.row[i]), at);
      viappend_padded(out->second, viload(chosen.row + j, valid), at);
    }
  }
  return count;
}

DEVICE void count_pairs(const Args *a, Block *block) {
  set_vertex_count(block, a->vertices, search_pairs(a, block, NULL), a->max_vertices);
}
KERNEL(count_pairs, 64, 6)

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
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, block->event);
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, block->event);
  const Pairs pairs = {SCRATCH(block, int32_t, out.rows + LANES),
                       SCRATCH(block, int32_t, out.rows + LANES)};
  search_pairs(a, block, &pairs);
  block_sync();
  FOR_LANES(v, out.rows) {
    const vmask valid = vfirst((int)out.rows - v);
    const vint i = viload(pairs.first + v, valid), j = viload(pairs.second + v, valid);
    const vmask swap = vlt(vgather(tracks.p, i, valid), vgather(tracks.p, j, valid));
    const vint faster = viselect(swap, j, i), slower = viselect(swap, i, j);
    const Daughter first = track_daughter(tracks, faster, valid);
    const Daughter second = track_daughter(tracks, slower, valid);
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
KERNEL(fit_pairs, 64, 6)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->vertices);
  LAUNCH(step, count_pairs, a);
  allocate_rows(step, &a->vertices);
  LAUNCH(step, fit_pairs, a);
}
