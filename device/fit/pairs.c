/* The combiner for any two tracks of one list, taken as pions, with the faster first. Many lines
 * can share such pairs, whatever their charges and masses. */
#include "device/fit/combiner.h"

#define ALGORITHM pair_vertices
#define HELP "Fits a vertex to each pair of chosen tracks that pass close to each other."
#define SIGNATURE                                                                               \
  OUTPUT(Vertices, vertices, "the pairs")                                                       \
  INPUT(FittedTracks, tracks, "the tracks")                                                     \
  OPTIONAL_INPUT(Selection, both, "both tracks must be among these")                            \
  OPTIONAL_INPUT(Selection, one, "at least one track must be among these too")                  \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from")                           \
  HISTOGRAM(mass, 200, 0, 4000, "neutral pairs as pions, MeV")                                  \
  HISTOGRAM(kshort_mass, 100, 400, 600, "those that fly from a primary vertex, MeV")            \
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

HOT Combiner combiner_of(const Args *a, uint32_t event) {
  const DaughterList tracks = pion_list(&a->tracks, &a->both, event);
  Combiner c = new_combiner(tracks, tracks, a->max_doca_mm, a->max_vertices);
  if (a->opposite_charges) c.first.sign = 1, c.second.sign = -1;
  c.one_list = true;
  c.one = OF_EVENT(Selection, a->one, event);
  c.prompt_ip_chi2 = a->prompt_ip_chi2;
  return c;
}

DEVICE void count_pairs(const Args *a, Block *block) {
  const Combiner combiner = combiner_of(a, block->event);
  count_combinations(&combiner, block, a->vertices);
}
KERNEL(count_pairs, 64, 4)

DEVICE void list_pairs(const Args *a, Block *block) {
  const Combiner combiner = combiner_of(a, block->event);
  list_combinations(&combiner, block, a->vertices);
}
KERNEL(list_pairs, 64, 6)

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
  FOR_VERTEX_RUNS(run, a->vertices, block) {
    const Combiner combiner = combiner_of(a, run.event);
    const float *p = tracks_of(&combiner.first).p;
    const vint i = viload(a->vertices.first + run.row, run.valid);
    const vint j = viload(a->vertices.second + run.row, run.valid);
    const vmask swap = vlt(vgather(p, i, run.valid), vgather(p, j, run.valid));
    const vint faster = viselect(swap, j, i), slower = viselect(swap, i, j);
    vistore(a->vertices.first + run.row, faster, run.valid);
    vistore(a->vertices.second + run.row, slower, run.valid);
    fit_combinations(&combiner, faster, slower, &a->vertices, &a->pvs, run);
    monitor(a, a->vertices, run.row, run.valid);
  }
}
KERNEL(fit_pairs, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->vertices);
  LAUNCH(step, count_pairs, a);
  allocate_rows(step, &a->vertices);
  LAUNCH(step, list_pairs, a);
  LAUNCH_FLAT(step, fit_pairs, a, a->vertices.rows);
}
