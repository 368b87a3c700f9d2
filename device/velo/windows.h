/* Part of tracking.c: each station's hits in order of azimuth, and the search among them.
 *
 *     bins   |  |  |  |  |  |  |  |     A line is only tried against the hits in its window: the
 *     hits    x   xx    x x   x  x      bins that it passes within a given distance. A window may
 *     window        <--o-->             wrap from the last bin to the first.
 *
 * A hit's slot is its place in this order, in the whole event. A station has the same range of
 * slots as of rows. */
#pragma once

#include "device/velo/station.h"

/* A full turn of azimuth is 2^16. */
enum { AZIMUTH_BITS = 16, FULL_TURN = 1 << AZIMUTH_BITS };
#define AZIMUTH_PER_RAD (FULL_TURN / (2 * PI))
#define MAX_HALF_WINDOW 1.0f /* rad */

enum { MIN_BIN_BITS = 5 };
enum { RUN = 4 }; /* hits that are tried at a time. Few windows have more */

/* A hit's tag is negative while the hit is free. Once it is on a track, the low half is the slot of
 * the hit before it. The tags start as NO_BID, and tracks take them by bidding. */
#define FREE_BIT INT32_MIN

typedef struct {
  TaggedPoint *points;
  uint32_t *origins;    /* azimuth << 16 | row */
  uint32_t *bin_starts; /* the first slot of each bin of each station */
  int bin_shift;        /* from an azimuth to its bin */
} SortedHits;

/* The station that the sweep has come to. Its hits are numbered from 0. */
typedef struct {
  TaggedPoint *hits; /* in `stage` if they fit, else in `home` */
  TaggedPoint *home;
  Stage stage;
  int number, first_slot, count;
  float z, side_z[2];
  int silent_sides; /* bit 0 for the even module, bit 1 for the odd one: see silent.h */
} Station;

HOT vmask is_free(vint tag) { return vilt(tag, visplat(0)); }

/* Of a point's offset from the beam. It is smooth, and within 5 mrad of the true angle. */
HOT vint azimuth_of(vfloat x, vfloat y) {
  const float eighth = FULL_TURN / 8.0f, bulge = 0.19f * AZIMUTH_PER_RAD;
  const vfloat tangent = vclamp((vabs(y) - vabs(x)) / (vabs(y) + vabs(x)), -1, 1); /* from pi/4 */
  const vfloat scale = vfma(tangent * tangent, vsplat(-bulge), vsplat(eighth + bulge));
  const vint in_quadrant = vto_int(vfma(tangent, scale, vsplat(eighth)));
  const vint mirrored = in_quadrant ^ (vbits(x) ^ vbits(y)) >> 31;
  return (mirrored ^ (vbits(x) >> 31 & FULL_TURN / 2)) & (FULL_TURN - 1);
}

/* The busiest station has about a hit to a bin. */
HOT int choose_bin_shift(int most_hits) {
  int bits = MIN_BIN_BITS;
  while (3 << bits < 2 * most_hits) bits++;
  return AZIMUTH_BITS - bits;
}

APART void place_hits(VeloHits hits, const int32_t *keys, const int32_t *ranks, SortedHits sorted) {
  const int n_hits = (int)hits.rows;
  FOR_LANES(row, n_hits) {
    const vmask valid = vfirst(n_hits - row);
    const vint key = viload(keys + row, valid);
    const vint slot = vigather((const int32_t *)sorted.bin_starts, key >> sorted.bin_shift, valid) +
                      viload(ranks + row, valid);
    const TaggedPoints points = {vload(hits.x + row, valid), vload(hits.y + row, valid),
                                 vload(hits.z + row, valid), visplat((int32_t)NO_BID)};
    const vint to = viselect(valid, slot, visplat(n_hits));
    vscatter_points(sorted.points, point_indices(to), points);
    viscatter((int32_t *)sorted.origins, to, (vint)((vuint)key << 16) | viota(row), vall());
  }
}

/* `keys` and `ranks` are room for a word a hit. Ends with a sync. */
HOT SortedHits sort_hits(const Args *a, Block *block, VeloHits hits, int most_hits, int32_t *keys,
                         int32_t *ranks) {
  const int n_hits = (int)hits.rows, shift = choose_bin_shift(most_hits);
  const int n_bins = VELO_STATIONS * FULL_TURN >> shift, padding = RUN + LANES;
  const SortedHits sorted = {SCRATCH(block, TaggedPoint, n_hits + padding),
                             LIST(block, uint32_t, n_hits), SCRATCH(block, uint32_t, n_bins + 1),
                             shift};
  for (int s = 0; s < VELO_STATIONS; s++) {
    const int first = station_start(hits, s), count = station_hits(hits, s);
    FOR_LANES(h, count) {
      const vmask valid = vfirst(count - h);
      const vint azimuth = azimuth_of(vload(hits.x + first + h, valid) - a->beamline->x,
                                      vload(hits.y + first + h, valid) - a->beamline->y);
      vistore(keys + first + h, azimuth + s * FULL_TURN, vall());
    }
  }
  block_rank_in_bins(block, keys, n_hits, shift, sorted.bin_starts, n_bins, ranks);
  place_hits(hits, keys, ranks, sorted);
  const TaggedPoint nowhere = {0, 0, 0, 0};
  FOR_ITEMS(i, padding) sorted.points[n_hits + i] = nowhere;
  block_sync();
  return sorted;
}

