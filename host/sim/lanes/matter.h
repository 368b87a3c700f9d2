/* What matter does to every charged particle that crosses it. What happens only now and then is
 * left to interactions.c: each particle is given an optical depth, and is listed when that is used
 * up. */
#pragma once

#include "host/sim/lanes/fly.h"

#define IONISATION_MEV_CM2_PER_GRAM 1.6f  /* for a minimum-ionising particle */
#define KNOCK_ON_MEV_CM2_PER_GRAM 0.0768f /* K Z / 2A */
#define LEAST_KNOCKING_BETA_GAMMA 0.95f   /* a slower particle gives no electron MIN_KINETIC_MEV */

/* Beyond three standard deviations, single scattering takes over with a tail in 1 / angle^2. It
 * ends where the nucleus is no longer a point. */
#define HARD_SCATTER_CHANCE 0.022f
#define HARD_SCATTER_SIGMAS 3.0f
#define MAX_SCATTER_MEV 100.0f

/* The random numbers of a step. The last is the key of the next step. */
enum {
  DRAW_WALL = 1,
  DRAW_KICK_X,
  DRAW_KICK_Y,
  DRAW_HARD,
  DRAW_HARD_AZIMUTH,
  DRAW_DEPTH,
  DRAW_AHEAD,
  DRAW_KEY
};

HOT vmask goes_on(const Flights *f, int i) {
  const Ray here = ray_of(f, i);
  const vfloat steepest = either(below(here.z, VELO_END_Z), MAX_SLOPE_IN_VELO, MAX_SLOPE);
  return vand(vle(load(f->secant + i), steepest), within_aperture(here));
}

HOT void find_delay(Swarm *swarm, int i) {
  const Ray here = ray_of(&swarm->flights, i);
  const vfloat light_ct = vsqrt(radius2_of(here) + here.z * here.z);
  store(swarm->delay_ns + i,
        (load(swarm->flights.ct + i) - light_ct) * (float)(1 / LIGHT_MM_PER_NS));
}

/* Half of those born in a sheet are born ahead of its plane. */
static void start_flights(Swarm *swarm, const World *world, uint32_t event_key) {
  Flights *f = &swarm->flights;
  swarm->born_at_plane.count = 0;
  for (int i = swarm->started; i < swarm->count; i += LANES) {
    const Start start = start_of(&swarm->births, i, world->material);
    const vfloat mass = load(f->mass + i), p2 = vsquare(start.p);
    const vint of_particle = draw(visplat((int32_t)event_key), load_int(f->particle + i));
    const vint key = draw(of_particle, load_int(f->half_loops + i));
    store(f->x + i, start.ray.x);
    store(f->y + i, start.ray.y);
    store(f->z + i, start.ray.z);
    store(f->tx + i, start.ray.tx);
    store(f->ty + i, start.ray.ty);
    store(f->secant + i, start.secant);
    store(f->heading + i, start.heading);
    store(f->p + i, start.p);
    store(f->kinetic + i, p2 / (vsqrt(p2 + mass * mass) + mass));
    store(f->depth_left + i, -log_of(draw_uniform(key, DRAW_DEPTH)));
    store_int(f->key + i, key);
    store_int(f->next + i, start.next);
    store_int(f->in_pipe + i, start.in_pipe);
    store_int(f->seeking + i, flag_of(vigt(start.next, visplat(0))));
    store_int(f->precise + i,
              flag_of(vand(above(start.p, MIN_TRACK_MEV), below(start.ray.z, MAGNET_BEGIN_Z))));
    store_int(swarm->birthplace + i, start.within);
    find_delay(swarm, i);
    list_lanes(swarm->born_at_plane.items, &swarm->born_at_plane.count, i,
               all_of(vfirst(swarm->count - i), vigt(start.within, visplat(0)),
                      below(draw_uniform(key, DRAW_AHEAD), 0.5f)));
  }
}

/* At least log(x), and at most 0.06 more: a float's bits rise in a straight line from each power of
 * 2 to the next. */
HOT vfloat log_or_more(vfloat x) {
  return vto_float(vbits(x) - vbits(vsplat(1))) * (LN_2 * 0x1p-23f) + 0.06f;
}

