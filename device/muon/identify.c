/* Muon identification of long tracks, a track to a lane.
 *
 * A Kalman filter takes each track through the absorbers. In each station it takes the hit of least
 * chi2, which narrows the search in the next: a muon's scattering is carried from station to
 * station, and chance hits are not. A track is a muon if the stations that its momentum reaches
 * have hits, and a network's score of how well they fit is not too low.
 *
 * Few tracks have a hit in both M2 and M3, so a first pass looks no further than that. Only those
 * that do are followed through all the stations, and scored. */
#include "device/model/features.h"
#include "device/model/flight.h"
#include "device/model/muon.h"
#include "device/portable/bits.h"

/* The network's inputs, which `rossi train` reads. `candidate` is 1 if the track has
 * the hits that it needs. A station without a hit has the greatest chi2 allowed. A track without
 * hits in M2 and M3 has 0 throughout. */
#define MUON_INPUTS(COLUMN, ARRAY)                             \
  COLUMN(float, log_p)                                         \
  COLUMN(float, log_radius) /* from the beam in M2 */          \
  COLUMN(float, chi_m2)                                        \
  COLUMN(float, chi_m3)                                        \
  COLUMN(float, chi_m4)                                        \
  COLUMN(float, chi_m5)                                        \
  COLUMN(float, chi2)                                          \
  COLUMN(float, lone_strips) /* among its hits in M2 and M3 */ \
  COLUMN(float, log_crowd)   /* of all hits in and around its windows */
#define MUON_FEATURES(COLUMN, ARRAY) COLUMN(uint8_t, candidate) MUON_INPUTS(COLUMN, ARRAY)
TABLE(MuonFeatures, MUON_FEATURES, 1)
NETWORK(MuonNetwork, 9, 8);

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
  PROPERTY(float, min_p_mev, 2000, 0, 1e6, "MeV", "from here a muon has hits in M2 and M3") \
  PROPERTY(float, three_stations_p_mev, 6000, 0, 1e6, "MeV", "from here also in M4 or M5")  \
  PROPERTY(float, four_stations_p_mev, 10000, 0, 1e6, "MeV", "from here in all four")       \
  PROPERTY(float, max_hit_chi2, 25, 1, 500, "",                                             \
           "the window in a station; a wider one keeps more decays in flight")              \
  PROPERTY(float, min_score, 0.05, 0, 1, "", "for is_muon")
#include "stream/declare.h"

#define SCATTERING_MEV 13.6f
#define SLOWEST_MEV 700.0f /* in an absorber, of a muon that still comes out of it */
#define CROWD_WINDOW 4.0f  /* in chi2, relative to the window for hits */
#define TRACK_POSITION_ERROR_MM 2.0f
#define TRACK_SLOPE_ERROR 6e-4f

/* What lies before a station: both calorimeters, or 80 cm of iron. */
typedef struct {
  float z, depth_rms, radiation_lengths;
  float lost_mev; /* up to its middle */
} Absorber;

HOT Absorber absorber_before(const MuonGeometry *muon, int station) {
  const Absorber calorimeters = {13750, 700, 95, 1000};
  if (station == 0) return calorimeters;
  const Absorber iron = {(muon->station_z[station - 1] + muon->station_z[station]) / 2, 230, 45,
                         1400 + 1100 * (float)station};
  return iron;
}

/* A straight line in x or in y, with its covariance. */
typedef struct {
  vfloat position, slope;
  vfloat var_position, covariance, var_slope;
} Line;

HOT Line start_line(vfloat position, vfloat slope) {
  const Line line = {position, slope, vsplat(square(TRACK_POSITION_ERROR_MM)), vsplat(0),
                     vsplat(square(TRACK_SLOPE_ERROR))};
  return line;
}

HOT void move_line(Line *line, float dz) {
  const vfloat covariance = line->covariance + dz * line->var_slope;
  line->position += dz * line->slope;
  line->var_position += dz * (line->covariance + covariance);
  line->covariance = covariance;
}

HOT void cross_absorber(Line *line, Absorber absorber, vfloat p, float from_z, float to_z) {
  const vfloat angle = SCATTERING_MEV / vmax(p - absorber.lost_mev, vsplat(SLOWEST_MEV));
  const vfloat variance = absorber.radiation_lengths * vsquare(angle);
  move_line(line, absorber.z - from_z);
  line->var_slope += variance;
  line->var_position += square(absorber.depth_rms) * variance;
  move_line(line, to_z - absorber.z);
}

