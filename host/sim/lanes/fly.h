/* The motion of charged particles. Each is bound for the first sheet that it may touch, and goes
 * there in steps by the midpoint rule, with one look at the field a step. On the way it may meet
 * the beam pipe, or decay.
 *
 * Each stage is a short loop over the whole swarm, so that the processor can overlap its rounds. */
#pragma once

#include "host/sim/lanes/start.h"

#define VELO_MARGIN_MM 1.5f     /* covers misalignment, and bending between modules */
#define RING_MARGIN_MM 15.0f    /* likewise for the beam pipe and its fittings */
#define IN_PIPE_REACH_MM 600.0f /* a straight line tells this far if the wall is met */

/* The limits of a step's length and of its turn, in radians. */
#define MIN_STEP_MM 40.0f
#define PRECISE_STEP_MM 400.0f
#define PRECISE_TURN 0.06f
#define COARSE_STEP_MM 1600.0f
#define COARSE_TURN 0.35f
#define MIN_TRACK_MEV 1000.0f   /* softer particles do not get through the magnet */
#define PRECISE_UNTIL_Z 9400.0f /* the last tracker */

HOT Ray ray_of(const Flights *f, int i) {
  return (Ray){load(f->x + i), load(f->y + i), load(f->z + i), load(f->tx + i), load(f->ty + i)};
}

/* The first and the last sheet only mark the ends of the world. */
HOT vmask is_in_world(vint sheet, const Material *material) {
  return vand(vigt(sheet, visplat(0)), vilt(sheet, visplat((int)material->count - 1)));
}

/* The part of the beam pipe on the way to the next sheet belongs to the later of its two sheets. */
HOT void find_pipes(const Flights *f, int i, int32_t *sheets) {
  store_int(sheets, load_int(f->next + i) + flag_of(below(load(f->heading + i), 0)));
}

/* Whether a line stays inside the pipe, or clear of a VELO module or of a pipe's fitting. */
HOT vmask passes_by(Ray here, vint in_pipe, Four sheet, const Material *material) {
  const vfloat pipe_radius = sheet.b, outer_radius = sheet.c, side = sheet.d;
  const Ray there = ray_at(here, sheet.a);
  const vmask stays_inside =
      all_of(below(vabs(there.z - here.z), IN_PIPE_REACH_MM),
             vlt(radius2_of(there), vsquare(pipe_radius)), below(there.z, material->ecal->z));
  const vmask stays_clear = vgt(vmin(radius2_of(there), radius2_of(here)),
                                vsquare(vmax(outer_radius, pipe_radius) + RING_MARGIN_MM));
  const vmask misses_module = vnot(on_module(there, side, material->opening, VELO_MARGIN_MM));
  return mask_select(above(vabs(side), 0), misses_module,
                     mask_select(has_value(in_pipe, 1), stays_inside, stays_clear));
}

/* For one particle, with a sheet in each lane. Returns whether it passes them all. */
HOT bool pass_sheets(Flights *f, int i, const Material *material) {
  const Ray here = {vsplat(f->x[i]), vsplat(f->y[i]), vsplat(f->z[i]), vsplat(f->tx[i]),
                    vsplat(f->ty[i])};
  const int heading = (int)f->heading[i], next = f->next[i];
  const Outlines *ahead = &material->outlines[heading > 0];
  const int first = heading > 0 ? next : (int)material->count - 1 - next;
  const Four sheet = {load(ahead->z + first), load(ahead->pipe_radius + first),
                      load(ahead->outer_radius + first), load(ahead->side + first)};
  const vmask passes = passes_by(here, visplat(f->in_pipe[i]), sheet, material);
  const int passed = __builtin_ctz(~vmask_bits(passes));
  f->next[i] = next + passed * heading;
  return passed == LANES;
}

/* Moves `next` on to the first sheet that the particle may touch. Mostly that is the very next. */
static void find_stops(Swarm *swarm, const Material *material) {
  Flights *f = &swarm->flights;
  SwarmList passing;
  passing.count = 0;
  FOR_VECTORS(i, swarm->count) {
    const vmask passes = passes_by(ray_of(f, i), load_int(f->in_pipe + i),
                                   LOAD_FOUR(material->sheets, z, f->next + i), material);
    list_lanes(passing.items, &passing.count, i,
               all_of(vfirst(swarm->count - i), has_value(load_int(f->seeking + i), 1), passes));
  }
  while (passing.count > 0) {
    const int before = passing.count;
    passing.count = 0;
    for (int k = 0; k < before; k++) {
      const int i = passing.items[passing.count] = passing.items[k];
      passing.count += pass_sheets(f, i, material);
    }
  }
}

typedef struct {
  int32_t pipe[SWARM_SIZE];
  float end_z[SWARM_SIZE];
  float bend[SWARM_SIZE]; /* radians for each unit of field over half the step, for a secant of 1 */
  /* The middle of the step: in the field's table, and the field there before it is mirrored. */
  int32_t cell[SWARM_SIZE];
  float along_x[SWARM_SIZE], along_y[SWARM_SIZE], along_z[SWARM_SIZE];
  float field[SWARM_SIZE][FIELD_NODE_SIZE];
} Steps;

