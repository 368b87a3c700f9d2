/* One step of any decay: joins two daughters, or adds a daughter to the earlier ones, with their
 * charges and masses. `rossi.decays.combine` writes the steps of a decay. */
#include "device/fit/combiner.h"
#include "device/model/field.h"

#define ALGORITHM combine
#define HELP "Combines tracks, photons and earlier combinations, two at a time, into decays."
#define SIGNATURE                                                                                  \
  OUTPUT(Vertices, vertices, "the combinations")                                                   \
  OUTPUT(DecayParts, parts, "a row for each of them")                                              \
  OPTIONAL_INPUT(FittedTracks, first_tracks, "the first daughter is one of these")                 \
  OPTIONAL_INPUT(Vertices, first_vertices, "or one of these")                                      \
  OPTIONAL_INPUT(EcalClusters, first_photons, "or one of these")                                   \
  OPTIONAL_INPUT(DecayParts, first_parts, "of the vertices; without them they are pairs")          \
  OPTIONAL_INPUT(DownstreamTracks, first_downstream, "if the tracks, or the pairs', are these")    \
  OPTIONAL_INPUT(TrackOrigins, first_origins, "if only some of them are")                          \
  OPTIONAL_INPUT(Selection, first_chosen, "the rows to take")                                      \
  OPTIONAL_INPUT(FittedTracks, second_tracks, "likewise for the second daughter")                  \
  OPTIONAL_INPUT(Vertices, second_vertices, "likewise")                                            \
  OPTIONAL_INPUT(EcalClusters, second_photons, "likewise")                                         \
  OPTIONAL_INPUT(DecayParts, second_parts, "likewise")                                             \
  OPTIONAL_INPUT(DownstreamTracks, second_downstream, "likewise")                                  \
  OPTIONAL_INPUT(TrackOrigins, second_origins, "likewise")                                         \
  OPTIONAL_INPUT(Selection, second_chosen, "likewise")                                             \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from")                              \
  DAUGHTER_ROWS(first)                                                                             \
  DAUGHTER_ROWS(second)                                                                            \
  ROW_NUMBERS(vertices.pv, pvs)                                                                    \
  CONDITION(MagneticField, field)                                                                  \
  CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a downstream track")            \
  PROPERTY(float, first_mass_mev, 0, 0, 1e7f, "MeV",                                               \
           "0 is a pion's, a photon's or a vertex's own")                                          \
  PROPERTY(float, second_mass_mev, 0, 0, 1e7f, "MeV", "likewise")                                  \
  PROPERTY(int, first_sign, 0, -1, 1, "", "of its charge, or its parts' flavour; 0 takes any")     \
  PROPERTY(int, second_sign, 0, -1, 1, "", "likewise")                                             \
  PROPERTY(bool, first_flies, false, 0, 1, "", "its vertex lies further on than its mother's")     \
  PROPERTY(bool, second_flies, false, 0, 1, "", "likewise")                                        \
  PROPERTY(bool, first_is_partial, false, 0, 1, "", "it stands for the decay's earlier daughters") \
  PROPERTY(bool, conjugates, true, 0, 1, "", "also take both signs turned round")                  \
  PROPERTY(bool, self_conjugate, false, 0, 1, "", "give every combination the flavour 0")          \
  PROPERTY(int, twin, NO_TWIN, NO_TWIN, MAX_FINALS - 2, "",                                        \
           "the second daughter must be slower than the one that starts with this final "          \
           "particle, counted from 0; -1 for none")                                                \
  PROPERTY(float, max_doca_mm, 1e4f, 0, 1e4f, "mm", "between the two lines of flight")             \
  PROPERTY(float, min_mass_mev, 0, 0, 1e8f, "MeV", "of the combination")                           \
  PROPERTY(float, max_mass_mev, 1e8f, 0, 1e8f, "MeV", "of the combination")                        \
  PROPERTY(int, max_vertices, 50000, 0, 200000, "", "an event with more is flagged as oversized")  \
  PROPERTY(int, max_trials, 4000000, 0, 16000000, "",                                              \
           "so is one in which the two lists' lengths have a larger product")

