/* The classifier of the two-track line. python/rossi/training/decays.py trains it. */
#include "device/model/network.h"
#include "device/model/vertices.h"
#include "device/portable/rows.h"

/* It is told no mass, so that it favours none. */
NETWORK(TwoTrackNetwork, 9, 20);

/* A row for each pair. The score is from 0 to 1, and 0 for a pair that was not judged. */
#define PAIR_SCORES(COLUMN, ARRAY) COLUMN(float, score)
TABLE(PairScores, PAIR_SCORES, 1)

#define ALGORITHM two_track_classifier
#define HELP "Scores pairs of tracks by how much they look like part of a heavy flavour decay."
#define SIGNATURE                                   \
  INPUT(Vertices, pairs, "the pairs")               \
  INPUT(Selection, among, "those to judge")         \
  INPUT(FittedTracks, tracks, "their tracks")       \
  OUTPUT(PairScores, scores, "a row for each pair") \
  SAME_ROWS(among, pairs)                           \
  SMALL_CONSTANTS(TwoTrackNetwork, network, "two_track.txt", "the weights")
#include "stream/declare.h"

#define IP_CHI2_FLOOR 0.1f /* below which a pair points back no better */

HOT vfloat score_pairs(const Args *a, Vertices pairs, FittedTracks tracks, vint v, vmask valid) {
  const vint first = vigather(pairs.first, v, valid), second = vigather(pairs.second, v, valid);
  const vfloat first_ip_chi2 = vgather(tracks.ip_chi2, first, valid);
  const vfloat second_ip_chi2 = vgather(tracks.ip_chi2, second, valid);
  const vfloat inputs[TwoTrackNetwork_inputs] = {
      vlog(vgather(pairs.sum_pt, v, valid)),
      vlog(vmin(vgather(tracks.pt, first, valid), vgather(tracks.pt, second, valid))),
      vlog(vmin(first_ip_chi2, second_ip_chi2)),
      vlog(vmax(first_ip_chi2, second_ip_chi2)),
      vlog(vgather(pairs.fd_chi2, v, valid)),
      vlog(vgather(pairs.flight_rho, v, valid)),
      vlog(vgather(pairs.ip_chi2, v, valid) + IP_CHI2_FLOOR),
      vgather(pairs.flight_eta, v, valid),
      vgather(pairs.chi2, v, valid)};
  return NETWORK_SCORE(TwoTrackNetwork, a->network, inputs);
}

DEVICE void classify(const Args *a, Block *block) {
  FOR_ROWS(at, block, a->scores) {
    const Selection among = OF_EVENT(Selection, a->among, at.event);
    const vmask judged = vine(vload_u8(among.chosen + at.first, at.live), visplat(0));
    vfloat score = vsplat(0);
    if (vany(judged)) /* few pairs pass the cuts before this one */
      score =
          vselect(judged,
                  score_pairs(a, OF_EVENT(Vertices, a->pairs, at.event),
                              OF_EVENT(FittedTracks, a->tracks, at.event), viota(at.first), judged),
                  score);
    vstore(OF_EVENT(PairScores, a->scores, at.event).score + at.first, score, at.live);
  }
}
KERNEL(classify, 128, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->scores, &a->pairs);
  LAUNCH_ROWS(step, classify, a, &a->scores);
}