HOT const uint32_t *bins_of(const SortedHits *sorted, int station) {
  return sorted->bin_starts + (station * FULL_TURN >> sorted->bin_shift);
}

HOT Point hit_in(const SortedHits *sorted, vint slot, vmask mask) {
  return point_of(vgather_points(sorted->points, point_indices(slot), mask));
}

/* On a GPU, brings the station's hits into shared memory. Sync before reading them. */
HOT Station open_station(const Args *a, VeloHits hits, const SortedHits *sorted, Stage stage,
                         uint64_t silent, int s) {
  const int first = station_start(hits, s), count = station_hits(hits, s);
  TaggedPoint *home = sorted->points + first;
  const Station station = {fits_stage(stage, count) ? (TaggedPoint *)stage_memory(stage) : home,
                           home,
                           stage,
                           s,
                           first,
                           count,
                           station_z(a->geometry, s),
                           {a->geometry->module_z[2 * s], a->geometry->module_z[2 * s + 1]},
                           (int)(silent >> 2 * s & 3)};
  TaggedPoint *copy = (TaggedPoint *)stage_memory(stage);
  if (fits_stage(stage, count))
    FOR_ITEMS(h, count) copy[h] = home[h];
  return station;
}

/* Keeps the tags that the hits were given. Ends with a sync. */
HOT void close_station(const Station *station) {
  if (fits_stage(station->stage, station->count))
    FOR_ITEMS(h, station->count) station->home[h].tag = station->hits[h].tag;
  block_sync();
}

/* Where the line meets the station's module on its own side. */
HOT Point aim_at(Line line, const Station *station) {
  return line_at_each(line, vselect(on_odd_side(line.x, line.y), vsplat(station->side_z[1]),
                                    vsplat(station->side_z[0])));
}

typedef struct {
  vint first, count;
} Window;

/* It holds the hits within this squared distance of the point. */
HOT Window window_around(const Args *a, const SortedHits *sorted, const Station *station,
                         Point point, vfloat distance2, vmask mask) {
  const vfloat x = point.x - a->beamline->x, y = point.y - a->beamline->y;
  const vfloat angle = vsqrt(vclamp(distance2 / vnorm2(x, y), 0, square(MAX_HALF_WINDOW)));
  const vint azimuth = azimuth_of(x, y), half = vto_int(angle * AZIMUTH_PER_RAD);
  const vint low = ((azimuth - half) & (FULL_TURN - 1)) >> sorted->bin_shift;
  const vint high = ((azimuth + half) & (FULL_TURN - 1)) >> sorted->bin_shift;
  const int32_t *starts = (const int32_t *)bins_of(sorted, station->number);
  const int n_bins = FULL_TURN >> sorted->bin_shift;
  const vint first = vilookup(starts, n_bins, low, vall());
  const vint end = vilookup(starts + 1, n_bins, high, vall());
  const vint count = end - first + viselect(vilt(high, low), visplat(station->count), visplat(0));
  const Window window = {first - station->first_slot, viselect(mask, count, visplat(0))};
  return window;
}

#define NO_HIT 0x70000000 /* the key of an immense distance */

HOT vint search_window(const TaggedPoint *hits, int n_hits, Line line, Window window,
                       bool only_free) {
  const Point origin = line_at(line, 0);
  vint nearest = visplat(NO_HIT), next = window.first, left = window.count;
  do {
    const vint run = vimin(vimin(left, n_hits - next), visplat(RUN));
    const PointIndices indices = point_indices(next);
    UNROLL for (int k = 0; k < RUN; k++) {
      const vmask in_run = vilt(visplat(k), run);
      const TaggedPoints hit = vgather_points(hits + k, indices, in_run);
      const vfloat dx = vfma(line.tx, hit.z, origin.x) - hit.x;
      const vfloat dy = vfma(line.ty, hit.z, origin.y) - hit.y;
      const vint key = vimin(nearest, make_key(vnorm2(dx, dy), next + k));
      nearest = viselect(only_free ? vand(in_run, is_free(hit.tag)) : in_run, key, nearest);
    }
    left -= run;
    next = viselect(vilt(next + run, visplat(n_hits)), next + run, visplat(0));
  } while (vany(vigt(left, visplat(0))));
  return nearest;
}

/* The key of the squared distance and number of the window's hit nearest to the line, or NO_HIT.
 * A GPU gets a copy of the loop that is known to read shared memory. */
HOT vint nearest_hit(const Station *station, Line line, Window window, bool only_free) {
  if (fits_stage(station->stage, station->count))
    return search_window((TaggedPoint *)stage_memory(station->stage), station->count, line, window,
                         only_free);
  return search_window(station->home, station->count, line, window, only_free);
}