/* Finds what comes first, and its z. */
HOT void choose_goal(Swarm *swarm, Steps *steps, int i, const Material *material) {
  const Flights *f = &swarm->flights;
  const Four sheet = LOAD_FOUR(material->sheets, z, f->next + i);
  const Ray here = ray_of(f, i), there = ray_at(here, sheet.a);
  const vint ends_in_pipe = flag_of(vlt(radius2_of(there), vsquare(sheet.b)));
  const vmask meets_wall = vine(ends_in_pipe, load_int(f->in_pipe + i));
  const vfloat wall_z = z_of_wall(here, there, cone_before(material, steps->pipe + i));
  const vfloat z = vselect(meets_wall, wall_z, there.z);
  const vfloat reach = at_least(load(f->proper_ct + i), 0) * load(f->p + i) /
                       (load(f->mass + i) * load(f->secant + i));
  const vmask decays = vlt(reach, vabs(z - here.z));
  store(steps->end_z + i, vselect(decays, here.z + reach * load(f->heading + i), z));
  const vint goal = viselect(decays, visplat(AT_DECAY),
                             viselect(meets_wall, visplat(AT_WALL), visplat(AT_SHEET)));
  store_int(swarm->place + i,
            viselect(is_in_world(load_int(f->next + i), material), goal, visplat(OUT_OF_WORLD)));
}

/* Cuts the way into equal steps that are short enough for the field, and takes the first. */
HOT void limit_step(Swarm *swarm, Steps *steps, int i, const World *world) {
  const Flights *f = &swarm->flights;
  const Material *material = world->material;
  const vfloat z = load(f->z + i), goal_z = load(steps->end_z + i), dz = goal_z - z;
  const vint plane = vto_int(
      vclamp((z + dz * 0.25f - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z) + 0.5f, 0, FIELD_PLANES - 1));
  const vfloat tesla_on_axis = vgather(world->field->on_axis, plane, vall());
  const vmask in_field =
      vile(load_int(f->next + i), visplat((int)(material->ecal - material->sheets)));
  const vmask precise = vand(has_value(load_int(f->precise + i), 1), below(z, PRECISE_UNTIL_Z));
  const vfloat per_p = MEV_PER_TESLA_MM / load(f->p + i);
  const vfloat for_turn = tesla_on_axis * load(f->secant + i) * per_p *
                          either(precise, 1 / PRECISE_TURN, 1 / COARSE_TURN);
  const vfloat steps_per_mm = at_most(
      vmax(for_turn, either(precise, 1 / PRECISE_STEP_MM, 1 / COARSE_STEP_MM)), 1 / MIN_STEP_MM);
  const vint further = vto_int(or_zero(in_field, vclamp(vabs(dz) * steps_per_mm, 0, 1e3f)));
  const vmask reached = has_value(further, 0);
  const vfloat end_z = vselect(reached, goal_z, z + dz / vto_float(further + 1));
  store(steps->end_z + i, end_z);
  store(steps->bend + i, or_zero(in_field, 0.5f * world->field->tesla_per_unit * per_p *
                                               load(f->charge + i) * vabs(end_z - z)));
  const vint goal = load_int(swarm->place + i);
  store_int(swarm->place + i,
            viselect(vor(reached, has_value(goal, OUT_OF_WORLD)), goal, visplat(ON_THE_WAY)));
}

HOT Ray middle_of_step(const Flights *f, const Steps *steps, int i) {
  const Ray here = ray_of(f, i);
  return ray_at(here, 0.5f * (here.z + load(steps->end_z + i)));
}

/* This and the next two are field_at(), in parts that suit vectors. */
HOT vint split_place(vfloat place, int count, float *fraction) {
  const vfloat clamped = vclamp(place, 0, (float)(count - 1));
  const vint cell = vimin(vto_int(clamped), visplat(count - 2));
  store(fraction, clamped - vto_float(cell));
  return cell;
}

HOT void find_cell(const Flights *f, Steps *steps, int i) {
  const Ray at = middle_of_step(f, steps, i);
  const vfloat per_reach = 1 / (at_least(at.z, FIELD_FIRST_Z) - FIELD_APEX_Z);
  const vint column =
      split_place(vabs(at.x) * ((FIELD_COLUMNS - 1) / FIELD_MAX_SLOPE_X) * per_reach, FIELD_COLUMNS,
                  steps->along_x + i);
  const vint row = split_place(vabs(at.y) * ((FIELD_ROWS - 1) / FIELD_MAX_SLOPE_Y) * per_reach,
                               FIELD_ROWS, steps->along_y + i);
  const vint plane =
      split_place((at.z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z), FIELD_PLANES, steps->along_z + i);
  store_int(steps->cell + i, (plane * FIELD_ROWS + row) * FIELD_COLUMNS + column);
}

