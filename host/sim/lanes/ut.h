/* The UT's response. Charge is spread over the strips that the path through the silicon covers. */
#pragma once

#include "host/sim/lanes/passage.h"
#include "host/sim/readout/layouts.h"

#define UT_THICKNESS 0.25f  /* mm */
#define UT_DIFFUSION 0.002f /* mm: half the width of the charge cloud */
#define UT_BEAM_HOLE 33.2f  /* mm: the radius cut from the innermost sensors */
#define UT_RAGGED_EDGE 3.5f /* mm beyond that, over which the efficiency rises */
#define UT_EFFICIENCY 0.994f
#define UT_FAST_PARTICLE_ADC 21.8f
#define UT_COUPLING 0.045f        /* the share of a strip's charge that each neighbour sees */
#define UT_KNOCK_ON_CHANCE 0.015f /* of an electron that carries charge sideways */
#define UT_SOFT_KNOCK_ON_CHANCE                                     \
  0.5f /* more of it, for the debris that surrounds a soft particle \
        */
#define UT_SOFT_MEV 250.0f
#define UT_KNOCK_ON_RANGE 0.12f /* mm: the scale of a 1/length^2 distribution */
#define UT_MAX_SPREAD 3.0f      /* mm */

/* Charge in a sector: its middle and spread in strips, and its sum. */
typedef struct {
  float middle[PASSAGES_AT_ONCE], adc[PASSAGES_AT_ONCE];
  Spreads spreads;
  int32_t key[PASSAGES_AT_ONCE];
} Charges;

HOT void knock_sideways(const Track *track, vmask seen, vfloat strip, vfloat per_pitch, int i,
                        Charges *knocked) {
  const vfloat chance =
      UT_KNOCK_ON_CHANCE + UT_SOFT_KNOCK_ON_CHANCE / (1 + vsquare(track->p * (1 / UT_SOFT_MEV)));
  const vmask knocks = vand(seen, vlt(draw_uniform(track->key, DRAW_KNOCK_ON), chance));
  const vfloat range =
      at_most(UT_KNOCK_ON_RANGE / draw_uniform(track->key, DRAW_RANGE), UT_MAX_SPREAD);
  const vfloat half_reach = range * per_pitch * (draw_uniform(track->key, DRAW_DIRECTION) - 0.5f);
  store(knocked->middle + i, strip + half_reach);
  store(knocked->adc + i, or_zero(knocks, UT_FAST_PARTICLE_ADC / UT_THICKNESS * range));
  set_spreads(&knocked->spreads, i, vabs(half_reach), UT_DIFFUSION * per_pitch);
  store_int(knocked->key + i, ~track->key);
}

HOT void cross_sectors(const UtLayout *layout, Passages *passages, int i, Charges *own,
                       Charges *knocked) {
  const Track track = track_of(passages, i);
  const Four across = LOAD_FOUR(layout->sectors, x0, passages->element + i);
  const Four upwards = LOAD_FOUR(layout->sectors, dz, passages->element + i);
  const Four strips = LOAD_FOUR(layout->sectors, per_pitch, passages->element + i);
  const vfloat x0 = across.a, per_dx = across.b, dx_dy = across.c, z0 = across.d;
  const vfloat dz_dt = upwards.a, y0 = upwards.b, dy_dt = upwards.c, per_height = upwards.d;
  const vfloat per_pitch = strips.a;
  const vmask reversed = above(strips.b, 0), cabled = above(strips.c, 0);

  const vfloat slope = track.tx - dx_dy * track.ty;
  const vfloat t_at_plane = (track.x - x0 - dx_dy * track.y) * per_dx, dz = z0 + dz_dt * t_at_plane;
  const vfloat x = track.x + track.tx * dz, y = track.y + track.ty * dz;
  const vfloat t = t_at_plane + slope * dz * per_dx;
  const vfloat along = (y - y0 - t * dy_dt) * per_height;
  const vfloat strip = vselect(reversed, (float)UT_STRIPS - t, t);
  const vfloat past_hole = vsqrt(norm2(x, y)) - UT_BEAM_HOLE;
  const vmask crossed = all_of(vand(vfirst(passages->count - i), above(past_hole, 0)),
                               in_range(along, vsplat(0), vsplat(1)),
                               in_range(strip, vsplat(-0.5f), vsplat(UT_STRIPS - 0.5f)));
  list_lanes(passages->crossed, &passages->n_crossed, i, crossed);

  const vfloat chance = at_most(past_hole * (1 / UT_RAGGED_EDGE), UT_EFFICIENCY);
  const vmask seen = vand(cabled, vlt(draw_uniform(track.key, DRAW_EFFICIENCY), chance));
  const vfloat path = vsqrt(1 + norm2(track.tx, track.ty));
  store(own->middle + i, strip);
  store(own->adc + i, or_zero(seen, UT_FAST_PARTICLE_ADC * path * track.loss));
  set_spreads(&own->spreads, i, at_most(UT_THICKNESS / 2 * vabs(slope), UT_MAX_SPREAD) * per_pitch,
              UT_DIFFUSION * per_pitch);
  store_int(own->key + i, track.key);
  knock_sideways(&track, seen, strip, per_pitch, i, knocked);
}

HOT void charge_strips(const Charges *charges, int i, uint32_t slot, uint32_t particle,
                       Deposits *deposits) {
  const Spreads *spreads = &charges->spreads;
  const float middle = charges->middle[i];
  const int first = max_int((int)(middle - spreads->outer[i] - 0.5f), 0);
  const int end = min_int((int)(middle + spreads->outer[i] + 2.5f), UT_STRIPS);
  deposits_make_room(deposits, UT_STRIPS + WIDEST_VECTOR);
  for (int strip = first; strip < end; strip += LANES) {
    const vfloat x = vto_float(viota(strip)) - middle;
    const vfloat own = share_up_to(spreads, i, x + 0.5f) - share_up_to(spreads, i, x - 0.5f);
    const vfloat of_three = share_up_to(spreads, i, x + 1.5f) - share_up_to(spreads, i, x - 1.5f);
    const vfloat adc = charges->adc[i] * (own + UT_COUPLING * (of_three - 3 * own));
    const vfloat noise = draw_bell(visplat(charges->key[i]), viota(DRAW_SERIES + strip));
    add_deposits(deposits, viota((int)slot * UT_STRIPS + strip), visplat((int32_t)particle),
                 adc + UT_NOISE_ADC * noise, vand(vfirst(end - strip), above(adc, UT_NOISE_ADC)));
  }
}

static void ut_response(const void *memory, Passages *passages, Deposits *deposits) {
  const UtLayout *layout = memory;
  Charges charges[2]; /* of the particle, and of an electron that it knocks on */
  FOR_VECTORS(i, passages->count) cross_sectors(layout, passages, i, &charges[0], &charges[1]);
  for (const Charges *kind = charges; kind < charges + COUNT_OF(charges); kind++) {
    for (int k = 0; k < passages->n_crossed; k++) {
      const int i = passages->crossed[k];
      if (kind->adc[i] > 0)
        charge_strips(kind, i, layout->sectors[passages->element[i]].slot, particle_of(passages, i),
                      deposits);
    }
  }
}