#define PAD_VARIANCE(half_size) ((half_size) * (half_size) * (1.0f / 3))

HOT void add_hit(Line *line, vfloat position, vfloat half_size, vfloat dz, vmask found) {
  const vfloat residual = position - vfma(line->slope, dz, line->position);
  const vfloat weight =
      vselect(found, 1 / (line->var_position + PAD_VARIANCE(half_size)), vsplat(0));
  const vfloat position_gain = line->var_position * weight, slope_gain = line->covariance * weight;
  line->position += position_gain * residual;
  line->slope += slope_gain * residual;
  line->var_slope -= slope_gain * line->covariance;
  line->covariance -= position_gain * line->covariance;
  line->var_position -= position_gain * line->var_position;
}

/* A box in x and y, coarse enough to fit one word, which tells a hit that may be in a track's
 * window by a subtraction. The word has four fields, each below a spare bit:
 *
 *     of a hit:    high x,  top - low x,   high y,  top - low y
 *     of a track:  low x,   top - high x,  low y,   top - high y
 *
 * The boxes overlap if no field of the difference has to borrow from its spare bit. */
enum { X_BITS = 7, Y_BITS = 6, Y_SHIFT = 2 * (X_BITS + 1) };
enum {
  X_SPARE = 1 << X_BITS | 1 << (2 * X_BITS + 1),
  Y_SPARE = 1 << Y_BITS | 1 << (2 * Y_BITS + 1)
};
enum { SPARE_BITS = X_SPARE | Y_SPARE << Y_SHIFT };
#define X_STEP_MM 64.0f /* with which the fields about span M2 */
#define Y_STEP_MM 96.0f
#define ROUNDING_MM 1.0f

HOT vint pack_edges(vfloat first, vfloat second, float step, int bits) {
  const int top = (1 << bits) - 1;
  const float middle = 0.5f * (float)(top + 1);
  const vint one = vto_int(vclamp(first * (1 / step) + middle, 0, (float)top));
  const vint other = vto_int(vclamp(second * (1 / step) + middle, 0, (float)top));
  return one | (top - other) << (bits + 1);
}

/* The half sizes of a track's box are given negative. */
HOT vint pack_box(vfloat x, vfloat half_x, vfloat y, vfloat half_y) {
  return pack_edges(x + half_x, x - half_x, X_STEP_MM, X_BITS) |
         pack_edges(y + half_y, y - half_y, Y_STEP_MM, Y_BITS) << Y_SHIFT;
}

/* The hits, ready for searches out to some chi2. */
typedef struct {
  MuonHits hits;
  int32_t *boxes;
  float sigmas; /* the root of that chi2 */
  float depth;  /* the furthest that a hit is from its station's z */
} Stations;

HOT void box_hits(const Args *a, Stations *stations, int n_stations, float max_chi2) {
  const MuonHits *hits = &stations->hits;
  const float pad_reach = sqrtf(max_chi2 * PAD_VARIANCE(1.0f));
  vfloat depth = vsplat(0);
  block_sync();
  for (int station = 0; station < n_stations; station++) {
    const int first = GROUP_START(*hits, station), count = GROUP_START(*hits, station + 1) - first;
    FOR_LANES(i, count) {
      const vmask valid = vfirst(count - i);
      const int h = first + i;
      const vint box = pack_box(vload(hits->x + h, valid), pad_reach * vload(hits->dx + h, valid),
                                vload(hits->y + h, valid), pad_reach * vload(hits->dy + h, valid));
      vistore(stations->boxes + h, box, valid);
      const vfloat dz = vload(hits->z + h, valid) - a->geometry->station_z[station];
      depth = vselect(valid, vmax(vabs(dz), depth), depth);
    }
  }
  stations->sigmas = sqrtf(max_chi2);
  stations->depth = -block_min(-(depth + ROUNDING_MM));
}

HOT vfloat reach_of(const Stations *stations, const Line *line) {
  return stations->sigmas * vsqrt(line->var_position) + stations->depth * vabs(line->slope) +
         ROUNDING_MM;
}

