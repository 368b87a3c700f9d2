/* A Kalman filter takes each track through the absorbers, a track to a lane. In each station it
 * takes the hit of least chi2, which narrows the search in the next: a muon's scattering is carried
 * from station to station, and chance hits are not. */
#pragma once

#include "device/model/flight.h"
#include "device/model/muon.h"
#include "device/portable/bits.h"
#include "device/portable/block.h"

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
  const MuonGeometry *geometry;
  float max_hit_chi2;
  int32_t *boxes;
  float sigmas; /* the root of that chi2 */
  float depth;  /* the furthest that a hit is from its station's z */
} Stations;

HOT Stations open_stations(Block *block, const MuonHits *all_hits, const MuonGeometry *geometry,
                           float max_hit_chi2) {
  const MuonHits hits = OF_EVENT(MuonHits, *all_hits, block->event);
  const Stations stations = {hits, geometry, max_hit_chi2, SCRATCH(block, int32_t, hits.rows),
                             0,    0};
  return stations;
}

HOT void box_hits(Stations *stations, int first_station, int end_station, float max_chi2) {
  const MuonHits *hits = &stations->hits;
  const float pad_reach = sqrtf(max_chi2 * PAD_VARIANCE(1.0f));
  vfloat depth = vsplat(0);
  block_sync();
  for (int station = first_station; station < end_station; station++) {
    const int first = GROUP_START(*hits, station), count = GROUP_START(*hits, station + 1) - first;
    FOR_LANES(i, count) {
      const vmask valid = vfirst(count - i);
      const int h = first + i;
      const vint box = pack_box(vload(hits->x + h, valid), pad_reach * vload(hits->dx + h, valid),
                                vload(hits->y + h, valid), pad_reach * vload(hits->dy + h, valid));
      vistore(stations->boxes + h, box, valid);
      const vfloat dz = vload(hits->z + h, valid) - stations->geometry->station_z[station];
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

HOT void try_hit(const Stations *stations, int h, float station_z, const Line *x, const Line *y,
                 Match *best) {
  const MuonHits *hits = &stations->hits;
  const vfloat dz = vsplat(hits->z[h] - station_z);
  const vfloat off_x = vfma(x->slope, dz, x->position) - hits->x[h];
  const vfloat off_y = vfma(y->slope, dz, y->position) - hits->y[h];
  const vfloat var_x = x->var_position + PAD_VARIANCE(hits->dx[h]);
  const vfloat var_y = y->var_position + PAD_VARIANCE(hits->dy[h]);
  const vfloat scaled_chi2 = vfma(vsquare(off_x), var_y, vsquare(off_y) * var_x);
  const vmask near = vlt(scaled_chi2, CROWD_WINDOW * stations->max_hit_chi2 * (var_x * var_y));
  const vfloat chi2 = scaled_chi2 / (var_x * var_y);
  best->crowd = viselect(near, best->crowd + 1, best->crowd);
  best->hit = viselect(vlt(chi2, best->chi2), visplat(h), best->hit);
  best->chi2 = vmin(chi2, best->chi2);
}

/* `crowd` is right only if the boxes reach that far. */
HOT Match find_hit(const Stations *stations, int station, const Line *x, const Line *y,
                   vmask wanted) {
  const vint nowhere = visplat(~SPARE_BITS & ((1 << (Y_SHIFT + 2 * Y_BITS + 1)) - 1));
  const vint box =
      pack_box(x->position, -reach_of(stations, x), y->position, -reach_of(stations, y));
  const vint boxes = viselect(wanted, box, nowhere);
  const float z = stations->geometry->station_z[station];
  const int end = GROUP_START(stations->hits, station + 1);
  Match best = {visplat(0), visplat(0), vsplat(stations->max_hit_chi2), vall()};
  for (int first = GROUP_START(stations->hits, station); first < end; first += 32) {
    uint32_t left = overlapping_hits(stations->boxes + first, min_int(end - first, 32), boxes);
    for (; left; left &= left - 1) try_hit(stations, first + lowest_bit(left), z, x, y, &best);
  }
  best.found = vand(wanted, vlt(best.chi2, vsplat(stations->max_hit_chi2)));
  return best;
}

/* Through the first `n_stations`. Returns the lanes that have hits in the first `n_needed`; the
 * matches of the others mean nothing. */
HOT vmask follow_track(const Stations *stations, const Flight *flight, vmask alive, int n_stations,
                       int n_needed, Match *matches) {
  const MuonHits *hits = &stations->hits;
  Line x = start_line(flight->x, flight->tx), y = start_line(flight->y, flight->ty);
  float z = SCIFI_END_Z_MM;
  for (int station = 0; station < n_stations; station++) {
    const Absorber absorber = absorber_before(stations->geometry, station);
    cross_absorber(&x, absorber, flight->p, z, stations->geometry->station_z[station]);
    cross_absorber(&y, absorber, flight->p, z, stations->geometry->station_z[station]);
    z = stations->geometry->station_z[station];
    const Match match = matches[station] = find_hit(stations, station, &x, &y, alive);
    const vint h = match.hit;
    const vmask found = match.found;
    if (station < n_needed) alive = found;
    if (station == n_stations - 1 || (n_stations == n_needed && !vany(alive))) break;
    const vfloat dz = vgather(hits->z, h, found) - z;
    add_hit(&x, vgather(hits->x, h, found), vgather(hits->dx, h, found), dz, found);
    add_hit(&y, vgather(hits->y, h, found), vgather(hits->dy, h, found), dz, found);
  }
  return alive;
}
