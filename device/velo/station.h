/* Part of tracking.c: a station, which is two modules that surround the beam, and straight lines
 * through its hits. */
#pragma once

enum { VELO_STATIONS = VELO_MODULES / 2 };
enum { FREE = -1 }; /* the owner of a hit that is on no track */

/* The sensors cover the ring between these radii, with margins, in mm. */
#define INNER_REACH 3.5f
#define OUTER_REACH 55.0f
/* Every track leaves a hit between a square around the beam, standing on a corner, and a circle. */
#define SURE_HALF_DIAGONAL 7.9f
#define SURE_RADIUS 27.0f
/* The two modules meet along the diagonals x + y = this and minus this, above and below the beam.
 */
#define SEAM_OFFSET 7.2f

/* A station's share of hits in one mm^2 falls with the radius as DENSITY / (r^2 + CORE^2). About
 * FREE_SHARE of them belong to no live track, and so could be taken by mistake. */
#define HIT_DENSITY 0.085f
#define HIT_DENSITY_CORE 5.0f
#define FREE_SHARE 0.4f

/* Some hits of a station, each with its index in the station. */
typedef struct {
  float *x, *y, *z;
  int32_t *index;
  int count;
} HitList;

typedef struct {
  HitList hits;
  int first_row;
  float z;
  float gap_penalty; /* how unlikely it is for a track to leave no hit here */
  int silent_sides;  /* bit 0 for the even module, bit 1 for the odd one: see silent.h */
} Station;

typedef struct {
  vfloat x, y, z;
} Point;

typedef struct {
  vfloat x, y, z, tx, ty;
} Line;

/* A key is a float that is not negative, with an index in place of its last bits. Keys compare as
 * integers, so one minimum finds both the least value and its index, and ties cannot happen. */
enum { KEY_INDEX_MASK = (1 << 12) - 1, NO_KEY = 0x70000000 };

HOT vint make_key(vfloat value, vint index) {
  return vmerge_bits(KEY_INDEX_MASK, index, vbits(value));
}
HOT vint key_index(vint key) { return key & (int)KEY_INDEX_MASK; }
HOT vfloat key_value(vint key) { return vfrom_bits(key & ~(int)KEY_INDEX_MASK); }

/* Past either end there is no station, and no line reaches its z. */
HOT float station_z(const VeloGeometry *geometry, int station) {
  if (station < 0 || station >= VELO_STATIONS) return NAN;
  return 0.5f * (geometry->module_z[2 * station] + geometry->module_z[2 * station + 1]);
}

HOT float station_gap_penalty(const Args *a, int station) {
  return a->geometry->incomplete_stations >> station & 1 ? 1 : a->gap_penalty;
}

/* `indices` are 0, 1, 2 and so on. */
HOT Station open_station(const Args *a, VeloHits hits, int32_t *indices, uint64_t silent,
                         int station) {
  const int first = GROUP_START(hits, 2 * station), n = GROUP_START(hits, 2 * station + 2) - first;
  const Station opened = {{hits.x + first, hits.y + first, hits.z + first, indices, n},
                          first,
                          station_z(a->geometry, station),
                          station_gap_penalty(a, station),
                          (int)(silent >> 2 * station & 3)};
  return opened;
}

HOT Point listed_hit(const HitList *hits, vint place, vmask mask) {
  const Point point = {vlookup(hits->x, hits->count, place, mask),
                       vlookup(hits->y, hits->count, place, mask),
                       vlookup(hits->z, hits->count, place, mask)};
  return point;
}

HOT void fill(int32_t *array, int count, int32_t value) {
  FOR_LANES(i, count) vistore(array + i, visplat(value), vfirst(count - i));
}

HOT vfloat slope2(Line line) { return vnorm2(line.tx, line.ty); }

/* The line starts at `to`. */
HOT Line line_through(Point from, Point to) {
  const vfloat per_z = 1 / (to.z - from.z);
  const Line line = {to.x, to.y, to.z, (to.x - from.x) * per_z, (to.y - from.y) * per_z};
  return line;
}

HOT Point line_at_each(Line line, vfloat z) {
  const vfloat dz = z - line.z;
  const Point point = {vfma(line.tx, dz, line.x), vfma(line.ty, dz, line.y), z};
  return point;
}
HOT Point line_at(Line line, float z) { return line_at_each(line, vsplat(z)); }

HOT vmask on_odd_side(vfloat x, vfloat y) {
  return vgt(x + y, vselect(vgt(y, x), vsplat(SEAM_OFFSET), vsplat(-SEAM_OFFSET)));
}

/* Of two values, for the even and the odd side, that for the side where the line starts. */
HOT vfloat on_side_of(Line line, const float values[2]) {
  if (float_bits(values[0]) == float_bits(values[1])) return vsplat(values[0]);
  return vselect(on_odd_side(line.x, line.y), vsplat(values[1]), vsplat(values[0]));
}

HOT vmask meets_silent_module(Line line, const Station *station) {
  if (!station->silent_sides) return vnot(vall());
  const Point point = line_at(line, station->z);
  const vint side = viselect(on_odd_side(point.x, point.y), visplat(2), visplat(1));
  return vine(side & station->silent_sides, visplat(0));
}

/* Whether the line may hit a station at z, without having crossed the beam on its way. */
HOT vmask can_reach(Line line, float z) {
  const Point point = line_at(line, z);
  const vfloat radius2 = vnorm2(point.x, point.y);
  const vmask in_ring =
      vand(vgt(radius2, vsplat(square(INNER_REACH))), vlt(radius2, vsplat(square(OUTER_REACH))));
  return vand(in_ring, vgt(vfma(point.x, line.x, point.y * line.y), vsplat(0)));
}

HOT vmask must_hit(Line line, vfloat z) {
  const Point point = line_at_each(line, z);
  return vand(vgt(vabs(point.x) + vabs(point.y), vsplat(SURE_HALF_DIAGONAL)),
              vlt(vnorm2(point.x, point.y), vsplat(square(SURE_RADIUS))));
}

/* How many of a station's unrelated hits are expected as near to the point as this one. */
HOT vfloat chance_of_hit(const Args *a, Point point, vfloat distance2, float n_candidates) {
  const vfloat area = (distance2 + square(a->min_distance_mm)) * PI;
  return area * (n_candidates * HIT_DENSITY) /
         (vnorm2(point.x, point.y) + square(HIT_DENSITY_CORE));
}