/* Of alternatives, the connected one counts. configuration/rows/decays.c checks all the rest. */
#define DAUGHTER_ROWS(side)                   \
  ROW_NUMBERS(vertices.side, side##_tracks)   \
  ROW_NUMBERS(vertices.side, side##_vertices) \
  ROW_NUMBERS(vertices.side, side##_photons)  \
  SAME_ROWS(side##_chosen, side##_tracks)     \
  SAME_ROWS(side##_chosen, side##_vertices)   \
  SAME_ROWS(side##_chosen, side##_photons)    \
  SAME_ROWS(side##_parts, side##_vertices)    \
  ANY_ROWS(side##_tracks)                     \
  ANY_ROWS(side##_tracks.pv)                  \
  ANY_ROWS(side##_vertices)                   \
  ANY_ROWS(side##_vertices.first)             \
  ANY_ROWS(side##_vertices.second)            \
  ANY_ROWS(side##_vertices.pv)                \
  ANY_ROWS(side##_origins)                    \
  ANY_ROWS(side##_origins.long_track)         \
  ANY_ROWS(side##_origins.downstream_track)   \
  ANY_ROWS(side##_downstream)
#include "stream/declare.h"

/* What the signature says of one daughter. */
typedef struct {
  const FittedTracks *tracks;
  const Vertices *vertices;
  const EcalClusters *photons;
  const DecayParts *parts;
  const DownstreamTracks *downstream;
  const TrackOrigins *origins;
  const Selection *chosen;
  float mass;
  int sign;
  bool flies;
} DaughterInputs;

/* All rows of a table have the same make-up, so the event's first stands for them. */
HOT void read_make_up(DaughterList *list) {
  const int32_t *finals = parts_of(list).finals[0];
  const float ndf = vertices_of(list).ndf[0];
  while (list->n_finals < MAX_FINALS && finals[list->n_finals] != NO_FINAL) list->n_finals++;
  if (ndf < PAIR_NDF) list->locus = ndf == LINE_NDF ? ON_ITS_TRACK : ANYWHERE;
}

/* An input that is not connected has no rows. */
HOT DaughterList list_of(DaughterInputs in, uint32_t event) {
  DaughterList list = pair_list(in.vertices, in.chosen, in.flies, event);
  const int n_photons = (int)OF_EVENT(EcalClusters, *in.photons, event).rows;
  if (list.rows == 0) list = pion_list(in.tracks, in.chosen, event);
  if (n_photons > 0)
    list.kind = OF_PHOTONS, list.locus = ANYWHERE, list.rows = n_photons, list.mass = 0;
  list.tracks = in.tracks, list.vertices = in.vertices, list.clusters = in.photons;
  list.parts = in.parts, list.downstream = in.downstream;
  list.has_parts = parts_of(&list).rows > 0;
  list.is_downstream = OF_EVENT(DownstreamTracks, *in.downstream, event).rows > 0;
  list.origins = in.origins, list.is_joined = origins_of(&list).rows > 0;
  list.sign = (float)in.sign;
  if (in.mass > 0) list.mass = in.mass;
  if (list.has_parts) read_make_up(&list);
  return list;
}

HOT Combiner combiner_of(const Args *a, uint32_t event) {
  const DaughterInputs first = {&a->first_tracks, &a->first_vertices,   &a->first_photons,
                                &a->first_parts,  &a->first_downstream, &a->first_origins,
                                &a->first_chosen, a->first_mass_mev,    a->first_sign,
                                a->first_flies};
  const DaughterInputs second = {&a->second_tracks, &a->second_vertices,   &a->second_photons,
                                 &a->second_parts,  &a->second_downstream, &a->second_origins,
                                 &a->second_chosen, a->second_mass_mev,    a->second_sign,
                                 a->second_flies};
  Combiner c =
      new_combiner(list_of(first, event), list_of(second, event), a->max_doca_mm, a->max_vertices);
  c.first.is_partial = a->first_is_partial && c.first.has_parts;
  c.max_trials = (float)a->max_trials;
  c.conjugates = a->conjugates;
  c.cuts_on_mass = true, c.min_mass = a->min_mass_mev, c.max_mass = a->max_mass_mev;
  c.twin = a->twin;
  c.path = a->path, c.polarity = a->field->polarity;
  return c;
}

DEVICE void count_decays(const Args *a, Block *block) {
  const Combiner combiner = combiner_of(a, block->event);
  count_combinations(&combiner, block, a->vertices);
}
KERNEL(count_decays, 32, 6)

DEVICE void list_decays(const Args *a, Block *block) {
  const Combiner combiner = combiner_of(a, block->event);
  list_combinations(&combiner, block, a->vertices);
}
KERNEL(list_decays, 32, 6)

/* The last steps of MurmurHash3. */
HOT vuint mixed(vuint x) {
  x = (x ^ x >> 16) * 0x85EBCA6BU;
  x = (x ^ x >> 13) * 0xC2B2AE35U;
  return x ^ x >> 16;
}

/* The daughter's term of DecayParts.key. A sum does not depend on the daughters' order. */
HOT vuint key_of(const DaughterList *list, vint row, vmask mask) {
  if (list->has_parts) {
    const vuint key = (vuint)vigather(parts_of(list).key, row, mask);
    return list->is_partial ? key : mixed(key);
  }
  vuint sum = (vuint)visplat((int32_t)float_bits(list->mass));
  for (int k = 0; k < list->n_finals; k++) sum += mixed((vuint)final_of(list, k, row, mask) + 1);
  return mixed(sum);
}

/* Returns the first place after the daughter's. */
HOT int store_finals(const Args *a, const DaughterList *list, Daughter daughter, vint row,
                     int place, VertexRun run) {
  const vint cell = viota(0) * MAX_FINALS + place;
  for (int k = 0; k < list->n_finals; k++) {
    const vfloat p = momentum_behind(list, daughter, k, row, run.valid);
    viscatter(a->parts.finals[run.row], cell + k, final_of(list, k, row, run.valid), run.valid);
    vscatter(a->parts.momenta[run.row], cell + k, p, run.valid);
  }
  return place + list->n_finals;
}

HOT void store_line(const DecayParts *out, Trajectory line, bool is_needed, VertexRun run) {
  const vfloat zero = vsplat(0);
  vstore(out->line_tx + run.row, is_needed ? line.x.slope : zero, run.valid);
  vstore(out->line_cov_x_tx + run.row, is_needed ? line.x.covariance : zero, run.valid);
  vstore(out->line_var_tx + run.row, is_needed ? line.x.var_slope : zero, run.valid);
  vstore(out->line_ty + run.row, is_needed ? line.y.slope : zero, run.valid);
  vstore(out->line_cov_y_ty + run.row, is_needed ? line.y.covariance : zero, run.valid);
  vstore(out->line_var_ty + run.row, is_needed ? line.y.var_slope : zero, run.valid);
}

HOT void store_parts(const Args *a, const Combiner *c, const Meeting *meeting, vint first,
                     vint second, VertexRun run) {
  const vfloat sum =
      flavour_of(&c->first, first, run.valid) + flavour_of(&c->second, second, run.valid);
  const vfloat flavour = vclamp(sum, -1, 1) + 0.0f; /* which leaves no -0 */
  vstore(a->parts.flavour + run.row, a->self_conjugate ? vsplat(0) : flavour, run.valid);
  const vuint key = key_of(&c->first, first, run.valid) + key_of(&c->second, second, run.valid);
  vistore(a->parts.key + run.row, (vint)key, run.valid);

  int place = store_finals(a, &c->first, meeting->first.daughter, first, 0, run);
  place = store_finals(a, &c->second, meeting->second.daughter, second, place, run);
  for (; place < MAX_FINALS; place++) {
    const vint cell = viota(0) * MAX_FINALS + place;
    viscatter(a->parts.finals[run.row], cell, visplat(NO_FINAL), run.valid);
    vscatter(a->parts.momenta[run.row], cell, vsplat(0), run.valid);
  }
  store_line(&a->parts, leading_line(c, meeting), !has_vertex(c) && has_any_line(c), run);
}

DEVICE void fit_decays(const Args *a, Block *block) {
  FOR_VERTEX_RUNS(run, a->vertices, block) {
    const Combiner combiner = combiner_of(a, run.event);
    const vint first = viload(a->vertices.first + run.row, run.valid);
    const vint second = viload(a->vertices.second + run.row, run.valid);
    const Meeting meeting = fit_combinations(&combiner, first, second, &a->vertices, &a->pvs, run);
    store_parts(a, &combiner, &meeting, first, second, run);
  }
}
KERNEL(fit_decays, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->vertices);
  LAUNCH(step, count_decays, a);
  allocate_rows(step, &a->vertices);
  share_rows(step, &a->parts, &a->vertices);
  LAUNCH(step, list_decays, a);
  LAUNCH_FLAT(step, fit_decays, a, a->vertices.rows);
}
