/* Charged particles go as a swarm, a step at a time, and new ones take the places of those that
 * end. Neutral ones go all the way at once. From the ECal on no new particles are made: showers are
 * left to the readout and to punch_through(). */
#include "host/sim/transport.h"

#include <stdlib.h>

static const double MIN_MOMENTUM_MEV = 1, MIN_NEUTRON_MEV = 500; /* worth following */

/* Softer particles curl up in the magnet, far from any detector. */
static const double MAGNET_END_Z = 7400, MIN_IN_MAGNET_MEV = 25;

static bool is_worth_following(const Particle *particle, const Material *material) {
  const double z = particle->origin.position.z,
               p2 = vector_dot(particle->momentum, particle->momentum);
  if (particle->decayed || pdg_is_neutrino(particle->species->behaves_as)) return false;
  if (abs(particle->pdg) == PDG_NEUTRON) return p2 > sim_square(MIN_NEUTRON_MEV);
  if (p2 > sim_square(MIN_CALORIMETER_MEV)) return true;
  const bool in_magnet = z > MAGNET_BEGIN_Z && z < MAGNET_END_Z && particle->species->charge != 0;
  return z <= material->tracker_end_z &&
         p2 > sim_square(in_magnet ? MIN_IN_MAGNET_MEV : MIN_MOMENTUM_MEV);
}

static void launch(Transport *transport, uint32_t index) {
  event_decay_if_prompt(transport->event, index);
  const Particle *particle = event_particle(transport->event, index);
  if (!is_worth_following(particle, transport->world.material)) return;
  if (particle->species->charge != 0)
    charged_launch(transport, index);
  else
    neutral_launch(transport, index);
}

void transport_event(Transport *transport) {
  const Event *event = transport->event;
  const Swarm *swarm = &transport->swarm;
  prefetch_table(transport->world.field, sizeof *transport->world.field);
  transport->key = (uint32_t)random_bits(&transport->event->random);
  for (uint32_t launched = 0; launched < event_size(event);) {
    do {
      while (launched < event_size(event) && swarm->count < MOST_IN_SWARM)
        launch(transport, launched++);
      charged_step(transport);
    } while (swarm->count > 0);
    for (int i = 0; i < NEUTRAL_QUEUES; i++) neutrals_follow(transport, &transport->neutrals[i]);
  }
}
