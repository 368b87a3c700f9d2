/* Where a track is expected in the UT.
 *
 * A road is a fan of lines. A long track's fan opens from where it scattered before the UT, and a
 * seed's from the middle of the magnet: either way, a track that is off by d in x at the UT's
 * middle is off by `lever` times d in tx. */
#pragma once

#include "device/portable/block.h"
#include "device/ut/path.h"

#define UT_FIELD_MEV_PER_MM 0.042f /* the kick within the UT */

typedef struct {
  UtState state;
  vfloat lever;
  vfloat var_x, var_y, var_tx; /* the last for a given x */
} Road;

/* Of a hit about a smooth track: the strips' resolution, and the scattering between layers. */
#define STRIP_RESOLUTION_MM 0.05f
#define HIT_SCATTER_MEV_MM 170.0f
HOT vfloat hit_variance(vfloat curvature) {
  return spread2(curvature, STRIP_RESOLUTION_MM, HIT_SCATTER_MEV_MM);
}

HOT Road load_road(const UtRoads *roads, int r, vmask live) {
  const Road road = {{vload(roads->x + r, live), vload(roads->y + r, live),
                      vload(roads->tx + r, live), vload(roads->ty + r, live),
                      vload(roads->curvature + r, live)},
                     vload(roads->lever + r, live),
                     vload(roads->var_x + r, live),
                     vload(roads->var_y + r, live),
                     vload(roads->var_tx + r, live)};
  return road;
}

/* The search fills the other columns. */
HOT void append_road(const UtRoads *roads, vint track, Road road, Append at) {
  viappend(roads->track, track, at);
  vappend(roads->x, road.state.x, at);
  vappend(roads->y, road.state.y, at);
  vappend(roads->tx, road.state.tx, at);
  vappend(roads->ty, road.state.ty, at);
  vappend(roads->curvature, road.state.curvature, at);
  vappend(roads->lever, road.lever, at);
  vappend(roads->var_x, road.var_x, at);
  vappend(roads->var_y, road.var_y, at);
  vappend(roads->var_tx, road.var_tx, at);
}

/* Two layers' hits in one word: a track has a front word and a back word. */
enum { NO_HITS_WORD = -1 };
typedef struct {
  vint front, back;
} HitWords;

HOT HitWords load_hit_words(const UtRoads *roads, int r, vmask live) {
  const HitWords words = {viload(roads->front_hits + r, live), viload(roads->back_hits + r, live)};
  return words;
}

HOT vint hit_in_layer(HitWords words, int layer) {
  return (layer < 2 ? words.front : words.back) >> (layer % 2 * 16) & 0xFFFF;
}

HOT vmask is_hit(vint row, vmask live) { return vand(live, vine(row, visplat(NO_UT_HIT))); }

HOT vmask has_hits(HitWords words, vmask live) {
  return vand(live, vine(words.front, visplat(NO_HITS_WORD)));
}

/* Writes a row of a column of `ut_hits`. */
DEVICE void write_hit_rows(uint16_t (*rows)[UT_LAYERS], int row, int32_t front, int32_t back) {
  const int32_t words[] = {front, back};
  memcpy(rows[row], words, sizeof words);
}