HOT Four slab_times(Four slab, vfloat factor) {
  return (Four){slab.a * factor, slab.b * factor, slab.c * factor, slab.d * factor};
}

/* Takes the lanes of the mask through the wall, and gives them its matter. */
HOT void cross_wall(Flights *f, int i, vmask at_wall, const Material *material, Four *slab) {
  int32_t pipes[LANES];
  find_pipes(f, i, pipes);
  const vfloat thickness =
      wall_thickness(ray_of(f, i), load(f->secant + i), cone_before(material, pipes),
                     draw_uniform(load_int(f->key + i), DRAW_WALL));
  const Four wall = slab_times(LOAD_FOUR(material->sheets, pipe_before.wall, pipes), thickness);
  *slab = (Four){vselect(at_wall, wall.a, slab->a), vselect(at_wall, wall.b, slab->b),
                 vselect(at_wall, wall.c, slab->c), vselect(at_wall, wall.d, slab->d)};
  store_int(f->in_pipe + i, load_int(f->in_pipe + i) ^ flag_of(at_wall));
}

/* From the ECal on no new particles are made: showers are left to the readout. */
HOT void use_up_depth(Swarm *swarm, int i, vmask live, Four slab, const Material *material) {
  Flights *f = &swarm->flights;
  const vfloat p = load(f->p + i), mass = load(f->mass + i);
  const vfloat log_range = log_or_more(at_least(p * (1 / MIN_PHOTON_MEV), 1));
  const vfloat radiation = load(f->radiation_rate + i) * log_range * slab.a;
  const vfloat nuclei = load(f->nuclear_rate + i) * slab.b;
  const vfloat electrons = or_zero(vgt(p, LEAST_KNOCKING_BETA_GAMMA * mass),
                                   KNOCK_ON_MEV_CM2_PER_GRAM / MIN_KINETIC_MEV * slab.c *
                                       vsquare((load(f->kinetic + i) + mass) / p));
  store(swarm->log_range + i, log_range);
  store(swarm->radiation + i, radiation);
  store(swarm->nuclei + i, nuclei);
  store(swarm->electrons + i, electrons);
  const vmask counts = vand(above(slab.c, 0), below(load(f->z + i), material->ecal->z));
  const vfloat left = load(f->depth_left + i) - or_zero(counts, radiation + nuclei + electrons);
  store(f->depth_left + i, left);
  list_lanes(swarm->interacting.items, &swarm->interacting.count, i, vand(live, below(left, 0)));
}

static void meet_matter(Swarm *swarm, const Material *material) {
  Flights *f = &swarm->flights;
  swarm->decaying.count = swarm->at_plane.count = swarm->interacting.count = 0;
  FOR_VECTORS(i, swarm->count) {
    const vmask live = vfirst(swarm->count - i);
    vint place = load_int(swarm->place + i);
    const vmask arrived = vand(has_value(place, AT_SHEET), goes_on(f, i));
    place = viselect(vand(has_value(place, AT_SHEET), vnot(arrived)), visplat(ON_THE_WAY), place);
    store_int(swarm->place + i, place);

    const Ray here = ray_of(f, i);
    const Four shape = LOAD_FOUR(material->sheets, outer_radius, f->next + i);
    const vfloat outer_radius = shape.a, side = shape.b, inner_radius = shape.c;
    const vmask is_module = above(vabs(side), 0), has_plane = above(shape.d, 0);
    const vmask covered = mask_select(is_module, on_module(here, side, material->opening, 0),
                                      on_ring(here, inner_radius, outer_radius));
    Four slab = slab_times(LOAD_FOUR(material->sheets, slab, f->next + i),
                           or_zero(vand(arrived, covered), load(f->secant + i)));
    const vmask at_wall = has_value(place, AT_WALL);
    if (vany(at_wall)) cross_wall(f, i, at_wall, material, &slab);
    store(swarm->grams_per_cm2 + i, slab.c);
    store(swarm->scattering_mev2 + i, slab.d);
    find_delay(swarm, i);
    use_up_depth(swarm, i, live, slab, material);
    list_lanes(swarm->at_plane.items, &swarm->at_plane.count, i, all_of(live, arrived, has_plane));
    list_lanes(swarm->decaying.items, &swarm->decaying.count, i,
               vand(live, has_value(place, AT_DECAY)));
  }
}