/* Here a vector holds the components of two neighbouring nodes, for one particle. */
typedef float Node __attribute__((vector_size(FIELD_NODE_SIZE * sizeof(float))));
typedef float Pair __attribute__((vector_size(2 * sizeof(Node))));

HOT void load_pair(Pair *pair, const int16_t *from) {
#ifdef ROSSI_AVX2
  *pair = vto_float((vint)_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i_u *)from)));
#else
  typedef int16_t Shorts __attribute__((vector_size(sizeof(Pair) / 2)));
  typedef int32_t Words __attribute__((vector_size(sizeof(Pair))));
  Shorts shorts;
  memcpy(&shorts, from, sizeof shorts);
  *pair = __builtin_convertvector(__builtin_convertvector(shorts, Words), Pair);
#endif
}

HOT void blend_nodes(const PackedField *field, Steps *steps, int i) {
  enum { ROW = FIELD_COLUMNS * FIELD_NODE_SIZE, PLANE = FIELD_ROWS * ROW };
  const int16_t *first = (const int16_t *)field->node + (size_t)steps->cell[i] * FIELD_NODE_SIZE;
  Pair rows[2], later;
  UNROLL for (int up = 0; up < 2; up++) {
    load_pair(&rows[up], first + up * ROW);
    load_pair(&later, first + up * ROW + PLANE);
    rows[up] += (later - rows[up]) * steps->along_z[i];
  }
  const Pair both = rows[0] + (rows[1] - rows[0]) * steps->along_y[i];
  const Node left = {both[0], both[1], both[2], both[3]};
  const Node right = {both[4], both[5], both[6], both[7]};
  const Node blend = left + (right - left) * steps->along_x[i];
  memcpy(steps->field[i], &blend, sizeof blend);
}

/* How the slopes change, for a `bend` that includes the secant. */
HOT void turn_in_field(vfloat tx, vfloat ty, vfloat bend, Four b, vfloat *turn_x, vfloat *turn_y) {
  *turn_x = bend * (ty * (tx * b.a + b.c) - (1 + tx * tx) * b.b);
  *turn_y = bend * ((1 + ty * ty) * b.a - tx * (ty * b.b + b.c));
}

/* The turn at the first slopes gives those at the middle, where the turn is taken again. */
HOT void take_step(Flights *f, const Steps *steps, int i) {
  static const int32_t IN_ORDER[WIDEST_VECTOR] = {0, 1, 2, 3, 4, 5, 6, 7};
  const Ray here = ray_of(f, i), middle = middle_of_step(f, steps, i);
  Four b = load_four(steps->field[i], sizeof steps->field[i], IN_ORDER);
  b.a = signed_by(signed_by(b.a, middle.x), middle.y);
  b.c = signed_by(b.c, middle.y);
  const vfloat bend = load(steps->bend + i), secant = load(f->secant + i);
  vfloat turn_x, turn_y;
  turn_in_field(here.tx, here.ty, bend * secant, b, &turn_x, &turn_y);
  const vfloat middle_secant = secant + (here.tx * turn_x + here.ty * turn_y) / secant;
  turn_in_field(here.tx + turn_x, here.ty + turn_y, bend * middle_secant, b, &turn_x, &turn_y);

  const vfloat end_z = load(steps->end_z + i), dz = end_z - here.z;
  const vfloat tx = here.tx + 2 * turn_x, ty = here.ty + 2 * turn_y;
  const vfloat end_secant = vsqrt(1 + norm2(tx, ty));
  store(f->x + i, here.x + (here.tx + turn_x) * dz);
  store(f->y + i, here.y + (here.ty + turn_y) * dz);
  store(f->z + i, end_z);
  store(f->tx + i, tx);
  store(f->ty + i, ty);
  store(f->secant + i, end_secant);
  const vfloat path_per_mev = 0.5f * vabs(dz) * (secant + end_secant) / load(f->p + i);
  const vfloat mass = load(f->mass + i);
  store(f->ct + i, load(f->ct + i) + path_per_mev * (load(f->kinetic + i) + mass));
  store(f->proper_ct + i, load(f->proper_ct + i) - path_per_mev * mass);
}

static void step_to_stops(Swarm *swarm, const World *world) {
  Flights *f = &swarm->flights;
  Steps steps;
  const int count = (swarm->count + LANES - 1) / LANES * LANES;
  FOR_VECTORS(i, count) find_pipes(f, i, steps.pipe + i);
  FOR_VECTORS(i, count) choose_goal(swarm, &steps, i, world->material);
  FOR_VECTORS(i, count) limit_step(swarm, &steps, i, world);
  FOR_VECTORS(i, count) find_cell(f, &steps, i);
  for (int i = 0; i < count; i++) blend_nodes(world->field, &steps, i);
  FOR_VECTORS(i, count) take_step(f, &steps, i);
}
