/* What happens to one charged particle at a time: its start, its decay, its hits, its interactions
 * and its loops. All the rest of a step is in lanes/fly.h and lanes/matter.h. */
#include "host/sim/nuclear.h"
#include "host/sim/transport.h"

static Flight flight_at(const Transport *transport, int i) {
  const Flights *f = &transport->swarm.flights;
  return (Flight){.index = f->particle[i],
                  .species = transport->swarm.species[i],
                  .x = f->x[i],
                  .y = f->y[i],
                  .z = f->z[i],
                  .tx = f->tx[i],
                  .ty = f->ty[i],
                  .secant = f->secant[i],
                  .energy = (double)f->kinetic[i] + f->mass[i],
                  .heading = f->heading[i],
                  .p = f->p[i],
                  .ct = f->ct[i],
                  .proper_ct = f->proper_ct[i]};
}

static void set_momentum(Flights *f, int i, const Flight *flight) {
  f->tx[i] = (float)flight->tx;
  f->ty[i] = (float)flight->ty;
  f->secant[i] = (float)flight->secant;
  f->p[i] = (float)flight->p;
  f->kinetic[i] = (float)(flight->energy - flight->species->mass);
}

static double steepest_at(double z) { return z < VELO_END_Z ? MAX_SLOPE_IN_VELO : MAX_SLOPE; }

static inline void add_to_swarm(Swarm *swarm, uint32_t index, const Species *species, Point point,
                                Vector momentum, double proper_ct, int half_loops) {
  Flights *f = &swarm->flights;
  const int i = swarm->count++;
  set_birth(&swarm->births, i, point.position, momentum);
  swarm->species[i] = species;
  f->particle[i] = index;
  f->ct[i] = (float)point.ct;
  f->proper_ct[i] = (float)proper_ct;
  f->mass[i] = (float)species->mass;
  f->charge[i] = (float)species->charge;
  f->radiation_rate[i] = (float)radiation_rate(species);
  f->nuclear_rate[i] = abs(species->behaves_as) > PDG_MUON ? (float)nuclear_rate(species) : 0;
  f->half_loops[i] = half_loops;
}

/* If the particle comes round in the field, it sets out again. */
static void loop_round(Transport *transport, Flight *flight, int half_loops) {
  const World *world = &transport->world;
  const double safe_secant = 0.85 * MAX_SLOPE;
  if (flight->secant > MAX_SLOPE && flight->z > VELO_END_Z &&
      flight->z < world->material->tracker_end_z &&
      inside_aperture(flight->x, flight->y, flight->z) &&
      flight_loop_round(flight, world->field, safe_secant))
    add_to_swarm(&transport->swarm, flight->index, flight->species, flight_point(flight),
                 vector_scaled(flight_direction(flight), flight->p), flight->proper_ct, half_loops);
}

void charged_launch(Transport *transport, uint32_t index) {
  const Particle *particle = event_particle(transport->event, index);
  const Vector at = particle->origin.position;
  if (is_steeper_than(particle->momentum, steepest_at(at.z))) {
    Flight flight = flight_of(transport->event, index);
    loop_round(transport, &flight, 1);
  } else if (inside_aperture(at.x, at.y, at.z)) {
    add_to_swarm(&transport->swarm, index, particle->species, particle->origin, particle->momentum,
                 particle->proper_ct, 0);
  }
}

static inline __attribute__((always_inline)) void cross_plane(Transport *transport, int i,
                                                              const Plane *plane) {
  const Swarm *swarm = &transport->swarm;
  const Flights *f = &swarm->flights;
  const Crossing crossing = {
      .x = f->x[i],
      .y = f->y[i],
      .tx = f->tx[i],
      .ty = f->ty[i],
      .charge = f->charge[i],
      .mass = f->mass[i],
      .p = f->p[i],
      .delay_ns = swarm->delay_ns[i],
      .particle = f->particle[i],
      .pdg = swarm->species[i]->behaves_as,
  };
  readout_cross(transport->readout, plane, &crossing);
}