HOT void draw_kicks(vint key, vfloat width_mev, vfloat *kick_x, vfloat *kick_y) {
  *kick_x = width_mev * draw_bell(key, visplat(DRAW_KICK_X));
  *kick_y = width_mev * draw_bell(key, visplat(DRAW_KICK_Y));
  const vfloat rarity = draw_uniform(key, DRAW_HARD) * (1 / HARD_SCATTER_CHANCE);
  const vmask is_hard = vand(below(rarity, 1), above(width_mev, 0));
  if (!vany(is_hard)) return;
  const vfloat hard = at_most(HARD_SCATTER_SIGMAS * width_mev / vsqrt(rarity), MAX_SCATTER_MEV);
  vfloat cosine, sine;
  draw_azimuth(key, DRAW_HARD_AZIMUTH, &cosine, &sine);
  *kick_x = vselect(is_hard, *kick_x + hard * cosine, *kick_x);
  *kick_y = vselect(is_hard, *kick_y + hard * sine, *kick_y);
}

/* The kicks are along two axes at right angles to the flight. */
HOT void scatter_and_slow(Swarm *swarm, int i) {
  Flights *f = &swarm->flights;
  const vfloat p = load(f->p + i), mass = load(f->mass + i), kinetic = load(f->kinetic + i);
  const vfloat grams = load(swarm->grams_per_cm2 + i);
  const vmask in_matter = vand(above(grams, 0), above(p, 0));
  const vfloat per_p = 1 / p, per_beta = (kinetic + mass) * per_p;
  const vint key = load_int(f->key + i);
  vfloat kick_x, kick_y;
  draw_kicks(key, vsqrt(load(swarm->scattering_mev2 + i)), &kick_x, &kick_y);
  store_int(f->key + i, draw(key, visplat(DRAW_KEY)));

  const vfloat tx = load(f->tx + i), ty = load(f->ty + i), secant = load(f->secant + i);
  const vfloat along = (tx * kick_x + ty * kick_y) / (1 + secant);
  const vfloat slope_per_mev = secant * per_beta * per_p;
  const vfloat new_tx = tx + or_zero(in_matter, slope_per_mev * (kick_x + tx * along));
  const vfloat new_ty = ty + or_zero(in_matter, slope_per_mev * (kick_y + ty * along));
  store(f->tx + i, new_tx);
  store(f->ty + i, new_ty);
  store(f->secant + i, vsqrt(1 + norm2(new_tx, new_ty)));

  const vfloat left = kinetic - IONISATION_MEV_CM2_PER_GRAM * grams * vsquare(per_beta);
  const vfloat new_p = or_zero(above(left, MIN_KINETIC_MEV), vsqrt(left * (left + 2 * mass)));
  store(f->kinetic + i, vselect(in_matter, left, kinetic));
  store(f->p + i, vselect(in_matter, new_p, p));
}

static void scatter(Swarm *swarm, const World *world) {
  Flights *f = &swarm->flights;
  FOR_VECTORS(i, swarm->count) scatter_and_slow(swarm, i);
  swarm->strayed.count = 0;
  FOR_VECTORS(i, swarm->count) {
    const vint place = load_int(swarm->place + i);
    const vmask live = vfirst(swarm->count - i), crossed = vand(live, has_value(place, AT_SHEET));
    const vfloat p = load(f->p + i);
    const vmask too_soft = all_of(crossed, above(load(f->z + i), world->material->tracker_end_z),
                                  below(p, MIN_CALORIMETER_MEV));
    const vmask alive = vand(above(p, 0), vnot(vor(too_soft, has_value(place, OUT_OF_WORLD))));
    store(f->p + i, or_zero(alive, p));
    store_int(f->next + i, load_int(f->next + i) + vto_int(or_zero(crossed, load(f->heading + i))));
    store_int(f->seeking + i, flag_of(crossed));
    list_lanes(swarm->strayed.items, &swarm->strayed.count, i,
               vand(live, vnot(vand(alive, goes_on(f, i)))));
  }
}
