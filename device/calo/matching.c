/* Tells clusters that a long track points at from neutral ones, a cluster to a lane. */
#include "device/model/calo.h"
#include "device/model/flight.h"

#define ALGORITHM ecal_matching
#define HELP "Finds the long track, if any, that points at each calorimeter cluster."
#define SIGNATURE                                                                              \
  INPUT(EcalClusters, clusters, "the clusters")                                                \
  INPUT(LongTracks, tracks, "the tracks")                                                      \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                       \
  CONDITION(EcalGeometry, geometry)                                                            \
  OUTPUT(ClusterMatches, matches, "a row for each cluster")                                    \
  ROW_NUMBERS(matches.track, tracks)                                                           \
  PROPERTY(float, reach_cells, 0.5, 0, 10, "cells", "how far from a cluster its track may be") \
  PROPERTY(float, reach_mm, 30, 0, 1000, "mm", "added to that, for the width of a hadron's shower")
#include "stream/declare.h"

HOT vfloat cell_sizes(const EcalGeometry *ecal, vint region) {
  vfloat size = vsplat(0);
  UNROLL for (int area = 0; area < ECAL_AREAS; area++) size =
      vselect(vieq(region, visplat(area)), vsplat(ecal->areas[area].cell_size), size);
  return size;
}

DEVICE void match(const Args *a, Block *block) {
  const EcalClusters clusters = OF_EVENT(EcalClusters, a->clusters, block->event);
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  const ClusterMatches matches = OF_EVENT(ClusterMatches, a->matches, block->event);
  float *track_x = SCRATCH(block, float, tracks.rows),
        *track_y = SCRATCH(block, float, tracks.rows);
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst(tracks.rows - t);
    const Flight flight = load_flight(&tracks, &velo, t, valid);
    vstore(track_x + t, flight_x(&flight, a->geometry->shower_z), valid);
    vstore(track_y + t, flight_y(&flight, a->geometry->shower_z), valid);
  }
  block_sync();
  FOR_LANES(c, clusters.rows) {
    const vmask valid = vfirst(clusters.rows - c);
    const vfloat x = vload(clusters.x + c, valid), y = vload(clusters.y + c, valid);
    const vfloat size = cell_sizes(a->geometry, vload_u8(clusters.region + c, valid));
    vfloat least = vsquare(a->reach_cells * size + a->reach_mm);
    vint nearest = visplat(NO_TRACK);
    for (int t = 0; t < (int)tracks.rows; t++) {
      const vfloat distance2 = vnorm2(x - track_x[t], y - track_y[t]);
      nearest = viselect(vlt(distance2, least), visplat(t), nearest);
      least = vmin(distance2, least);
    }
    vistore(matches.track + c, nearest, valid);
  }
}
KERNEL(match, 128, 2)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->matches, &a->clusters);
  LAUNCH(step, match, a);
}
