/* Muon identification of long tracks, a track to a lane.
 *
 * A Kalman filter takes each track through the absorbers. In each station it takes the hit of least
 * chi2, which narrows the search in the next: a muon's scattering is carried from station to
 * station, and chance hits are not. A track is a muon if the stations that its momentum reaches
 * have hits, and a network's score of how well they fit is not too low. */
#include "device/model/features.h"
#include "device/model/flight.h"
#include "device/model/muon.h"
#include "device/portable/bits.h"

/* The network's inputs, which scripts/fit/particle_id.py reads. `candidate` is 1 if the track has
 * the hits that it needs. A station without a hit has the greatest chi2 allowed. */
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

typedef struct {
  vint hit, crowd;
  vfloat chi2;
  vmask found;
} Match;

HOT Match find_hit(const Args *a, const MuonHits *hits, int station, const Line *x, const Line *y) {
  const vfloat window = vsplat(a->max_hit_chi2);
  Match best = {visplat(0), visplat(0), window, vall()};
  for (int h = GROUP_START(*hits, station); h < GROUP_START(*hits, station + 1); h++) {
    const vfloat dz = vsplat(hits->z[h] - a->geometry->station_z[station]);
    const vfloat off_x = vfma(x->slope, dz, x->position) - hits->x[h];
    const vfloat off_y = vfma(y->slope, dz, y->position) - hits->y[h];
    const vfloat var_x = x->var_position + PAD_VARIANCE(hits->dx[h]);
    const vfloat var_y = y->var_position + PAD_VARIANCE(hits->dy[h]);
    const vfloat scaled_chi2 = vfma(vsquare(off_x), var_y, vsquare(off_y) * var_x);
    const vmask near = vlt(scaled_chi2, CROWD_WINDOW * window * (var_x * var_y));
    if (LANES == 1 && !vany(near))
      continue; /* with more lanes the branch costs more than it saves */
    const vfloat chi2 = scaled_chi2 / (var_x * var_y);
    best.crowd = viselect(near, best.crowd + 1, best.crowd);
    best.hit = viselect(vlt(chi2, best.chi2), visplat(h), best.hit);
    best.chi2 = vmin(chi2, best.chi2);
  }
  best.found = vlt(best.chi2, window);
  return best;
}

HOT void follow_track(const Args *a, const MuonHits *hits, const Flight *flight,
                      Match matches[MUON_STATIONS]) {
  Line x = start_line(flight->x, flight->tx), y = start_line(flight->y, flight->ty);
  float z = SCIFI_END_Z_MM;
  for (int station = 0; station < MUON_STATIONS; station++) {
    const Absorber absorber = absorber_before(a->geometry, station);
    cross_absorber(&x, absorber, flight->p, z, a->geometry->station_z[station]);
    cross_absorber(&y, absorber, flight->p, z, a->geometry->station_z[station]);
    z = a->geometry->station_z[station];
    const Match match = matches[station] = find_hit(a, hits, station, &x, &y);
    if (station == MUON_STATIONS - 1) break;
    const vint h = match.hit;
    const vmask found = match.found;
    const vfloat dz = vgather(hits->z, h, found) - z;
    add_hit(&x, vgather(hits->x, h, found), vgather(hits->dx, h, found), dz, found);
    add_hit(&y, vgather(hits->y, h, found), vgather(hits->dy, h, found), dz, found);
  }
}

HOT vmask has_needed_hits(const Args *a, vfloat p, const Match *m) {
  const vmask third = vor(vlt(p, vsplat(a->three_stations_p_mev)), vor(m[2].found, m[3].found));
  const vmask fourth = vor(vlt(p, vsplat(a->four_stations_p_mev)), vand(m[2].found, m[3].found));
  return vand(vand(vge(p, vsplat(a->min_p_mev)), vand(m[0].found, m[1].found)),
              vand(third, fourth));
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

DEVICE void identify_muons(const Args *a, Block *block) {
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  const MuonHits hits = OF_EVENT(MuonHits, a->hits, block->event);
  const MuonIds ids = OF_EVENT(MuonIds, a->ids, block->event);
  const MuonFeatures features = OF_EVENT(MuonFeatures, a->features, block->event);
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst(tracks.rows - t);
    const Flight flight = load_flight(&tracks, &velo, t, valid);
    Match matches[MUON_STATIONS];
    follow_track(a, &hits, &flight, matches);
    const vmask candidate = vand(valid, has_needed_hits(a, flight.p, matches));
    const Inputs in = describe(a, &hits, &flight, matches, candidate);
    MUON_INPUTS(STORE_FEATURE, )
    vstore_mask(features.candidate + t, candidate, valid);

    const vfloat inputs[MuonNetwork_inputs] = {MUON_INPUTS(LIST_FEATURE, )};
    const vfloat score =
        vany(candidate) ? NETWORK_SCORE(MuonNetwork, a->network, inputs) : vsplat(0);
    const vmask is_muon = vand(candidate, vge(score, vsplat(a->min_score)));
    vstore_mask(ids.is_muon + t, is_muon, valid);
    vstore(ids.score + t, vselect(is_muon, score, vsplat(0)), valid);
    vstore(ids.chi2 + t, vselect(is_muon, in.chi2, vsplat(NO_MUON_CHI2)), valid);
  }
}
KERNEL(identify_muons, 128, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->ids, &a->tracks);
  share_rows(step, &a->features, &a->tracks);
  LAUNCH(step, identify_muons, a);
}
