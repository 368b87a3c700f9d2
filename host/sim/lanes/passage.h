/* What the responses of the three trackers have in common. */
#pragma once

#include "host/sim/lanes/lanes.h"
#include "host/sim/readout/deposits.h"

/* The random numbers of a passage. Those from DRAW_SERIES on are for its channels or steps. */
enum {
  DRAW_PEAK = 1,
  DRAW_TAIL,
  DRAW_EFFICIENCY,
  DRAW_KNOCK_ON,
  DRAW_RANGE,
  DRAW_DIRECTION,
  DRAW_SERIES
};

typedef struct {
  vfloat x, y, tx, ty, p;
  vfloat loss; /* as deposits.h describes it */
  vint key;
} Track;

HOT Track track_of(const Passages *passages, int i) {
  const Four line = LOAD_FOUR(passages->crossings, x, passages->crossing + i);
  const Four particle = LOAD_FOUR(passages->crossings, charge, passages->crossing + i);
  const vfloat charge = particle.a, mass = particle.b, p = particle.c;
  const vuint number = (vuint)load_int(passages->crossing + i) * MAX_ELEMENTS +
                       (vuint)load_int(passages->element + i);
  const vint key = draw(visplat((int32_t)passages->key), (vint)number);
  const vfloat peak = LOSS_PEAK_START + LOSS_PEAK_WIDTH * draw_uniform(key, DRAW_PEAK);
  const vfloat tail = LOSS_TAIL_SCALE / (LOSS_RAREST + draw_uniform(key, DRAW_TAIL));
  const vfloat slowness = at_most(1 + vsquare(mass / p), MAX_SLOWNESS);
  return (Track){line.a, line.b, line.c, line.d, p, vsquare(charge) * slowness * (peak + tail),
                 key};
}

HOT uint32_t particle_of(const Passages *passages, int i) {
  return passages->crossings[passages->crossing[i]].particle;
}

/* There must be room for a whole vector. */
HOT void add_deposits(Deposits *deposits, vint channel, vint particle, vfloat amount, vmask mask) {
  const size_t count = deposits->count;
  store_int(deposits->channel + count, vicompress(channel, mask));
  store_int(deposits->particle + count, vicompress(particle, mask));
  store_int(deposits->amount + count, vicompress(vbits(amount), mask));
  deposits->count = count + (size_t)vcount(mask);
}

/* A signal spread evenly over +-half_length, and each part of it then evenly over +-blur. */
typedef struct {
  float outer[PASSAGES_AT_ONCE], inner[PASSAGES_AT_ONCE]; /* half widths at its foot and top */
  float scale[PASSAGES_AT_ONCE];
} Spreads;

HOT void set_spreads(Spreads *spreads, int i, vfloat half_length, vfloat blur) {
  const vfloat length = vmax(half_length, blur * 0.01f);
  store(spreads->outer + i, length + blur);
  store(spreads->inner + i, vabs(length - blur));
  store(spreads->scale + i, 0.125f / (length * blur));
}

/* The share of signal i that lies between its middle and `x`, with the sign of `x`. */
HOT vfloat share_up_to(const Spreads *spreads, int i, vfloat x) {
  const vfloat beyond = vsquare(at_least(spreads->outer[i] - vabs(x), 0)) -
                        vsquare(at_least(spreads->inner[i] - vabs(x), 0));
  return signed_by(0.5f - beyond * spreads->scale[i], x);
}
