/* Muon identification for the daughters of long-lived particles: of SciFi seeds, before the search
 * in the UT is spent on them, and of long tracks alike. A decay needs both its muons, so any three
 * of the four stations are enough.
 *
 * 1. Few tracks have a hit nearby in two of the three quiet stations. Boxes alone tell which.
 * 2. Those are followed through all the stations (follow.h), and scored.
 *
 * For dimuons the hard tracks go first, since most events then need no look at the many others.
 * One muon in twenty passes through the stations' hole or beside them, so the partner of a hard
 * muon need not be seen. */
#include "device/muon/score.h"

#define ALGORITHM loose_muon_id
#define HELP "Matches chosen seeds and long tracks to hits in any three of the muon stations."
#define SIGNATURE                                                                       \
  INPUT(SciFiSeeds, seeds, "the seeds")                                                 \
  INPUT(Selection, chosen_seeds, "those to identify; the others are no muons")          \
  INPUT(LongTracks, tracks, "the long tracks")                                          \
  INPUT(Selection, chosen_tracks, "those to identify")                                  \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                \
  INPUT(MuonHits, hits, "the hits of the stations")                                     \
  CONDITION(MuonGeometry, geometry)                                                     \
  SMALL_CONSTANTS(MuonNetwork, network, "muon_network.txt", "the weights of the score") \
  OUTPUT(MuonIds, seed_ids, "a row for each seed")                                      \
  OUTPUT(MuonIds, track_ids, "a row for each long track")                               \
  OUTPUT(Selection, kept_seeds, "the seeds that are muons, or may be")                  \
  OUTPUT(Selection, kept_tracks, "likewise of the long tracks")                         \
  SAME_ROWS(chosen_seeds, seeds)                                                        \
  SAME_ROWS(chosen_tracks, tracks)                                                      \
  PROPERTY(float, box_sigmas, 2.5, 1, 10, "",                                           \
           "how near a hit must be, for a track to be followed")                        \
  PROPERTY(float, max_hit_chi2, 25, 1, 500, "", "the window in a station")              \
  PROPERTY(float, min_score, 0.25, 0, 1, "",                                            \
           "for is_muon; a seed that passes costs a search in the UT")                  \
  PROPERTY(float, leading_pt_mev, 0, 0, 1e5, "MeV",                                     \
           "softer tracks are looked at only if a harder one is a leading muon")        \
  PROPERTY(float, leading_score, 0, 0, 1, "", "of a leading muon")                      \
  PROPERTY(int, min_kept, 1, 1, 100, "",                                                \
           "an event with fewer, or with no leading muon, keeps none")                  \
  PROPERTY(float, tag_pt_mev, 1e7, 0, 1e7, "MeV",                                       \
           "beside a leading muon this hard, tracks that miss the stations are kept too")
#include "stream/declare.h"

enum { FEWEST_STATIONS = 3, FIRST_QUIET_STATION = 1 };

/* Tuned on simulated events. */
#define MISSING_STATION_ODDS 0.7f /* times those with a usual hit there */
#define USUAL_CHI 1.2f

/* The stations cover these angles from the origin, with a margin for the edges. */
#define HOLE_X 0.021f
#define HOLE_Y 0.017f
#define EDGE_X 0.30f
#define EDGE_Y 0.25f

/* Seeds and long tracks, in one list. A long track's row counts on from the last seed's. */
typedef struct {
  int32_t *rows;
  int count;
} List;

typedef struct {
  SciFiSeeds seeds;
  LongTracks tracks;
  VeloStates velo;
  MuonIds seed_ids, track_ids;
  Stations stations;
  List leading, others, near, unseen;
  int n_muons, n_leading_muons, n_tags;
} Event;

HOT void append_row(List *list, vint row, vmask wanted) {
  viappend_padded(list->rows, row, block_append(wanted, &list->count));
}

