/* Part of tracking.c: a station, which is two modules that surround the beam, and straight lines
 * through its hits. */
#pragma once

#include "device/portable/lists.h"
#include "device/portable/points.h"

enum { VELO_STATIONS = VELO_MODULES / 2 };

/* The sensors cover the ring between these radii, with margins, in mm. */
#define INNER_REACH 3.5f
#define OUTER_REACH 55.0f
/* Every track leaves a hit between a square around the beam, standing on a corner, and a circle. */
#define SURE_HALF_DIAGONAL 7.9f
#define SURE_RADIUS 27.0f
/* The modules meet along the diagonals x + y = this and minus this, above and below the beam. */
#define SEAM_OFFSET 7.2f

/* A station's share of hits in one mm^2 falls with the radius as DENSITY / (r^2 + CORE^2). About
 * FREE_SHARE of them belong to no live track, and so could be taken by mistake. */
#define HIT_DENSITY 0.085f
#define HIT_DENSITY_CORE 5.0f
#define FREE_SHARE 0.4f

/* A list that is appended to needs room for a whole vector past its end. */
#define LIST(block, Type, capacity) SCRATCH(block, Type, (capacity) + LANES)

typedef struct {
  vfloat x, y, z;
} Point;

typedef struct {
  vfloat x, y, z, tx, ty;
} Line;

/* A key is a float that is not negative, with a hit's number in place of its low half. Keys compare
 * as integers, so one minimum finds both the least value and its hit, and ties cannot happen. */
enum { KEY_HIT_BITS = 16, KEY_HIT_MASK = (1 << KEY_HIT_BITS) - 1 };

HOT vint make_key(vfloat value, vint hit) { return vmerge_bits(KEY_HIT_MASK, hit, vbits(value)); }
HOT vint key_hit(vint key) { return key & (int)KEY_HIT_MASK; }
HOT vfloat key_value(vint key) { return vfrom_bits(key & ~(int)KEY_HIT_MASK); }

/* Past either end there is no station, and no line reaches its z. */
HOT float station_z(const VeloGeometry *geometry, int station) {
  if (station < 0 || station >= VELO_STATIONS) return NAN;
  return 0.5f * (geometry->module_z[2 * station] + geometry->module_z[2 * station + 1]);
}

/* How unlikely it is for a track to leave no hit there. */
HOT float station_gap_penalty(const Args *a, int station) {
  return a->geometry->incomplete_stations >> station & 1 ? 1 : a->gap_penalty;
}

HOT int station_start(VeloHits hits, int station) { return GROUP_START(hits, 2 * station); }
HOT int station_hits(VeloHits hits, int station) {
  return station_start(hits, station + 1) - station_start(hits, station);
}

HOT Point point_of(TaggedPoints hit) {
  const Point point = {hit.x, hit.y, hit.z};
  return point;
}

HOT vfloat slope2(Line line) { return vnorm2(line.tx, line.ty); }

/* The line starts at `to`, which lies upstream by 1 / `per_lever`. */
HOT Line line_through(Point from, Point to, vfloat per_lever) {
  const Line line = {to.x, to.y, to.z, (from.x - to.x) * per_lever, (from.y - to.y) * per_lever};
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

/* Whether the line may hit a station at z, without having crossed the beam on its way. */
HOT vmask can_reach(Line line, float z) {
  const Point point = line_at(line, z);
  const vfloat radius2 = vnorm2(point.x, point.y);
  const vmask in_ring =
      vand(vgt(radius2, vsplat(square(INNER_REACH))), vlt(radius2, vsplat(square(OUTER_REACH))));
  return vand(in_ring, vgt(vfma(point.x, line.x, point.y * line.y), vsplat(0)));
}

HOT vmask must_hit(Line line, float z) {
  const Point point = line_at(line, z);
  return vand(vgt(vabs(point.x) + vabs(point.y), vsplat(SURE_HALF_DIAGONAL)),
              vlt(vnorm2(point.x, point.y), vsplat(square(SURE_RADIUS))));
}

/* The squared distance from the point within which one of so many unrelated hits is expected. */
HOT vfloat spacing2(Point point, float n_hits) {
  return (vnorm2(point.x, point.y) + square(HIT_DENSITY_CORE)) * (1 / (PI * HIT_DENSITY * n_hits));
}
