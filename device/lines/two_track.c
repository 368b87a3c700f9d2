/* The classifier of the two-track line. Few pairs pass the cuts before it, so they are gathered
 * into full vectors first. python/rossi/training/decays.py trains it. */
#include "device/model/network.h"
#include "device/model/vertices.h"

NETWORK(TwoTrackNetwork, 4, 20);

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

#define GEV_PER_MEV 1e-3f

HOT vfloat score_pairs(const Args *a, Vertices pairs, FittedTracks tracks, vint v, vmask valid) {
  const vfloat first_ip_chi2 = vgather(tracks.ip_chi2, vigather(pairs.first, v, valid), valid);
  const vfloat second_ip_chi2 = vgather(tracks.ip_chi2, vigather(pairs.second, v, valid), valid);
  const vfloat inputs[TwoTrackNetwork_inputs] = {
      vlog(vgather(pairs.fd_chi2, v, valid)), vgather(pairs.sum_pt, v, valid) * GEV_PER_MEV,
      vgather(pairs.chi2, v, valid), vlog(vmin(first_ip_chi2, second_ip_chi2))};
  return NETWORK_SCORE(TwoTrackNetwork, a->network, inputs);
}

DEVICE void classify(const Args *a, Block *block) {
  const Vertices pairs = OF_EVENT(Vertices, a->pairs, block->event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, block->event);
  const Selection among = OF_EVENT(Selection, a->among, block->event);
  const PairScores out = OF_EVENT(PairScores, a->scores, block->event);
  int32_t *judged = SCRATCH(block, int32_t, pairs.rows);
  int count = 0;
  FOR_LANES_TOGETHER(v, pairs.rows) {
    const vmask valid = vfirst((int)pairs.rows - v);
    vstore(out.score + v, vsplat(0), valid);
    viappend(judged, viota(v),
             block_append(vine(vload_u8(among.chosen + v, valid), visplat(0)), &count));
  }
  block_sync();
  FOR_LANES(i, count) {
    const vmask valid = vfirst(count - i);
    const vint v = viload(judged + i, valid);
    vscatter(out.score, v, score_pairs(a, pairs, tracks, v, valid), valid);
  }
}
KERNEL(classify, 64, 4)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->scores, &a->pairs);
  LAUNCH(step, classify, a);
}