/* A bit for each of up to 32 hits, which says that it overlaps the box of some lane. */
HOT uint32_t overlapping_hits(const int32_t *boxes, int count, vint track_boxes) {
  uint32_t overlapping = 0;
  for (int h = 0; h < count; h += LANES) {
    const vmask valid = vfirst(count - h);
    const vint hit_boxes = viload(boxes + h, valid);
    vint borrowed = visplat(SPARE_BITS);
    UNROLL for (int lane = 0; lane < LANES; lane++) borrowed =
        vimin(borrowed, (hit_boxes - LANE(track_boxes, lane)) & SPARE_BITS);
    overlapping |= vmask_bits(vand(valid, vieq(borrowed, visplat(0)))) << h;
  }
  return overlapping;
}

typedef struct {
  vint hit, crowd;
  vfloat chi2;
  vmask found;
} Match;

HOT void try_hit(const Args *a, const MuonHits *hits, int h, float station_z, const Line *x,
                 const Line *y, Match *best) {
  const vfloat dz = vsplat(hits->z[h] - station_z);
  const vfloat off_x = vfma(x->slope, dz, x->position) - hits->x[h];
  const vfloat off_y = vfma(y->slope, dz, y->position) - hits->y[h];
  const vfloat var_x = x->var_position + PAD_VARIANCE(hits->dx[h]);
  const vfloat var_y = y->var_position + PAD_VARIANCE(hits->dy[h]);
  const vfloat scaled_chi2 = vfma(vsquare(off_x), var_y, vsquare(off_y) * var_x);
  const vmask near = vlt(scaled_chi2, CROWD_WINDOW * a->max_hit_chi2 * (var_x * var_y));
  const vfloat chi2 = scaled_chi2 / (var_x * var_y);
  best->crowd = viselect(near, best->crowd + 1, best->crowd);
  best->hit = viselect(vlt(chi2, best->chi2), visplat(h), best->hit);
  best->chi2 = vmin(chi2, best->chi2);
}

/* `crowd` is right only if the boxes reach that far. */
HOT Match find_hit(const Args *a, const Stations *stations, int station, const Line *x,
                   const Line *y, vmask wanted) {
  const vint nowhere = visplat(~SPARE_BITS & ((1 << (Y_SHIFT + 2 * Y_BITS + 1)) - 1));
  const vint box =
      pack_box(x->position, -reach_of(stations, x), y->position, -reach_of(stations, y));
  const vint boxes = viselect(wanted, box, nowhere);
  const float z = a->geometry->station_z[station];
  const int end = GROUP_START(stations->hits, station + 1);
  Match best = {visplat(0), visplat(0), vsplat(a->max_hit_chi2), vall()};
  for (int first = GROUP_START(stations->hits, station); first < end; first += 32) {
    uint32_t left = overlapping_hits(stations->boxes + first, min_int(end - first, 32), boxes);
    for (; left; left &= left - 1)
      try_hit(a, &stations->hits, first + lowest_bit(left), z, x, y, &best);
  }
  best.found = vand(wanted, vlt(best.chi2, vsplat(a->max_hit_chi2)));
  return best;
}

enum { NEEDED_STATIONS = 2 }; /* M2 and M3, in which every muon has a hit */

/* Through the first `n_stations`. Returns the lanes that have hits in M2 and M3; the matches of the
 * others mean nothing. */
HOT vmask follow_track(const Args *a, const Stations *stations, const Flight *flight, vmask alive,
                       int n_stations, Match *matches) {
  const MuonHits *hits = &stations->hits;
  Line x = start_line(flight->x, flight->tx), y = start_line(flight->y, flight->ty);
  float z = SCIFI_END_Z_MM;
  for (int station = 0; station < n_stations; station++) {
    const Absorber absorber = absorber_before(a->geometry, station);
    cross_absorber(&x, absorber, flight->p, z, a->geometry->station_z[station]);
    cross_absorber(&y, absorber, flight->p, z, a->geometry->station_z[station]);
    z = a->geometry->station_z[station];
    const Match match = matches[station] = find_hit(a, stations, station, &x, &y, alive);
    const vint h = match.hit;
    const vmask found = match.found;
    if (station < NEEDED_STATIONS) alive = found;
    if (station == n_stations - 1 || (n_stations == NEEDED_STATIONS && !vany(alive))) break;
    const vfloat dz = vgather(hits->z, h, found) - z;
    add_hit(&x, vgather(hits->x, h, found), vgather(hits->dx, h, found), dz, found);
    add_hit(&y, vgather(hits->y, h, found), vgather(hits->dy, h, found), dz, found);
  }
  return alive;
}