/* As if a track that is at (x, y, z) behind the magnet came from the origin. */
HOT vmask is_above(float pt, vfloat p, vfloat x, vfloat tx, vfloat y, float z) {
  const vfloat slope2 = vnorm2((x + tx * (SEED_KICK_Z_MM - z)) * (1 / SEED_KICK_Z_MM), y * (1 / z));
  return vge(p * p * slope2, vsplat(square(pt)));
}

HOT void list_rows(Event *event, const Selection *selection, int row, int first_row, vmask leads,
                   vmask valid) {
  const vmask chosen = vand(valid, vine(vload_u8(selection->chosen + row, valid), visplat(0)));
  append_row(&event->leading, viota(first_row + row), vand(chosen, leads));
  append_row(&event->others, viota(first_row + row), vand(chosen, vnot(leads)));
}

/* It also gives every row the outputs of one that is no muon. */
HOT void list_chosen(const Args *a, Event *event, uint32_t number) {
  const SciFiSeeds seeds = event->seeds;
  const LongTracks tracks = event->tracks;
  const Selection chosen_seeds = OF_EVENT(Selection, a->chosen_seeds, number);
  const Selection chosen_tracks = OF_EVENT(Selection, a->chosen_tracks, number);
  FOR_LANES_TOGETHER(s, seeds.rows) {
    const vmask valid = vfirst((int)seeds.rows - s);
    const vfloat x = vload(seeds.x + s, valid), tx = vload(seeds.tx + s, valid);
    const vmask leads = is_above(a->leading_pt_mev, seed_momentum(seed_kick(x, tx)), x, tx,
                                 vload(seeds.y + s, valid), SCIFI_MIDDLE_Z_MM);
    list_rows(event, &chosen_seeds, s, 0, leads, valid);
    store_no_muon(&event->seed_ids, s, valid);
  }
  FOR_LANES_TOGETHER(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const vmask leads = is_above(a->leading_pt_mev, momentum_of(vload(tracks.q_over_p + t, valid)),
                                 vload(tracks.end_x + t, valid), vload(tracks.end_tx + t, valid),
                                 vload(tracks.end_y + t, valid), SCIFI_END_Z_MM);
    list_rows(event, &chosen_tracks, t, (int)seeds.rows, leads, valid);
    store_no_muon(&event->track_ids, t, valid);
  }
}

HOT vmask is_seed(const Event *event, vint row) {
  return vilt(row, visplat((int)event->seeds.rows));
}

HOT Flight flight_of(const Event *event, vint row, vmask valid) {
  const vmask of_seed = is_seed(event, row), of_track = vand(valid, vnot(of_seed));
  Flight flight = gather_seed_flight(&event->seeds, row, vand(valid, of_seed));
  if (!vany(of_track)) return flight;
  const Flight track =
      gather_flight(&event->tracks, &event->velo, row - (int)event->seeds.rows, of_track);
  flight.x = vselect(of_track, track.x, flight.x);
  flight.y = vselect(of_track, track.y, flight.y);
  flight.tx = vselect(of_track, track.tx, flight.tx);
  flight.ty = vselect(of_track, track.ty, flight.ty);
  flight.p = vselect(of_track, track.p, flight.p);
  return flight;
}

/* Step 1. */
HOT vmask has_hits_nearby(const Stations *stations, const Flight *flight) {
  Line x = start_line(flight->x, flight->tx), y = start_line(flight->y, flight->ty);
  float z = SCIFI_END_Z_MM;
  vint found = visplat(0);
  for (int station = 0; station < MUON_STATIONS; station++) {
    const Absorber absorber = absorber_before(stations->geometry, station);
    cross_absorber(&x, absorber, flight->p, z, stations->geometry->station_z[station]);
    cross_absorber(&y, absorber, flight->p, z, stations->geometry->station_z[station]);
    z = stations->geometry->station_z[station];
    if (station < FIRST_QUIET_STATION) continue;
    const vint box =
        pack_box(x.position, -reach_of(stations, &x), y.position, -reach_of(stations, &y));
    vint borrowed = visplat(SPARE_BITS);
    const int end = GROUP_START(stations->hits, station + 1);
    for (int h = GROUP_START(stations->hits, station); h < end; h++)
      borrowed = vimin(borrowed, (stations->boxes[h] - box) & SPARE_BITS);
    found += viselect(vieq(borrowed, visplat(0)), visplat(1), visplat(0));
  }
  return vige(found, visplat(FEWEST_STATIONS - FIRST_QUIET_STATION));
}

