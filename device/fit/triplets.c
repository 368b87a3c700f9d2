/* The combiner for a pair and a third track of any charge: either all three meet, or the pair is a
 * particle that flew on from there, as a D0 from a D* or a Lambda from a heavier baryon. */
#include "device/fit/combiner.h"

#define ALGORITHM triplet_vertices
#define HELP "Fits a vertex to each chosen pair and each chosen track that passes close to it."
#define SIGNATURE                                                                              \
  OUTPUT(Vertices, vertices, "the triplets")                                                   \
  INPUT(Vertices, pairs, "vertices of two of the tracks")                                      \
  OPTIONAL_INPUT(Selection, chosen_pairs, "the pairs to extend")                               \
  INPUT(FittedTracks, tracks, "the tracks")                                                    \
  OPTIONAL_INPUT(Selection, chosen_tracks, "the tracks to add")                                \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from")                          \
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

HOT Combiner combiner_of(const Args *a, uint32_t event) {
  return new_combiner(pair_list(&a->pairs, &a->chosen_pairs, a->pair_flies, event),
                      pion_list(&a->tracks, &a->chosen_tracks, event), a->max_doca_mm,
                      a->max_vertices);
}

DEVICE void count_triplets(const Args *a, Block *block) {
  const Combiner combiner = combiner_of(a, block->event);
  count_combinations(&combiner, block, a->vertices);
}
KERNEL(count_triplets, 64, 6)

DEVICE void list_triplets(const Args *a, Block *block) {
  const Combiner combiner = combiner_of(a, block->event);
  list_combinations(&combiner, block, a->vertices);
}
KERNEL(list_triplets, 64, 6)

DEVICE void fit_triplets(const Args *a, Block *block) {
  FOR_VERTEX_RUNS(run, a->vertices, block) {
    const Combiner combiner = combiner_of(a, run.event);
    fit_combinations(&combiner, viload(a->vertices.first + run.row, run.valid),
                     viload(a->vertices.second + run.row, run.valid), &a->vertices, &a->pvs, run);
  }
}
KERNEL(fit_triplets, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->vertices);
  LAUNCH(step, count_triplets, a);
  allocate_rows(step, &a->vertices);
  LAUNCH(step, list_triplets, a);
  LAUNCH_FLAT(step, fit_triplets, a, a->vertices.rows);
}
