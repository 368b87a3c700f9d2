/* The SciFi's response. Light is spread over the channels that the path through the mat covers,
 * with the fluctuations of a few photo-electrons. */
#pragma once

#include "host/sim/lanes/passage.h"
#include "host/sim/readout/layouts.h"

#define MAT_THICKNESS 1.3f    /* mm: six layers of fibres */
#define MAT_BLUR 0.245f       /* mm: the fibres' radius, and light that crosses between them */
#define PHOTO_ELECTRONS 15.0f /* from a fast particle at right angles */
#define FAINTEST 0.5f         /* less than this is no photon at all */
#define DIM_CHANCE 0.017f     /* of too little light: the particle slips between fibres */
#define MAT_MAX_SLOPE 20.0f

enum { MAT_DIES = 2 * MAT_SIPMS };

/* Light in a mat: its middle and spread across the fibres, and its photo-electrons. */
typedef struct {
  float u[PASSAGES_AT_ONCE], amount[PASSAGES_AT_ONCE];
  Spreads spreads;
  int32_t key[PASSAGES_AT_ONCE], die[PASSAGES_AT_ONCE];
  float sipm_pitch[PASSAGES_AT_ONCE], pitch[PASSAGES_AT_ONCE], second_die_u[PASSAGES_AT_ONCE];
  /* In the die whose turn it is: the middle from its edge, and the channels that are reached. */
  float middle[PASSAGES_AT_ONCE];
  int32_t first[PASSAGES_AT_ONCE], end[PASSAGES_AT_ONCE];
} Flashes;

HOT void cross_mats(const SciFiLayout *layout, Passages *passages, int i, Flashes *flashes) {
  const Track track = track_of(passages, i);
  const Four across = LOAD_FOUR(layout->mats, x0, passages->element + i);
  const Four tilts = LOAD_FOUR(layout->mats, dz_du, passages->element + i);
  const Four sizes = LOAD_FOUR(layout->mats, height, passages->element + i);
  const vfloat x0 = across.a, du_dx = across.b, dx_dy = across.c, z0 = across.d;
  const vfloat dz_du = tilts.a, dz_dy = tilts.b, y_mirror = tilts.c, dy_du = tilts.d;
  const vfloat height = sizes.a, sipm_pitch = sizes.b, pitch = sizes.c;

  const vfloat slope = track.tx - dx_dy * track.ty;
  const vfloat u_at_plane = (track.x - x0 - dx_dy * track.y) * du_dx;
  const vfloat dz = (z0 + dz_du * u_at_plane + dz_dy * track.y) * (1 + dz_dy * track.ty);
  vfloat u = u_at_plane + slope * dz * du_dx;
  const vfloat along = track.y + track.ty * dz - y_mirror - u * dy_du;
  const vfloat width = (float)MAT_SIPMS * sipm_pitch;
  const vmask crossed = all_of(vfirst(passages->count - i), in_range(u, vsplat(0), width),
                               above(along * (height - along), 0));
  list_lanes(passages->crossed, &passages->n_crossed, i, crossed);

  if (layout->geometry->has_x_shifts) {
    const vint channel = vto_int(vclamp(u / width, 0, 1) * (float)(SCIFI_MAT_CHANNELS - 1));
    u -= du_dx * vgather(layout->geometry->x_shift,
                         load_int(passages->element + i) * SCIFI_MAT_CHANNELS + channel, crossed);
  }
  const vfloat path = at_most(vsqrt(1 + norm2(track.tx, track.ty)), MAT_MAX_SLOPE);
  const vmask is_bright = above(draw_uniform(track.key, DRAW_EFFICIENCY), DIM_CHANCE);
  store(flashes->u + i, u);
  store(flashes->amount + i, or_zero(is_bright, PHOTO_ELECTRONS * path * track.loss));
  set_spreads(&flashes->spreads, i, MAT_THICKNESS / 2 * at_most(vabs(slope), MAT_MAX_SLOPE),
              vsplat(MAT_BLUR));
  store_int(flashes->key + i, track.key);
  const vfloat low = u - load(flashes->spreads.outer + i);
  const vint sipm = vto_int(vclamp(low / sipm_pitch, 0, MAT_SIPMS));
  const vmask past_first =
      vgt(low - vto_float(sipm) * sipm_pitch, (float)SCIFI_DIE_CHANNELS * pitch);
  store_int(flashes->die + i, viselect(crossed, 2 * sipm + flag_of(past_first), visplat(MAT_DIES)));
  store(flashes->sipm_pitch + i, sipm_pitch);
  store(flashes->pitch + i, pitch);
  store(flashes->second_die_u + i, sizes.d);
}