/* The network has seen no muon that lacks a station which it should reach. So it is shown a usual
 * hit there, and its odds are then lowered. */
HOT vfloat score_of(const Args *a, Inputs in, const Match *m, vfloat p) {
  const float last_station_p_mev = 7000;
  const vmask last_is_due = vgt(p, vsplat(last_station_p_mev));
  const vmask as_due =
      vand(vand(m[0].found, m[1].found), vand(m[2].found, vor(m[3].found, vnot(last_is_due))));
  in.chi_m2 = vselect(m[0].found, in.chi_m2, vsplat(USUAL_CHI));
  in.chi_m3 = vselect(m[1].found, in.chi_m3, vsplat(USUAL_CHI));
  in.chi_m4 = vselect(m[2].found, in.chi_m4, vsplat(USUAL_CHI));
  in.chi_m5 = vselect(vor(m[3].found, vnot(last_is_due)), in.chi_m5, vsplat(USUAL_CHI));
  const vfloat inputs[MuonNetwork_inputs] = {MUON_INPUTS(LIST_FEATURE, )};
  const vfloat score = NETWORK_SCORE(MuonNetwork, a->network, inputs);
  const vfloat lowered = MISSING_STATION_ODDS * score;
  return vselect(as_due, score, lowered / (lowered + 1 - score));
}

HOT void store_muons(const MuonIds *ids, vint row, vfloat score, vfloat chi2, vmask is_muon) {
  mark_rows(ids->is_muon, row, is_muon);
  vscatter(ids->score, row, score, is_muon);
  vscatter(ids->chi2, row, chi2, is_muon);
}

/* Step 2. */
HOT void score_near(const Args *a, Event *event) {
  FOR_LANES_TOGETHER(i, event->near.count) {
    const vmask valid = vfirst(event->near.count - i);
    const vint row = viload(event->near.rows + i, valid);
    const Flight flight = flight_of(event, row, valid);
    Match matches[MUON_STATIONS];
    follow_track(&event->stations, &flight, valid, MUON_STATIONS, 0, matches);
    vint found = visplat(0);
    UNROLL for (int s = 0; s < MUON_STATIONS; s++) {
      found += viselect(matches[s].found, visplat(1), visplat(0));
    }
    const vmask candidate = vige(found, visplat(FEWEST_STATIONS));
    const Inputs in = describe(&event->stations, &flight, matches, candidate);
    const vfloat score = score_of(a, in, matches, flight.p);
    const vmask is_muon = vand(candidate, vge(score, vsplat(a->min_score)));
    store_muons(&event->seed_ids, row, score, in.chi2, vand(is_muon, is_seed(event, row)));
    store_muons(&event->track_ids, row - (int)event->seeds.rows, score, in.chi2,
                vand(is_muon, vnot(is_seed(event, row))));
    block_append(is_muon, &event->n_muons);
    const vmask leads = vand(is_muon, vge(score, vsplat(a->leading_score)));
    const vmask hard =
        is_above(a->tag_pt_mev, flight.p, flight.x, flight.tx, flight.y, SCIFI_END_Z_MM);
    block_append(leads, &event->n_leading_muons);
    block_append(vand(leads, hard), &event->n_tags);
  }
}

