/* Downstream tracks as vertices and lines see them: straight lines, which touch the tracks halfway
 * between the collisions and the UT. */
#include "device/model/field.h"
#include "device/portable/rows.h"
#include "device/ut/upstream.h"

#define ALGORITHM downstream_fit
#define HELP \
  "Follows downstream tracks back through the fringe field, to where strange hadrons decay."
#define SIGNATURE                                                                  \
  INPUT(DownstreamTracks, downstream_tracks, "the tracks")                         \
  INPUT(PrimaryVertices, pvs, "the vertices that impact parameters refer to")      \
  OUTPUT(FittedTracks, tracks, "a row for each downstream track")                  \
  ROW_NUMBERS(tracks.pv, pvs)                                                      \
  CONDITION(MagneticField, field)                                                  \
  SMALL_CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track") \
  PROPERTY(float, z_mm, 1300, 0, 2485, "mm", "where the states are given")
#include "stream/declare.h"

HOT int count_hits(const uint16_t *ut_hits) {
  int n_hits = 0;
  for (int layer = 0; layer < UT_LAYERS; layer++) n_hits += ut_hits[layer] != NO_UT_HIT;
  return n_hits;
}

DEVICE void fit_tracks(const Args *a, Block *block) {
  FOR_ROWS(at, block, a->tracks) {
    const DownstreamTracks found = OF_EVENT(DownstreamTracks, a->downstream_tracks, at.event);
    const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, at.event);
    const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, at.event);
    const int t = at.first;
    const UtState state = gather_state(&found, viota(t), a->field->polarity, at.live);
    const vfloat q_over_p = vload(found.q_over_p + t, at.live);
    store_track(tracks, t, follow_back(a->path, state, vsplat(a->z_mm)), q_over_p, pvs, at.live);
    vstore(tracks.var_q_over_p + t, spread2(q_over_p, 1.5e-7f, 0.005f), at.live);
    vstore(tracks.chi2 + t, vload(found.chi2 + t, at.live), at.live);
    vstore(tracks.ghost_score + t, vload(found.ghost_score + t, at.live), at.live);
    for (int k = t; k < t + vcount(at.live); k++)
      tracks.ndf[k] = (float)(count_hits(found.ut_hits[k]) - 2);
  }
}
KERNEL(fit_tracks, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->tracks, &a->downstream_tracks);
  LAUNCH_ROWS(step, fit_tracks, a, &a->tracks);
}
