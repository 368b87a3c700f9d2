/* Muon identification of long tracks. follow.h takes each through the stations. A track is a muon
 * if the stations that its momentum reaches have hits, and a network's score of how well they fit
 * is not too low.
 *
 * Few tracks have a hit in both M2 and M3, so a first pass looks no further than that. Only those
 * that do are followed through all the stations, and scored. */
#include "device/muon/score.h"

#define ALGORITHM muon_id
#define HELP "Matches long tracks to hits in the muon stations, and scores the match."
#define SIGNATURE                                                                           \
  INPUT(LongTracks, tracks, "the tracks to identify")                                       \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                    \
  INPUT(MuonHits, hits, "the hits of the stations")                                         \
  CONDITION(MuonGeometry, geometry)                                                         \
  SMALL_CONSTANTS(MuonNetwork, network, "muon_network.txt", "the weights of the score")     \
  OUTPUT(MuonIds, ids, "a row for each track")                                              \
  OUTPUT(MuonFeatures, features, "the inputs of the score, for training")                   \
  PROPERTY(float, min_p_mev, 3000, 0, 1e6, "MeV", "from here a muon has hits in M2 and M3") \
  PROPERTY(float, three_stations_p_mev, 6000, 0, 1e6, "MeV", "from here also in M4 or M5")  \
  PROPERTY(float, four_stations_p_mev, 1e7, 0, 1e7, "MeV", "from here in all four")         \
  PROPERTY(float, max_hit_chi2, 25, 1, 500, "",                                             \
           "the window in a station; a wider one keeps more decays in flight")              \
  PROPERTY(float, min_score, 0.05, 0, 1, "", "for is_muon")
#include "stream/declare.h"

enum { NEEDED_STATIONS = 2 }; /* M2 and M3, in which every muon has a hit */

HOT vmask has_outer_hits(const Args *a, vfloat p, const Match *m) {
  const vmask third = vor(vlt(p, vsplat(a->three_stations_p_mev)), vor(m[2].found, m[3].found));
  const vmask fourth = vor(vlt(p, vsplat(a->four_stations_p_mev)), vand(m[2].found, m[3].found));
  return vand(third, fourth);
}

/* The tracks that have hits in M2 and M3. */
typedef struct {
  int32_t *row;
  float *x, *y, *tx, *ty, *p;
  int count;
} Penetrating;

#define CLEAR_FEATURE(type, name) vstore(features.name + t, vsplat(0), valid);
#define SCATTER_FEATURE(type, name) vscatter(features.name, row, in.name, valid);

/* Lists them, and gives every track the outputs of one that is no muon. */
HOT Penetrating find_penetrating(const Args *a, const Stations *stations, Block *block) {
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  const MuonIds ids = OF_EVENT(MuonIds, a->ids, block->event);
  const MuonFeatures features = OF_EVENT(MuonFeatures, a->features, block->event);
  const size_t room = tracks.rows + LANES;
  float *cells = SCRATCH(block, float, 5 * room);
  Penetrating list = {SCRATCH(block, int32_t, room),
                      cells,
                      cells + room,
                      cells + 2 * room,
                      cells + 3 * room,
                      cells + 4 * room,
                      0};
  FOR_LANES_TOGETHER(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const Flight flight = load_flight(&tracks, &velo, t, valid);
    const vmask fast = vand(valid, vge(flight.p, vsplat(a->min_p_mev)));
    Match matches[NEEDED_STATIONS];
    const Append at = block_append(
        follow_track(stations, &flight, fast, NEEDED_STATIONS, NEEDED_STATIONS, matches),
        &list.count);
    viappend_padded(list.row, viota(t), at);
    vappend_padded(list.x, flight.x, at);
    vappend_padded(list.y, flight.y, at);
    vappend_padded(list.tx, flight.tx, at);
    vappend_padded(list.ty, flight.ty, at);
    vappend_padded(list.p, flight.p, at);
    MUON_INPUTS(CLEAR_FEATURE, )
    vstore_u8(features.candidate + t, visplat(0), valid);
    store_no_muon(&ids, t, valid);
  }
  return list;
}

HOT void score_tracks(const Args *a, const Stations *stations, const Penetrating *list,
                      uint32_t event) {
  const MuonIds ids = OF_EVENT(MuonIds, a->ids, event);
  const MuonFeatures features = OF_EVENT(MuonFeatures, a->features, event);
  FOR_LANES(i, list->count) {
    const vmask valid = vfirst(list->count - i);
    const vint row = viload(list->row + i, valid);
    const Flight flight = {vload(list->x + i, valid),
                           vload(list->y + i, valid),
                           vload(list->tx + i, valid),
                           vload(list->ty + i, valid),
                           vload(list->p + i, valid),
                           vsplat(0),
                           visplat(0)};
    Match matches[MUON_STATIONS];
    follow_track(stations, &flight, valid, MUON_STATIONS, NEEDED_STATIONS, matches);
    const vmask candidate = vand(valid, has_outer_hits(a, flight.p, matches));
    const Inputs in = describe(stations, &flight, matches, candidate);
    MUON_INPUTS(SCATTER_FEATURE, )
    if (!vany(candidate)) continue;

    const vfloat inputs[MuonNetwork_inputs] = {MUON_INPUTS(LIST_FEATURE, )};
    const vfloat score = NETWORK_SCORE(MuonNetwork, a->network, inputs);
    const vmask is_muon = vand(candidate, vge(score, vsplat(a->min_score)));
    mark_rows(features.candidate, row, candidate);
    mark_rows(ids.is_muon, row, is_muon);
    vscatter(ids.score, row, score, is_muon);
    vscatter(ids.chi2, row, in.chi2, is_muon);
  }
}

DEVICE void identify_muons(const Args *a, Block *block) {
  Stations stations = open_stations(block, &a->hits, a->geometry, a->max_hit_chi2);
  box_hits(&stations, 0, NEEDED_STATIONS, a->max_hit_chi2);
  const Penetrating list = find_penetrating(a, &stations, block);
  if (list.count == 0) return;
  box_hits(&stations, 0, MUON_STATIONS, CROWD_WINDOW * a->max_hit_chi2);
  score_tracks(a, &stations, &list, block->event);
}
KERNEL(identify_muons, 128, 6)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->ids, &a->tracks);
  share_rows(step, &a->features, &a->tracks);
  LAUNCH(step, identify_muons, a);
}
