/* Points in space that are stored whole, for searches in which each lane reads its own. A point is
 * one load on every target, where three columns would be three gathers. */
#pragma once

#include "device/portable/block.h"
#include "device/portable/lookup.h"

typedef struct __attribute__((aligned(16))) {
  float x, y, z;
  int32_t tag; /* for the caller's use */
} TaggedPoint;

/* One in each lane. */
typedef struct {
  vfloat x, y, z;
  vint tag;
} TaggedPoints;

/* An index for each lane, made ready for any number of gathers. */
typedef struct {
  int32_t words[LANES];
} PointIndices;

HOT PointIndices point_indices(vint index) {
  vint words = index * 4;
#if LANES > 1
  __asm__("" : "+m"(words)); /* loading each index back is cheaper than extracting it */
#endif
  PointIndices indices;
  UNROLL for (int lane = 0; lane < LANES; lane++) indices.words[lane] = LANE(words, lane);
  return indices;
}

HOT PointIndices consecutive_indices(void) {
  PointIndices indices;
  UNROLL for (int lane = 0; lane < LANES; lane++) indices.words[lane] = 4 * lane;
  return indices;
}

/* list[index]. A lane outside the mask gets any entry, but its index must be a valid one. */
HOT PointIndices listed_indices(const uint16_t *list, PointIndices at, vmask mask) {
  if (LANES == 1 && !vany(mask)) return point_indices(visplat(0));
  UNROLL for (int lane = 0; lane < LANES; lane++) at.words[lane] = 4 * list[at.words[lane] >> 2];
  return at;
}

/* from[index]. A lane outside the mask gets any value, but its index must be a valid one. */
HOT TaggedPoints vgather_points(const TaggedPoint *from, PointIndices at, UNUSED vmask mask) {
  TaggedPoints points = {vsplat(0), vsplat(0), vsplat(0), visplat(0)};
#ifdef SHUFFLE_PAIRS
  const float *words = (const float *)from;
  const vfloat a = load_runs(words, at.words), b = load_runs(words, at.words + 1);
  const vfloat c = load_runs(words, at.words + 2), d = load_runs(words, at.words + 3);
  const vfloat ab_low = SHUFFLE_PAIRS(a, b, 0x44), ab_high = SHUFFLE_PAIRS(a, b, 0xEE);
  const vfloat cd_low = SHUFFLE_PAIRS(c, d, 0x44), cd_high = SHUFFLE_PAIRS(c, d, 0xEE);
  points.x = SHUFFLE_PAIRS(ab_low, cd_low, 0x88);
  points.y = SHUFFLE_PAIRS(ab_low, cd_low, 0xDD);
  points.z = SHUFFLE_PAIRS(ab_high, cd_high, 0x88);
  points.tag = vbits(SHUFFLE_PAIRS(ab_high, cd_high, 0xDD));
#else
  if (LANES == 1 && !vany(mask)) return points;
  float x[LANES], y[LANES], z[LANES];
  int32_t tag[LANES];
  UNROLL for (int lane = 0; lane < LANES; lane++) {
    const TaggedPoint *point = from + (at.words[lane] >> 2);
    x[lane] = point->x, y[lane] = point->y, z[lane] = point->z, tag[lane] = point->tag;
  }
  points.x = vload(x, vall()), points.y = vload(y, vall()), points.z = vload(z, vall());
  points.tag = viload(tag, vall());
#endif
  return points;
}

/* to[index] = points, in every lane. Lanes with the same index may come in any order. */
HOT void vscatter_points(TaggedPoint *to, PointIndices at, TaggedPoints points) {
#ifdef SHUFFLE_PAIRS
  const vfloat tags = vfrom_bits(points.tag);
  const vfloat xy_low = SHUFFLE_PAIRS(points.x, points.y, 0x44);
  const vfloat xy_high = SHUFFLE_PAIRS(points.x, points.y, 0xEE);
  const vfloat zt_low = SHUFFLE_PAIRS(points.z, tags, 0x44);
  const vfloat zt_high = SHUFFLE_PAIRS(points.z, tags, 0xEE);
  const vfloat whole[4] = {SHUFFLE_PAIRS(xy_low, zt_low, 0x88), SHUFFLE_PAIRS(xy_low, zt_low, 0xDD),
                           SHUFFLE_PAIRS(xy_high, zt_high, 0x88),
                           SHUFFLE_PAIRS(xy_high, zt_high, 0xDD)};
  UNROLL for (int lane = 0; lane < LANES; lane++) memcpy(
      (float *)to + at.words[lane], (const float *)&whole[lane % 4] + lane / 4 * 4, sizeof *to);
#else
  UNROLL for (int lane = 0; lane < LANES; lane++) {
    const TaggedPoint point = {LANE(points.x, lane), LANE(points.y, lane), LANE(points.z, lane),
                               LANE(points.tag, lane)};
    to[at.words[lane] >> 2] = point;
  }
#endif
}

/* The tags of consecutive points. The array must have room for a whole vector. */
HOT vint vload_tags(const TaggedPoint *from, vmask mask) {
  return vgather_points(from, consecutive_indices(), mask).tag;
}

/* Three columns of a table, to gather from. Vectors are quicker with a copy of whole points. */
typedef struct {
  const float *x, *y, *z;
  TaggedPoint *whole;
} PointColumns;

HOT PointColumns point_columns(Block *block, const float *x, const float *y, const float *z,
                               int n) {
  const PointColumns columns = {x, y, z, LANES > 1 ? SCRATCH(block, TaggedPoint, n + LANES) : NULL};
  for (int i = 0; LANES > 1 && i < n; i += LANES) {
    const vmask valid = vfirst(n - i);
    const TaggedPoints points = {vload(x + i, valid), vload(y + i, valid), vload(z + i, valid),
                                 visplat(0)};
    vscatter_points(columns.whole + i, consecutive_indices(), points);
  }
  return columns;
}

/* As vgather_points(), with tags of 0. */
HOT TaggedPoints vgather_columns(PointColumns columns, PointIndices at, vmask mask) {
  if (LANES > 1) return vgather_points(columns.whole, at, mask);
  const vint row = visplat(at.words[0] >> 2);
  const TaggedPoints points = {vgather(columns.x, row, mask), vgather(columns.y, row, mask),
                               vgather(columns.z, row, mask), visplat(0)};
  return points;
}
