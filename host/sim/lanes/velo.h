/* The VELO's response. Drops of charge are laid in short steps along the path through the silicon,
 * and diffuse a few micrometres. Now and then a knock-on electron wanders off along the sensor. */
#pragma once

#include "host/sim/lanes/passage.h"
#include "host/sim/readout/layouts.h"

#define VELO_THICKNESS 0.2f    /* mm */
#define VELO_DIFFUSION 0.0055f /* mm: half the side of the charge cloud */
#define DROP_STEP 0.014f       /* mm along the sensor */
#define VELO_KNOCK_ON_CHANCE 0.02f
#define VELO_KNOCK_ON_RANGE 0.03f /* mm: the scale of a 1/length^2 distribution */
#define VELO_KNOCK_ON_CHARGE 8.0f /* for each mm */
#define VELO_KNOCK_ON_BEND 0.3f   /* radians in each step */

enum { MAX_DROPS = 200, DROPS_AT_ONCE = 16 * WIDEST_VECTOR };
enum { DROP_ROOM = DROPS_AT_ONCE + 2 * MAX_DROPS + WIDEST_VECTOR };

/* Ways through sensors: their middles, and the step from one drop to the next. */
typedef struct {
  float u[PASSAGES_AT_ONCE], v[PASSAGES_AT_ONCE], du[PASSAGES_AT_ONCE], dv[PASSAGES_AT_ONCE];
  float charge[PASSAGES_AT_ONCE]; /* of each drop, as a share of a fast particle's */
  int32_t drops[PASSAGES_AT_ONCE], knocks_on[PASSAGES_AT_ONCE], key[PASSAGES_AT_ONCE];
} Paths;

typedef struct {
  int count;
  float u[DROP_ROOM], v[DROP_ROOM], charge[DROP_ROOM];
  int32_t sensor[DROP_ROOM], particle[DROP_ROOM];
} Drops;

HOT vmask is_in_sensor(const VeloLayout *layout, vfloat u, vfloat v) {
  return vand(in_range(u, vsplat(0), vsplat(layout->width)),
              in_range(v, vsplat(0), vsplat(VELO_ROWS * VELO_PITCH)));
}

HOT vfloat along_axis(Four axis, vfloat x, vfloat y, vfloat z) {
  return axis.a * x + axis.b * y + axis.c * z;
}

HOT void cross_sensors(const VeloLayout *layout, Passages *passages, int i, Paths *paths) {
  const Track track = track_of(passages, i);
  const Four a = LOAD_FOUR(layout->sensors, u_axis, passages->element + i);
  const Four b = LOAD_FOUR(layout->sensors, v_axis, passages->element + i);
  const Four normal = LOAD_FOUR(layout->sensors, normal, passages->element + i);
  const vfloat x = track.x - a.d, y = track.y - b.d, z = -normal.d, one = vsplat(1);
  const vfloat per_depth = 1 / along_axis(normal, track.tx, track.ty, one);
  const vfloat depth = along_axis(normal, x, y, z);
  const vfloat tu = along_axis(a, track.tx, track.ty, one) * per_depth;
  const vfloat tv = along_axis(b, track.tx, track.ty, one) * per_depth;
  const vfloat u = along_axis(a, x, y, z) - tu * depth, v = along_axis(b, x, y, z) - tv * depth;
  list_lanes(passages->crossed, &passages->n_crossed, i,
             vand(vfirst(passages->count - i), is_in_sensor(layout, u, v)));

  const vfloat slope2 = norm2(tu, tv);
  const vint drops =
      1 + vto_int(vclamp(VELO_THICKNESS / DROP_STEP * vsqrt(slope2), 0, MAX_DROPS - 1));
  const vfloat share = 1 / vto_float(drops);
  store(paths->u + i, u);
  store(paths->v + i, v);
  store(paths->du + i, VELO_THICKNESS * tu * share);
  store(paths->dv + i, VELO_THICKNESS * tv * share);
  store(paths->charge + i, track.loss * vsqrt(1 + slope2) * share);
  store_int(paths->drops + i, drops);
  store_int(paths->knocks_on + i,
            flag_of(below(draw_uniform(track.key, DRAW_KNOCK_ON), VELO_KNOCK_ON_CHANCE)));
  store_int(paths->key + i, track.key);
}

HOT void drop_along_path(const Paths *paths, int i, int32_t sensor, int32_t particle,
                         Drops *drops) {
  const int count = paths->drops[i];
  FOR_VECTORS(step, count) {
    const vfloat from_middle = vto_float(viota(step)) - 0.5f * (float)(count - 1);
    const int at = drops->count + step;
    store(drops->u + at, paths->u[i] + paths->du[i] * from_middle);
    store(drops->v + at, paths->v[i] + paths->dv[i] * from_middle);
    store(drops->charge + at, vsplat(paths->charge[i]));
    store_int(drops->sensor + at, visplat(sensor));
    store_int(drops->particle + at, visplat(particle));
  }
  drops->count += count;
}

