#include "host/sim/crossing.h"

static const double BEAM_WIDTH_MM = 0.027, LUMINOUS_LENGTH_MM = 63, BUNCH_CT_MM = 60;
static const double CELL_CENTRE_Z = -441, CELL_HALF_LENGTH_MM = 100; /* SMOG2 */

/* A lone beam meets residual gas anywhere along the VELO. Far more often than in the real vacuum,
 * so that a short file has something for the beam-gas lines. */
static const double BEAM_GAS_CHANCE = 0.1, BEAM_GAS_REACH_MM = 1000;

/* Trains of 72 bunches and a gap of 8; in each, one beam leads the other by 4 slots. */
enum { ORBIT_SLOTS = 3564, FILLED_SLOTS = 3440, TRAIN_PERIOD = 80, TRAIN = 72, TRAIN_SHIFT = 4 };
enum { SLOT_NS = 25 };
enum { BEAM_1 = 1, BEAM_2 = 2, BOTH_BEAMS = 3 };
enum {
  EVENT_VELO_OPEN = 1 << 0,
  EVENT_PHYSICS = 1 << 1,
  EVENT_NO_BIAS = 1 << 2,
  EVENT_LUMINOSITY = 1 << 3
};
enum { TRIGGER_PHYSICS = 0, TRIGGER_LUMINOSITY = 2 };
static const uint64_t START_TIME_US = UINT64_C(1717200000) * 1000000; /* 1 June 2024 */

static uint8_t crossing_type(uint32_t slot) {
  if (slot >= FILLED_SLOTS) return 0;
  const uint32_t place = slot % TRAIN_PERIOD;
  return (place < TRAIN ? BEAM_1 : 0) |
         (place >= TRAIN_SHIFT && place < TRAIN + TRAIN_SHIFT ? BEAM_2 : 0);
}

/* The slot of the crossing with this index among those that have both beams. */
static uint64_t colliding_slot(uint64_t index) {
  enum { PER_TRAIN = TRAIN - TRAIN_SHIFT, PER_ORBIT = FILLED_SLOTS / TRAIN_PERIOD * PER_TRAIN };
  const uint64_t in_orbit = index % PER_ORBIT;
  return index / PER_ORBIT * ORBIT_SLOTS + in_orbit / PER_TRAIN * TRAIN_PERIOD + TRAIN_SHIFT +
         in_orbit % PER_TRAIN;
}

static Odin make_odin(const Beams *beams, uint64_t index, Random *random) {
  const uint64_t slot = beams->all_slots ? index : colliding_slot(index);
  const bool lumi = random_chance(random, beams->lumi_share);
  return (Odin){
      .event_number = index + 1,
      .gps_time_us = START_TIME_US + slot * SLOT_NS / 1000,
      .run = beams->run,
      .orbit = (uint32_t)(slot / ORBIT_SLOTS),
      .bunch = (uint16_t)(slot % ORBIT_SLOTS + 1),
      .event_type = EVENT_PHYSICS | (lumi ? EVENT_NO_BIAS | EVENT_LUMINOSITY : 0) |
                    (beams->velo_open ? EVENT_VELO_OPEN : 0),
      .crossing_type = crossing_type((uint32_t)(slot % ORBIT_SLOTS)),
      .trigger_type = lumi ? TRIGGER_LUMINOSITY : TRIGGER_PHYSICS,
      .valid = true,
  };
}

/* `heading` is 1 for beam 1, -1 for beam 2, and 0 for the line between them, where they collide. */
static Point point_on_beam(const Beams *beams, double heading, double z, double ct,
                           Random *random) {
  const double dz = heading * (z - beams->centre.z);
  Point point = {{beams->centre.x + beams->tx * dz, beams->centre.y + beams->ty * dz, z}, ct};
  point.position.x += BEAM_WIDTH_MM * random_gaussian(random);
  point.position.y += BEAM_WIDTH_MM * random_gaussian(random);
  return point;
}

static Point luminous_point(const Beams *beams, Random *random) {
  const double z = beams->centre.z + LUMINOUS_LENGTH_MM * random_gaussian(random);
  return point_on_beam(beams, 0, z, BUNCH_CT_MM * random_gaussian(random), random);
}

