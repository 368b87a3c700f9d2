/* Vertices of a pair and a third track: either all three tracks meet there, or the pair is a
 * particle that flew on from it, as a D0 from a D* or a Lambda from a heavier baryon. */
#include "device/fit/vertex.h"

#define ALGORITHM triplet_vertices
#define HELP "Fits a vertex to each chosen pair and each chosen track that passes close to it."
#define SIGNATURE                                                                              \
  INPUT(Vertices, pairs, "vertices of two of the tracks")                                      \
  OPTIONAL_INPUT(Selection, chosen_pairs, "the pairs to extend")                               \
  INPUT(FittedTracks, tracks, "the tracks")                                                    \
  OPTIONAL_INPUT(Selection, chosen_tracks, "the tracks to add")                                \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from")                          \
  OUTPUT(Vertices, vertices, "the triplets")                                                   \
  SAME_ROWS(chosen_pairs, pairs)                                                               \
  SAME_ROWS(chosen_tracks, tracks)                                                             \
  ROW_NUMBERS(pairs.first, tracks)                                                             \
  ROW_NUMBERS(pairs.second, tracks)                                                            \
  ANY_ROWS(pairs.pv)                                                                           \
  ANY_ROWS(tracks.pv)                                                                          \
  ROW_NUMBERS(vertices.first, pairs)                                                           \
  ROW_NUMBERS(vertices.second, tracks)                                                         \
  ROW_NUMBERS(vertices.pv, pvs)                                                                \
  PROPERTY(bool, pair_flies, false, 0, 1, "", "the pair is a particle that decays further on") \
  PROPERTY(float, max_doca_mm, 1, 0, 1e4f, "mm",                                               \
           "between the track and the pair's line of flight")                                  \
  PROPERTY(int, max_vertices, 50000, 0, 200000, "", "an event with more is flagged as oversized")
#include "stream/declare.h"

/* Returns the number of triplets, or more than the limit. Lists them if `out` is given. */
DEVICE int search_triplets(const Args *a, uint32_t event, const Vertices *out) {
  const Vertices pairs = OF_EVENT(Vertices, a->pairs, event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, event);
  const Selection chosen_pairs = OF_EVENT(Selection, a->chosen_pairs, event);
  const Selection chosen_tracks = OF_EVENT(Selection, a->chosen_tracks, event);
  int count = 0;
  for (int i = 0; i < (int)pairs.rows && count <= a->max_vertices; i++) {
    if (!is_chosen(chosen_pairs, i)) continue;
    FOR_LANES_TOGETHER(t, tracks.rows) {
      const vmask valid = vfirst((int)tracks.rows - t);
      const vmask is_new =
          vand(vine(viota(t), visplat(pairs.first[i])), vine(viota(t), visplat(pairs.second[i])));
      const vfloat doca = tracks_doca(tracks, t, valid, pairs.x[i], pairs.y[i], pairs.z[i],
                                      pairs.tx[i], pairs.ty[i]);
      const vmask close = vlt(doca, vsplat(a->max_doca_mm));
      const Append at =
          block_append(vand(are_chosen(chosen_tracks, t, valid), vand(is_new, close)), &count);
      if (!out) continue;
      viappend(out->first, visplat(i), at);
      viappend(out->second, viota(t), at);
    }
  }
  return count;
}

DEVICE void count_triplets(const Args *a, Block *block) {
  set_vertex_count(block, a->vertices, search_triplets(a, block->event, NULL), a->max_vertices);
}
KERNEL(count_triplets, 64, 0)

/* A projection of the line of flight, whose position is that of the vertex across the line. */
HOT Projection flight_projection(vfloat position, vfloat slope, vfloat var_position, vfloat cov_z,
                                 vfloat var_z, vfloat var_slope) {
  const Projection line = {position, slope, var_position + slope * (slope * var_z - 2 * cov_z),
                           vsplat(0), var_slope};
  return line;
}

HOT Daughter pair_daughter(Vertices pairs, vint i, vmask mask) {
  const vfloat var_z = vgather(pairs.var_z, i, mask);
  const Daughter pair = {
      {vgather(pairs.z, i, mask),
       flight_projection(vgather(pairs.x, i, mask), vgather(pairs.tx, i, mask),
                         vgather(pairs.var_x, i, mask), vgather(pairs.cov_xz, i, mask), var_z,
                         vgather(pairs.var_tx, i, mask)),
       flight_projection(vgather(pairs.y, i, mask), vgather(pairs.ty, i, mask),
                         vgather(pairs.var_y, i, mask), vgather(pairs.cov_yz, i, mask), var_z,
                         vgather(pairs.var_ty, i, mask))},
      vgather(pairs.p, i, mask),
      vgather(pairs.sum_pt, i, mask),
      vgather(pairs.charge, i, mask),
      vgather(pairs.mass, i, mask)};
  return pair;
}

DEVICE void fit_triplets(const Args *a, Block *block) {
  const Vertices out = OF_EVENT(Vertices, a->vertices, block->event);
  if (out.rows == 0) return;
  const Vertices pairs = OF_EVENT(Vertices, a->pairs, block->event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, block->event);
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, block->event);
  search_triplets(a, block->event, &out);
  block_sync();
  FOR_LANES(v, out.rows) {
    const vmask valid = vfirst((int)out.rows - v);
    const vint i = viload(out.first + v, valid);
    const Daughter pair = pair_daughter(pairs, i, valid);
    const Daughter third = track_daughter(tracks, viload(out.second + v, valid), valid);
    const Approach approach = lines_approach(pair.line, third.line);
    VertexFit fit = start_vertex(pair.line, a->pair_flies ? approach.z : pair.line.z);
    if (a->pair_flies) {
      add_line(&fit, pair.line);
    } else {
      add_line(&fit, track_daughter(tracks, vigather(pairs.first, i, valid), valid).line);
      add_line(&fit, track_daughter(tracks, vigather(pairs.second, i, valid), valid).line);
    }
    add_line(&fit, third.line);
    vstore(out.doca + v, approach.distance, valid);
    store_vertex(out, v, &fit, pair, third, pvs, valid);
  }
}
KERNEL(fit_triplets, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->vertices);
  LAUNCH(step, count_triplets, a);
  allocate_rows(step, &a->vertices);
  LAUNCH(step, fit_triplets, a);
}
