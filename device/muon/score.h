/* What a network is told of the hits that a track has found in the muon stations. */
#pragma once

#include "device/model/features.h"
#include "device/muon/follow.h"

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

HOT vfloat is_lone_strip(const Stations *stations, vint hit, vmask found) {
  const MuonHits *hits = &stations->hits;
  vfloat lone = vsplat(0);
  for (uint32_t lanes = vmask_bits(found); lanes; lanes &= lanes - 1) {
    const int h = LANE(hit, lowest_bit(lanes));
    LANE(lone, lowest_bit(lanes)) =
        hits->uncrossed[h] && !muon_reads_pads(stations->geometry, muon_zone(hits->tile[h]));
  }
  return lone;
}

typedef struct {
  MUON_INPUTS(FEATURE_MEMBER, )
} Inputs;

HOT Inputs describe(const Stations *stations, const Flight *flight, const Match *m,
                    vmask candidate) {
  const float z = stations->geometry->station_z[0];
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
  in.lone_strips = is_lone_strip(stations, m[0].hit, vand(candidate, m[0].found)) +
                   is_lone_strip(stations, m[1].hit, vand(candidate, m[1].found));
  in.log_crowd = vlog(vto_float(crowd));
  return in;
}

HOT void store_no_muon(const MuonIds *ids, int t, vmask valid) {
  vstore_u8(ids->is_muon + t, visplat(0), valid);
  vstore(ids->score + t, vsplat(0), valid);
  vstore(ids->chi2 + t, vsplat(NO_MUON_CHI2), valid);
}

HOT void mark_rows(uint8_t *column, vint row, vmask mask) {
  for (uint32_t lanes = vmask_bits(mask); lanes; lanes &= lanes - 1)
    column[LANE(row, lowest_bit(lanes))] = 1;
}