HOT vmask has_outer_hits(const Args *a, vfloat p, const Match *m) {
  const vmask third = vor(vlt(p, vsplat(a->three_stations_p_mev)), vor(m[2].found, m[3].found));
  const vmask fourth = vor(vlt(p, vsplat(a->four_stations_p_mev)), vand(m[2].found, m[3].found));
  return vand(third, fourth);
}

HOT vfloat is_lone_strip(const Args *a, const MuonHits *hits, vint hit, vmask found) {
  vfloat lone = vsplat(0);
  for (uint32_t lanes = vmask_bits(found); lanes; lanes &= lanes - 1) {
    const int h = LANE(hit, lowest_bit(lanes));
    LANE(lone, lowest_bit(lanes)) =
        hits->uncrossed[h] && !muon_reads_pads(a->geometry, muon_zone(hits->tile[h]));
  }
  return lone;
}

typedef struct {
  MUON_INPUTS(FEATURE_MEMBER, )
} Inputs;

HOT Inputs describe(const Args *a, const MuonHits *hits, const Flight *flight, const Match *m,
                    vmask candidate) {
  const float z = a->geometry->station_z[0];
  vfloat chi2 = vsplat(0), ndf = vsplat(0);
  vint crowd = visplat(1);
  UNROLL for (int s = 0; s < MUON_STATIONS; s++) {
    chi2 += vselect(m[s].found, m[s].chi2, vsplat(0));
    ndf += vselect(m[s].found, vsplat(2), vsplat(0));
    crowd += m[s].crowd;
  }
  Inputs in;
  in.log_p = vlog(flight->p);
  in.log_radius = 0.5f * vlog(vnorm2(flight_x(flight, z), flight_y(flight, z)));
  in.chi_m2 = vsqrt(m[0].chi2);
  in.chi_m3 = vsqrt(m[1].chi2);
  in.chi_m4 = vsqrt(m[2].chi2);
  in.chi_m5 = vsqrt(m[3].chi2);
  in.chi2 = chi2 / vmax(ndf, vsplat(1));
  in.lone_strips =
      is_lone_strip(a, hits, m[0].hit, candidate) + is_lone_strip(a, hits, m[1].hit, candidate);
  in.log_crowd = vlog(vto_float(crowd));
  return in;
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
        follow_track(a, stations, &flight, fast, NEEDED_STATIONS, matches), &list.count);
    viappend_padded(list.row, viota(t), at);
    vappend_padded(list.x, flight.x, at);
    vappend_padded(list.y, flight.y, at);
    vappend_padded(list.tx, flight.tx, at);
    vappend_padded(list.ty, flight.ty, at);
    vappend_padded(list.p, flight.p, at);
    MUON_INPUTS(CLEAR_FEATURE, )
    vstore_u8(features.candidate + t, visplat(0), valid);
    vstore_u8(ids.is_muon + t, visplat(0), valid);
    vstore(ids.score + t, vsplat(0), valid);
    vstore(ids.chi2 + t, vsplat(NO_MUON_CHI2), valid);
  }
  return list;
}

HOT void mark_rows(uint8_t *column, vint row, vmask mask) {
  for (uint32_t lanes = vmask_bits(mask); lanes; lanes &= lanes - 1)
    column[LANE(row, lowest_bit(lanes))] = 1;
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
    follow_track(a, stations, &flight, valid, MUON_STATIONS, matches);
    const vmask candidate = vand(valid, has_outer_hits(a, flight.p, matches));
    const Inputs in = describe(a, &stations->hits, &flight, matches, candidate);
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
  const MuonHits hits = OF_EVENT(MuonHits, a->hits, block->event);
  Stations stations = {hits, SCRATCH(block, int32_t, hits.rows), 0, 0};
  box_hits(a, &stations, NEEDED_STATIONS, a->max_hit_chi2);
  const Penetrating list = find_penetrating(a, &stations, block);
  if (list.count == 0) return;
  box_hits(a, &stations, MUON_STATIONS, CROWD_WINDOW * a->max_hit_chi2);
  score_tracks(a, &stations, &list, block->event);
}
KERNEL(identify_muons, 128, 6)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->ids, &a->tracks);
  share_rows(step, &a->features, &a->tracks);
  LAUNCH(step, identify_muons, a);
}
