#include "host/checker/decay.h"

static const float MIN_ETA = 2, MAX_ETA = 5; /* LHCb's nominal acceptance */
static const float MIN_PHOTON_SHARE = 0.7f;  /* of its energy, in the ECal */

enum { ALL_QUALITIES = RECONSTRUCTIBLE | RECONSTRUCTIBLE_LONG | IN_ACCEPTANCE };

static void copy_chain(TrueDecay *decay, const TrueChain *chain) {
  for (uint32_t i = 0; i < chain->n_particles; i++)
    buffer_append(&decay->nodes, &(DecayNode){.particle = chain->particles[i]}, sizeof(DecayNode));
  for (uint32_t i = 0; i < chain->n_descents; i++)
    *decay_place_of(decay, chain->descents[i].particle) = chain->descents[i].in_chain;
  buffer_append(&decay->showers, chain->showers, chain->n_showers * sizeof(TrueShower));
}

static void count_traces(const TrueDecay *decay) {
  for (uint32_t place = 0; place < decay_size(decay); place++)
    decay_node(decay, place)->listed = NOT_LISTED;
  for (uint32_t i = 0; i < decay->truth->n_particles; i++) {
    if (*decay_place_of(decay, i) == NOT_IN_CHAIN) continue;
    const TrueParticle *particle = &decay->truth->particles[i];
    DecayNode *node = decay_node(decay, *decay_place_of(decay, i));
    if (particle->key == node->particle.key) node->listed = i;
    node->n_tracks += particle->is_long || particle->is_downstream;
  }
  for (size_t i = 0; i < decay_shower_count(decay); i++)
    decay_node(decay, decay_shower(decay, i)->in_chain)->shower_energy +=
        decay_shower(decay, i)->energy;
}

/* A photon that converts counts if its energy still comes to the ECal, or if it gives two tracks.
 */
static uint32_t final_qualities(const TrueDecay *decay, const DecayNode *node) {
  const ChainParticle *particle = &node->particle;
  uint32_t qualities = particle->eta > MIN_ETA && particle->eta < MAX_ETA ? IN_ACCEPTANCE : 0;
  if (particle->seen == SEEN_AS_PHOTON &&
      (node->shower_energy >= MIN_PHOTON_SHARE * particle->p || node->n_tracks >= 2))
    qualities |= RECONSTRUCTIBLE | RECONSTRUCTIBLE_LONG;
  if (particle->seen == SEEN_AS_TRACK && node->listed != NOT_LISTED) {
    const TrueParticle *listed = &decay->truth->particles[node->listed];
    if (listed->is_long) qualities |= RECONSTRUCTIBLE | RECONSTRUCTIBLE_LONG;
    if (listed->is_downstream) qualities |= RECONSTRUCTIBLE;
  }
  return qualities;
}

/* From the last daughter up to the heads. */
static void judge_nodes(const TrueDecay *decay) {
  for (uint32_t place = 0; place < decay_size(decay); place++)
    decay_node(decay, place)->qualities = ALL_QUALITIES;
  for (uint32_t place = decay_size(decay); place-- > 0;) {
    DecayNode *node = decay_node(decay, place);
    if (!node->n_daughters && node->particle.seen != UNSEEN) {
      node->n_needed = 1;
      node->qualities = node->particle.seen == SEEN_BY_DAUGHTERS ? 0 : final_qualities(decay, node);
    }
    if (node->particle.mother != NOT_IN_CHAIN) {
      DecayNode *mother = decay_node(decay, node->particle.mother);
      mother->n_daughters++;
      mother->n_needed += node->n_needed;
      mother->qualities &= node->qualities;
    }
    if (!node->n_needed) node->qualities = 0;
  }
}

void true_decay_find(TrueDecay *decay, const Truth *truth) {
  decay->truth = truth;
  decay->nodes.size = decay->showers.size = 0;
  uint32_t *places = buffer_resize(&decay->places, truth->n_particles * sizeof *places);
  for (uint32_t i = 0; i < truth->n_particles; i++) places[i] = NOT_IN_CHAIN;
  if (truth->chain.n_particles)
    copy_chain(decay, &truth->chain);
  else
    infer_decay(decay);
  count_traces(decay);
  judge_nodes(decay);
}

void true_decay_free(TrueDecay *decay) {
  buffer_free(&decay->nodes);
  buffer_free(&decay->showers);
  buffer_free(&decay->places);
  buffer_free(&decay->by_key);
}

bool true_decay_is_reconstructible(const TrueDecay *decay) {
  for (uint32_t place = 0; place < decay_size(decay); place++) {
    const DecayNode *node = decay_node(decay, place);
    if (node->particle.mother == NOT_IN_CHAIN && node->qualities & RECONSTRUCTIBLE) return true;
  }
  return false;
}

uint32_t common_ancestor(const TrueDecay *decay, uint32_t one, uint32_t other) {
  while (one != other && one != NOT_IN_CHAIN && other != NOT_IN_CHAIN) {
    uint32_t *later = one > other ? &one : &other;
    *later = decay_node(decay, *later)->particle.mother;
  }
  return one == other ? one : NOT_IN_CHAIN;
}