/* The gas is let in at the cell's centre, so its density falls linearly towards both ends. */
static void add_cell_collision(const Beams *beams, const Generator *generator, Event *event) {
  const double first = random_uniform(&event->random), second = random_uniform(&event->random);
  const double z = CELL_CENTRE_Z + CELL_HALF_LENGTH_MM * (first - second);
  Source source = event_add_collision(event, point_on_beam(beams, 1, z, z, &event->random));
  source.signal = true;
  if (beams->lead)
    generate_lead_gas(generator, event, &source);
  else
    generate_beam_gas(generator, event, &source, 1);
}

static void add_residual_gas(const Beams *beams, const Generator *generator, double heading,
                             Event *event) {
  if (!random_chance(&event->random, BEAM_GAS_CHANCE)) return;
  const double z = random_between(&event->random, -BEAM_GAS_REACH_MM, BEAM_GAS_REACH_MM);
  const Source source =
      event_add_collision(event, point_on_beam(beams, heading, z, z * heading, &event->random));
  generate_beam_gas(generator, event, &source, heading);
}

/* Like LHCb's, a minimum-bias sample has no crossing without a collision. */
static uint32_t draw_pileup(double mean, bool at_least_one, Random *random) {
  if (!at_least_one) return random_poisson(random, mean);
  /* Given that there is a first collision, draw its time; the others follow in what is left. */
  const double first = -sim_log(1 - random_uniform(random) * (1 - sim_exp(-mean)));
  return 1 + random_poisson(random, sim_max(mean - first, 0));
}

static void add_pileup(const Beams *beams, const Generator *generator, Event *event) {
  Random *random = &event->random;
  uint32_t left = draw_pileup(beams->pileup, event_collision_count(event) == 0, random);
  for (; left > 0; left--) {
    const Source source = event_add_collision(event, luminous_point(beams, random));
    generate_minimum_bias(generator, event, &source);
  }
}

/* Beams that cross at an angle carry their collisions sideways, with a speed of half that angle.
 * It is so small that the Lorentz boost is taken to first order. */
static void boost_sideways(const Beams *beams, Event *event) {
  const Vector beta = {beams->tx, beams->ty, 0};
  for (uint32_t i = 0; i < event_size(event); i++) {
    Particle *particle = event_particle(event, i);
    const Point *collision = (const Point *)event->collisions.data + particle->collision;
    const double energy = energy_of(particle->momentum, particle->mass);
    const double flown = particle->origin.ct - collision->ct;
    particle->momentum = vector_sum(particle->momentum, vector_scaled(beta, energy));
    particle->origin.position = vector_sum(particle->origin.position, vector_scaled(beta, flown));
  }
}

static bool add_collisions(const Beams *beams, const Generator *generator, const Odin *odin,
                           const Imported *imported, Event *event, Error *error) {
  Random *random = &event->random;
  if (beams->gas_target && odin->crossing_type & BEAM_1)
    add_cell_collision(beams, generator, event);
  if (odin->crossing_type == BEAM_1) add_residual_gas(beams, generator, 1, event);
  if (odin->crossing_type == BEAM_2) add_residual_gas(beams, generator, -1, event);
  if (odin->crossing_type != BOTH_BEAMS) return true;
  if (imported) imported_add_to_event(imported, luminous_point(beams, random), event);
  if (beams->chains) {
    const Source source = event_add_collision(event, luminous_point(beams, random));
    const Chain *chain = &beams->chains[random_below(random, 2)];
    if (!generate_signal(generator, chain, beams->lead, event, &source, error)) return false;
  }
  if (!beams->lead) {
    add_pileup(beams, generator, event);
  } else if (!beams->chains && !beams->gas_target) {
    const Source source = event_add_collision(event, luminous_point(beams, random));
    generate_lead_lead(generator, event, &source);
  }
  return true;
}

bool crossing_fill(const Beams *beams, const Generator *generator, uint64_t index,
                   const Imported *imported, Event *event, Odin *odin, Error *error) {
  *odin = make_odin(beams, index, &event->random);
  if (!add_collisions(beams, generator, odin, imported, event, error)) return false;
  if (beams->tx || beams->ty) boost_sideways(beams, event);
  return true;
}