/* Each step follows from the last, so all lanes do the same. */
APART void knock_on(const Paths *paths, int i, int32_t sensor, int32_t particle, Drops *drops) {
  const vint key = visplat(paths->key[i]);
  const vfloat range = VELO_KNOCK_ON_RANGE / draw_uniform(key, DRAW_RANGE);
  vfloat u = vsplat(paths->u[i]), v = vsplat(paths->v[i]), du, dv;
  draw_azimuth(key, DRAW_DIRECTION, &du, &dv);
  for (int step = 0; step < MAX_DROPS && (float)step * DROP_STEP < LANE(range, 0); step++) {
    const vfloat bend = VELO_KNOCK_ON_BEND * draw_bell(key, visplat(DRAW_SERIES + step));
    const vfloat scale = 1 / vsqrt(1 + bend * bend), turned_du = (du - bend * dv) * scale;
    dv = (dv + bend * du) * scale;
    du = turned_du;
    u += DROP_STEP * du;
    v += DROP_STEP * dv;
    const int at = drops->count++;
    drops->u[at] = LANE(u, 0);
    drops->v[at] = LANE(v, 0);
    drops->charge[at] = VELO_KNOCK_ON_CHARGE * DROP_STEP;
    drops->sensor[at] = sensor;
    drops->particle[at] = particle;
  }
}

/* Along one axis, for each drop: the share that leaves its pixel, and the way to the pixel that it
 * goes to, in channels. That is 0 at a sensor's edge. */
typedef struct {
  float share[DROP_ROOM];
  int32_t way[DROP_ROOM];
} Spills;

HOT void spill(Spills *spills, int i, vfloat from_low, vfloat to_high, vint pixel, int pixels,
               int stride) {
  const vmask downwards = vlt(from_low, to_high);
  const vmask at_edge = vieq(pixel, viselect(downwards, visplat(0), visplat(pixels - 1)));
  store(spills->share + i, at_least(0.5f - vmin(from_low, to_high) * (0.5f / VELO_DIFFUSION), 0));
  store_int(spills->way + i,
            viselect(at_edge, visplat(0), viselect(downwards, visplat(-stride), visplat(stride))));
}

/* Returns the drops' channels. Those outside the sensor lose their charge. */
HOT vint find_pixels(const VeloLayout *layout, Drops *drops, int i, Spills *across, Spills *up) {
  const vfloat u = load(drops->u + i), v = load(drops->v + i);
  const vmask inside = vand(vfirst(drops->count - i), is_in_sensor(layout, u, v));
  store(drops->charge + i, or_zero(inside, load(drops->charge + i)));
  int32_t bins[LANES];
  store_int(bins, vto_int(vclamp(u * (COLUMN_BINS / layout->width), 0, COLUMN_BINS - 1)));
  const Four bin = LOAD_FOUR(layout->bins, edges, bins);
  const vmask second = vge(u, bin.b);
  const vint column = vto_int(bin.d) + flag_of(second);
  const vint row = vto_int(vclamp(v * (1 / VELO_PITCH), 0, VELO_ROWS - 1));
  const vfloat in_row = v - vto_float(row) * VELO_PITCH;
  spill(across, i, u - vselect(second, bin.b, bin.a), vselect(second, bin.c, bin.b) - u, column,
        VELO_COLUMNS, VELO_ROWS);
  spill(up, i, in_row, VELO_PITCH - in_row, row, VELO_ROWS, 1);
  return load_int(drops->sensor + i) * SENSOR_CHANNELS + column * VELO_ROWS + row;
}

/* The part of each drop that stays, or else spills. It moves `channel` along. */
HOT vfloat part_of(const Spills *spills, int i, bool spilt, vint *channel) {
  if (!spilt) return 1 - load(spills->share + i);
  *channel += load_int(spills->way + i);
  return or_zero(vnot(has_value(load_int(spills->way + i), 0)), load(spills->share + i));
}

static void lay_drops(const VeloLayout *layout, Drops *drops, Deposits *deposits) {
  enum { CORNERS = 4 };
  int32_t channels[DROP_ROOM];
  Spills across, up;
  FOR_VECTORS(i, drops->count) store_int(channels + i, find_pixels(layout, drops, i, &across, &up));
  deposits_make_room(deposits, (size_t)CORNERS * DROP_ROOM);
  UNROLL for (int corner = 0; corner < CORNERS; corner++) {
    FOR_VECTORS(i, drops->count) {
      vint channel = load_int(channels + i);
      const vfloat in_column = load(drops->charge + i) * part_of(&across, i, corner & 1, &channel);
      const vfloat charge = in_column * part_of(&up, i, corner & 2, &channel);
      add_deposits(deposits, channel, load_int(drops->particle + i), charge, above(charge, 0));
    }
  }
  drops->count = 0;
}

static void velo_response(const void *memory, Passages *passages, Deposits *deposits) {
  const VeloLayout *layout = memory;
  Paths paths;
  Drops drops = {0};
  FOR_VECTORS(i, passages->count) cross_sensors(layout, passages, i, &paths);
  for (int k = 0; k < passages->n_crossed; k++) {
    const int i = passages->crossed[k];
    const int32_t particle = (int32_t)particle_of(passages, i);
    drop_along_path(&paths, i, passages->element[i], particle, &drops);
    if (paths.knocks_on[i]) knock_on(&paths, i, passages->element[i], particle, &drops);
    if (drops.count >= DROPS_AT_ONCE) lay_drops(layout, &drops, deposits);
  }
  lay_drops(layout, &drops, deposits);
}
