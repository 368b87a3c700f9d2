/* The start and the end of a neutral particle. lanes/neutral.h finds where it ends. */
#include "host/sim/nuclear.h"
#include "host/sim/transport.h"

void neutral_launch(Transport *transport, uint32_t index) {
  const Particle *particle = event_particle(transport->event, index);
  const Vector at = particle->origin.position, momentum = particle->momentum;
  if (is_steeper_than(momentum, MAX_SLOPE_IN_VELO) ||
      at.z >= transport->world.material->ecal->z - 1)
    return;
  const int forward_queue = FROM_VELO + (at.z >= VELO_END_Z);
  Neutrals *n = &transport->neutrals[forward_queue * (momentum.z > 0)];
  const int i = n->count++;
  set_birth(&n->births, i, at, momentum);
  n->particle[i] = index;
  n->per_interaction_length[i] =
      particle->pdg == PDG_PHOTON ? 0 : (float)inelastic_rate(particle->species);
  if (n->count == NEUTRALS_AT_ONCE) neutrals_follow(transport, n);
}

static void reach_ecal(Transport *transport, const Flight *flight) {
  const World *world = &transport->world;
  const double light_ct = vector_length(flight_point(flight).position);
  const Crossing crossing = {
      .particle = flight->index,
      .pdg = flight->species->behaves_as,
      .mass = (float)flight->species->mass,
      .p = (float)flight->p,
      .x = (float)flight->x,
      .y = (float)flight->y,
      .tx = (float)flight->tx,
      .ty = (float)flight->ty,
      .delay_ns = (float)((flight->ct - light_ct) * (1 / LIGHT_MM_PER_NS)),
  };
  readout_cross(transport->readout, world->material->ecal->plane, &crossing);
  punch_through(flight, world->material, world->table, transport->event);
}

static void come_to_end(Transport *transport, const Neutrals *n, int i) {
  const World *world = &transport->world;
  Flight flight = flight_of(transport->event, n->particle[i]);
  const double reach = flight.proper_ct * flight.p / (flight.species->mass * flight.secant);
  if (reach < fabs(n->end_z[i] - flight.z)) {
    flight_go_straight(&flight, flight.z + flight.heading * reach);
    flight_decay(&flight, transport->event);
  } else if (n->end[i] >= ABSORBED_IN_SHEET) {
    const Sheet *sheet = &world->material->sheets[n->end[i] % MAX_SHEETS];
    const Slab *slab = n->end[i] >= ABSORBED_IN_WALL ? &sheet->pipe_before.wall : &sheet->slab;
    const Opacity opacity = {n->per_radiation_length[i], n->per_gram[i],
                             n->per_interaction_length[i]};
    flight_go_straight(&flight, n->end_z[i]);
    absorb(&flight, &opacity, slab, world->table, transport->event);
  } else if (n->end[i] == WENT_ALL_THE_WAY && flight.heading > 0 &&
             flight.p > MIN_CALORIMETER_MEV) {
    flight_go_straight(&flight, n->end_z[i]);
    reach_ecal(transport, &flight);
  }
}

void neutrals_follow(Transport *transport, Neutrals *queue) {
  transport->world.kernels->find_ends(queue, &transport->world, transport->key);
  for (int i = 0; i < queue->count; i++) come_to_end(transport, queue, i);
  queue->count = 0;
}