/* Returns those whose light reaches the die that lies `further` on from their first. */
HOT vmask find_channels(Flashes *flashes, int i, int further) {
  const vint die = load_int(flashes->die + i) + further;
  const vfloat edge = vto_float(die >> 1) * load(flashes->sipm_pitch + i) +
                      vto_float(die & 1) * load(flashes->second_die_u + i);
  const vfloat middle = load(flashes->u + i) - edge, reach = load(flashes->spreads.outer + i);
  const vfloat per_mm = 1 / load(flashes->pitch + i);
  store(flashes->middle + i, middle);
  store_int(flashes->first + i, vto_int(vclamp((middle - reach) * per_mm, 0, SCIFI_DIE_CHANNELS)));
  store_int(flashes->end + i,
            vto_int(vclamp((middle + reach) * per_mm + 1, 0, SCIFI_DIE_CHANNELS)));
  return vand(vilt(die, visplat(MAT_DIES)), above(middle + reach, 0));
}

HOT void light_die(const Flashes *flashes, int i, int further, int first_channel, uint32_t particle,
                   Deposits *deposits) {
  const float pitch = flashes->pitch[i];
  /* Counted from the first channel that is lit, so that the cabling changes no fluctuation. */
  const int draw = DRAW_SERIES + further * SCIFI_DIE_CHANNELS - flashes->first[i];
  for (int channel = flashes->first[i]; channel < flashes->end[i]; channel += LANES) {
    const vfloat edge = vto_float(viota(channel)) * pitch - flashes->middle[i];
    const vfloat share =
        share_up_to(&flashes->spreads, i, edge + pitch) - share_up_to(&flashes->spreads, i, edge);
    const vint channels = viota(channel) + first_channel;
    const vfloat mean = flashes->amount[i] * vabs(share);
    const vfloat seen =
        mean + vsqrt(mean) * draw_bell(visplat(flashes->key[i]), viota(channel + draw));
    add_deposits(deposits, channels, visplat((int32_t)particle), seen,
                 vand(vilt(viota(channel), visplat(flashes->end[i])), above(seen, FAINTEST)));
  }
}

static void scifi_response(const void *memory, Passages *passages, Deposits *deposits) {
  const SciFiLayout *layout = memory;
  Flashes flashes;
  FOR_VECTORS(i, passages->count) cross_mats(layout, passages, i, &flashes);
  for (int further = 0, count = 1; count > 0; further++) {
    int32_t lit[PASSAGES_AT_ONCE + WIDEST_VECTOR];
    count = 0;
    FOR_VECTORS(i, passages->count) list_lanes(lit, &count, i, find_channels(&flashes, i, further));
    deposits_make_room(deposits, (size_t)count * SCIFI_DIE_CHANNELS + WIDEST_VECTOR);
    Deposits columns = *deposits; /* a copy that no store can touch stays in registers */
    for (int k = 0; k < count; k++) {
      const int i = lit[k], die = flashes.die[i] + further;
      const int link = layout->mats[passages->element[i]].links[die >> 1];
      if (link != NOT_CABLED)
        light_die(&flashes, i, further, (2 * link + (die & 1)) * SCIFI_DIE_CHANNELS,
                  particle_of(passages, i), &columns);
    }
    deposits->count = columns.count;
  }
}