static void start_new(Transport *transport) {
  Swarm *swarm = &transport->swarm;
  const World *world = &transport->world;
  world->kernels->start(swarm, world, transport->key);
  for (int k = 0; k < swarm->born_at_plane.count; k++) {
    const int i = swarm->born_at_plane.items[k];
    const Plane *plane = world->material->sheets[swarm->birthplace[i]].plane;
    if (plane && plane->kind <= PLANE_SCIFI) cross_plane(transport, i, plane);
  }
}

static void decay(Transport *transport, int i) {
  Flight flight = flight_at(transport, i);
  flight_decay(&flight, transport->event);
  transport->swarm.flights.p[i] = 0;
}

/* The ECal stops all but muons. */
static void reach_plane(Transport *transport, int i) {
  const World *world = &transport->world;
  Flights *f = &transport->swarm.flights;
  const Sheet *sheet = &world->material->sheets[f->next[i]];
  cross_plane(transport, i, sheet->plane);
  if (sheet != world->material->ecal) return;
  const Flight flight = flight_at(transport, i);
  if (abs(flight.species->behaves_as) == PDG_MUON) return;
  punch_through(&flight, world->material, world->table, transport->event);
  f->p[i] = 0;
}

/* One that a nucleus sends back the way it came is lost. */
static void interact_at(Transport *transport, int i) {
  Swarm *swarm = &transport->swarm;
  Flights *f = &swarm->flights;
  Flight flight = flight_at(transport, i);
  const Chances chances = {swarm->radiation[i], swarm->nuclei[i], swarm->electrons[i],
                           swarm->log_range[i]};
  f->depth_left[i] = (float)interact(&flight, &chances, f->depth_left[i], transport->world.table,
                                     transport->event);
  if (flight.heading != f->heading[i]) flight.p = 0;
  set_momentum(f, i, &flight);
}

/* The last particle of the swarm takes its place. */
static void leave_swarm(Swarm *swarm, int i) {
  enum { COLUMNS = sizeof swarm->flights / sizeof swarm->flights.x, ITEM = sizeof(float) };
  uint8_t *column = (uint8_t *)&swarm->flights;
  const int last = --swarm->count;
  swarm->species[i] = swarm->species[last];
#pragma GCC unroll 32
  for (int k = 0; k < COLUMNS; k++, column += sizeof swarm->flights.x)
    memmove(column + i * ITEM, column + last * ITEM, ITEM);
}

static void remove_strays(Transport *transport) {
  Swarm *swarm = &transport->swarm;
  const Flights *f = &swarm->flights;
  Flight looping[SWARM_SIZE];
  int half_loops[SWARM_SIZE], count = 0;
  for (int k = swarm->strayed.count - 1; k >= 0; k--) {
    const int i = swarm->strayed.items[k];
    if (f->p[i] > 0 && f->secant[i] > MAX_SLOPE && f->half_loops[i] < MAX_HALF_LOOPS) {
      looping[count] = flight_at(transport, i);
      half_loops[count++] = f->half_loops[i] + 1;
    }
    leave_swarm(swarm, i);
  }
  swarm->started = swarm->count;
  for (int k = 0; k < count; k++) loop_round(transport, &looping[k], half_loops[k]);
}

void charged_step(Transport *transport) {
  Swarm *swarm = &transport->swarm;
  const World *world = &transport->world;
  start_new(transport);
  world->kernels->fly(swarm, world);
  for (int k = 0; k < swarm->interacting.count; k++)
    prefetch(
        event_particle(transport->event, swarm->flights.particle[swarm->interacting.items[k]]));
  for (int k = 0; k < swarm->decaying.count; k++) decay(transport, swarm->decaying.items[k]);
  for (int k = 0; k < swarm->at_plane.count; k++) reach_plane(transport, swarm->at_plane.items[k]);
  for (int k = 0; k < swarm->interacting.count; k++)
    interact_at(transport, swarm->interacting.items[k]);
  world->kernels->scatter(swarm, world);
  remove_strays(transport);
}
