/* Refits pairs of downstream tracks, and scores them as decays of a K0S or a Lambda.
 *
 * The fringe field turns each track by up to 35 MeV over its momentum, a third of what a Lambda's
 * decay gives. So the tracks are followed back to their vertex, which is then found again. */
#include "device/fit/vertex.h"
#include "device/model/field.h"
#include "device/portable/rows.h"
#include "device/ut/fit.h"
#include "device/ut/upstream.h"

NETWORK(DecayNetwork, DECAY_FEATURES(FEATURE_COUNT), 8);

#define ALGORITHM downstream_decays
#define HELP "Refits vertices of two downstream tracks in the fringe field, and scores them."
#define SIGNATURE                                                                                  \
  INPUT(DownstreamTracks, downstream_tracks, "the tracks")                                         \
  INPUT(FittedTracks, tracks, "a row for each of them")                                            \
  INPUT(Vertices, pairs, "pairs of these")                                                         \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from")                              \
  OUTPUT(Vertices, vertices, "a row for each pair")                                                \
  OUTPUT(DecayScores, scores, "a row for each pair")                                               \
  SAME_ROWS(tracks, downstream_tracks)                                                             \
  ANY_ROWS(tracks.pv)                                                                              \
  ANY_ROWS(pairs.pv)                                                                               \
  ROW_NUMBERS(vertices.first, tracks)                                                              \
  ROW_NUMBERS(vertices.second, tracks)                                                             \
  ROW_NUMBERS(vertices.pv, pvs)                                                                    \
  CONDITION(MagneticField, field)                                                                  \
  CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                       \
  SMALL_CONSTANTS(DecayNetwork, signal, "downstream_signal.txt", "tells decays from chance pairs") \
  SMALL_CONSTANTS(DecayNetwork, detachment, "downstream_detachment.txt", "tells those from beauty")
#include "stream/declare.h"

enum { ROUNDS = 3 };

typedef struct {
  UtState state;
  Daughter daughter;
  vfloat ip, ghost_score;
} Leg;

HOT Leg leg_of(const Args *a, uint32_t event, vint row, vmask live) {
  const DownstreamTracks found = OF_EVENT(DownstreamTracks, a->downstream_tracks, event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, event);
  const int n = (int)tracks.rows;
  Leg leg;
  leg.state = gather_state(&found, row, a->field->polarity, live);
  leg.daughter.p = vlookup(tracks.p, n, row, live);
  leg.daughter.charge = vlookup(tracks.charge, n, row, live);
  leg.daughter.mass = vsplat(PION_MASS_MEV);
  leg.ip = vlookup(tracks.ip, n, row, live);
  leg.ghost_score = vlookup(tracks.ghost_score, n, row, live);
  return leg;
}

HOT void move_leg(const Args *a, Leg *leg, vfloat z) {
  const Trajectory line = follow_back(a->path, leg->state, vclamp(z, 0, UT_MIDDLE_Z_MM));
  const vfloat slope2 = vnorm2(line.x.slope, line.y.slope);
  leg->daughter.line = line;
  leg->daughter.sum_pt = leg->daughter.p * vsqrt(slope2 / (1 + slope2));
}

HOT vfloat log_of(vfloat value) { return rough_log2(vmax(value, vsplat(1e-3f))); }

HOT void score_decays(const Args *a, uint32_t event, int v, const Leg *first, const Leg *second,
                      vmask live) {
  const Vertices vertices = OF_EVENT(Vertices, a->vertices, event);
  const DecayScores scores = OF_EVENT(DecayScores, a->scores, event);
  const vfloat inputs[] = {log_of(1 + vload(vertices.chi2 + v, live)),
                           vload(vertices.z + v, live),
                           log_of(vnorm2(vload(vertices.x + v, live), vload(vertices.y + v, live))),
                           log_of(vload(vertices.ip + v, live)),
                           log_of(vload(vertices.p + v, live)),
                           log_of(vload(vertices.pt + v, live)),
                           log_of(first->ip),
                           log_of(second->ip),
                           log_of(vmax(first->ghost_score, second->ghost_score)),
                           log_of(second->daughter.p)};
  int input = 0;
#define STORE_FEATURE(type, name) vstore(scores.name + v, inputs[input++], live);
  DECAY_FEATURES(STORE_FEATURE)
  /* Without a collision to point at, a pair is nothing. */
  const vmask has_pv = vine(viload(vertices.pv + v, live), visplat(NO_PV));
  const vfloat signal = NETWORK_SCORE(DecayNetwork, a->signal, inputs);
  const vfloat detachment = NETWORK_SCORE(DecayNetwork, a->detachment, inputs);
  vstore(scores.signal + v, vselect(has_pv, signal, vsplat(0)), live);
  vstore(scores.detachment + v, vselect(has_pv, detachment, vsplat(0)), live);
}

DEVICE void refit_pairs(const Args *a, Block *block) {
  FOR_ROWS(at, block, a->vertices) {
    const Vertices pairs = OF_EVENT(Vertices, a->pairs, at.event);
    const Vertices out = OF_EVENT(Vertices, a->vertices, at.event);
    const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, at.event);
    const int v = at.first;
    const vmask live = at.live;
    const vint i = viload(pairs.first + v, live), j = viload(pairs.second + v, live);
    Leg first = leg_of(a, at.event, i, live), second = leg_of(a, at.event, j, live);
    Approach approach = {vsplat(0), vload(pairs.z + v, live)};
    for (int round = 0; round < ROUNDS; round++) {
      move_leg(a, &first, approach.z);
      move_leg(a, &second, approach.z);
      approach = lines_approach(first.daughter.line, second.daughter.line);
    }
    VertexFit fit = start_vertex(first.daughter.line, approach.z);
    add_line(&fit, first.daughter.line);
    add_line(&fit, second.daughter.line);
    fit.refit = REFIT_FIRST | REFIT_SECOND;
    vistore(out.first + v, i, live);
    vistore(out.second + v, j, live);
    vstore(out.doca + v, approach.distance, live);
    store_vertex(out, v, &fit, first.daughter, second.daughter, pvs, live);
    score_decays(a, at.event, v, &first, &second, live);
  }
}
KERNEL(refit_pairs, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->vertices, &a->pairs);
  share_rows(step, &a->scores, &a->pairs);
  LAUNCH_ROWS(step, refit_pairs, a, &a->vertices);
}