HOT vmask misses_stations(const Args *a, const Flight *flight) {
  const float z = a->geometry->station_z[1];
  const vfloat x = vabs(flight_x(flight, z)) * (1 / z), y = vabs(flight_y(flight, z)) * (1 / z);
  return vor(vand(vlt(x, vsplat(HOLE_X)), vlt(y, vsplat(HOLE_Y))),
             vor(vgt(x, vsplat(EDGE_X)), vgt(y, vsplat(EDGE_Y))));
}

HOT void identify(const Args *a, Event *event, List list) {
  box_hits(&event->stations, FIRST_QUIET_STATION, MUON_STATIONS, square(a->box_sigmas));
  event->near.count = 0;
  FOR_LANES_TOGETHER(i, list.count) {
    const vmask valid = vfirst(list.count - i);
    const vint row = viload(list.rows + i, valid);
    const Flight flight = flight_of(event, row, valid);
    append_row(&event->unseen, row, vand(valid, misses_stations(a, &flight)));
    append_row(&event->near, row, vand(valid, has_hits_nearby(&event->stations, &flight)));
  }
  if (event->near.count == 0) return;
  box_hits(&event->stations, 0, MUON_STATIONS, CROWD_WINDOW * a->max_hit_chi2);
  score_near(a, event);
}

HOT void choose_muons(Selection out, const MuonIds *ids, bool is_wanted) {
  FOR_LANES(row, out.rows) {
    const vmask valid = vfirst((int)out.rows - row);
    vstore_u8(out.chosen + row, is_wanted ? vload_u8(ids->is_muon + row, valid) : visplat(0),
              valid);
  }
}

HOT void keep_tracks(const Args *a, const Event *event, uint32_t number) {
  const Selection seeds = OF_EVENT(Selection, a->kept_seeds, number);
  const Selection tracks = OF_EVENT(Selection, a->kept_tracks, number);
  const int n_unseen = event->n_tags > 0 ? event->unseen.count : 0;
  const bool is_wanted = event->n_leading_muons > 0 && event->n_muons + n_unseen >= a->min_kept;
  block_sync();
  choose_muons(seeds, &event->seed_ids, is_wanted);
  choose_muons(tracks, &event->track_ids, is_wanted);
  block_sync();
  FOR_ITEMS(i, is_wanted ? n_unseen : 0) {
    const int row = event->unseen.rows[i], n_seeds = (int)seeds.rows;
    *(row < n_seeds ? &seeds.chosen[row] : &tracks.chosen[row - n_seeds]) = 1;
  }
}

DEVICE void identify_loosely(const Args *a, Block *block) {
  Event event;
  event.seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  event.tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  event.velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  event.seed_ids = OF_EVENT(MuonIds, a->seed_ids, block->event);
  event.track_ids = OF_EVENT(MuonIds, a->track_ids, block->event);
  event.stations = open_stations(block, &a->hits, a->geometry, a->max_hit_chi2);
  const size_t room = event.seeds.rows + event.tracks.rows + LANES;
  event.leading.rows = SCRATCH(block, int32_t, 4 * room);
  event.others.rows = event.leading.rows + room;
  event.near.rows = event.others.rows + room;
  event.unseen.rows = event.near.rows + room;
  event.leading.count = event.others.count = event.unseen.count = 0;
  event.n_tags = event.n_muons = event.n_leading_muons = 0;
  list_chosen(a, &event, block->event);
  for (int round = 0; round < 2; round++) {
    const List list = round == 0 ? event.leading : event.others;
    if (list.count > 0 && (round == 0 || event.n_leading_muons > 0)) identify(a, &event, list);
  }
  keep_tracks(a, &event, block->event);
}
KERNEL(identify_loosely, 64, 12)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->seed_ids, &a->seeds);
  share_rows(step, &a->kept_seeds, &a->seeds);
  share_rows(step, &a->track_ids, &a->tracks);
  share_rows(step, &a->kept_tracks, &a->tracks);
  LAUNCH(step, identify_loosely, a);
}
