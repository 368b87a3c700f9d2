/* LHCb's truth lists only particles with hits, each with its mother and its heavy ancestor. The
 * chain is rebuilt from those. A mother without hits is put straight under the ancestor, and a
 * daughter without hits is not missed. */
#include "host/checker/decay.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_GENERATIONS = 64, MAX_NODES = 1024 }; /* they bound the work on a damaged bank */
enum { PDG_PHOTON = 22, PDG_K_LONG = 130, PDG_NEUTRON = 2112 };

/* LHCb's ECal, in mm: its face, and the half-widths of its outline and of its hole. */
static const float ECAL_Z = 12520, ECAL_X = 3878, ECAL_Y = 3151, HOLE_X = 323, HOLE_Y = 242;

typedef struct {
  int32_t key;
  uint32_t listed;
} Keyed;

static int by_key(const void *left, const void *right) {
  const int32_t a = ((const Keyed *)left)->key, b = ((const Keyed *)right)->key;
  return (a > b) - (a < b);
}

static uint32_t listed_mother(const TrueDecay *decay, const TrueParticle *particle) {
  const Keyed *found = bsearch(&(Keyed){particle->mother_key, 0}, decay->by_key.data,
                               decay->truth->n_particles, sizeof(Keyed), by_key);
  return found && particle->mother_key != particle->key ? found->listed : NOT_LISTED;
}

static Seen how_seen(int32_t pdg) {
  if (!crosses_detector(pdg)) return SEEN_BY_DAUGHTERS;
  if (pdg == PDG_PHOTON) return SEEN_AS_PHOTON;
  return pdg == PDG_K_LONG || pdg == PDG_NEUTRON || pdg == -PDG_NEUTRON ? UNSEEN : SEEN_AS_TRACK;
}

/* The place of the particle with this key, which is added if it is new. */
static uint32_t place_for(TrueDecay *decay, int32_t key, int32_t pdg, uint32_t mother, Seen seen) {
  uint32_t place = 0;
  while (place < decay_size(decay) && decay_node(decay, place)->particle.key != key) place++;
  if (place == MAX_NODES) return NOT_IN_CHAIN;
  const DecayNode node = {.particle = {key, pdg, mother, seen, NAN, NAN, NAN, NAN, NAN}};
  if (place == decay_size(decay)) buffer_append(&decay->nodes, &node, sizeof node);
  return place;
}

static uint32_t place_ancestor(TrueDecay *decay, const TrueParticle *particle) {
  if (particle->ancestor_pdg == NO_ANCESTOR_PDG) return NOT_IN_CHAIN;
  const Seen seen =
      particle->ancestor_key == particle->key ? how_seen(particle->pdg) : SEEN_BY_DAUGHTERS;
  const uint32_t place =
      place_for(decay, particle->ancestor_key, particle->ancestor_pdg, NOT_IN_CHAIN, seen);
  if (place == NOT_IN_CHAIN) return place;
  decay_node(decay, place)->particle.pt = particle->ancestor_pt;
  decay_node(decay, place)->particle.decay_time = particle->ancestor_decay_time;
  return place;
}

/* A photon that is known only by its conversion is most often bremsstrahlung, so is not needed. */
static uint32_t place_unlisted_mother(TrueDecay *decay, const TrueParticle *particle) {
  const uint32_t ancestor = place_ancestor(decay, particle);
  const bool is_head = ancestor != NOT_IN_CHAIN && particle->ancestor_key == particle->key;
  if (is_head || particle->mother_key == particle->key) return NOT_IN_CHAIN;
  const Seen seen = particle->mother_pdg == PDG_PHOTON ? UNSEEN : how_seen(particle->mother_pdg);
  return place_for(decay, particle->mother_key, particle->mother_pdg, ancestor, seen);
}

/* The photon is taken to go straight to the ECal. */
static void add_shower(TrueDecay *decay, const TrueParticle *photon, uint32_t place) {
  const float radius = (ECAL_Z - photon->z) / sinhf(photon->eta);
  const TrueShower shower = {place, photon->x + radius * cosf(photon->phi),
                             photon->y + radius * sinf(photon->phi), photon->p};
  const float x = fabsf(shower.x), y = fabsf(shower.y);
  if (radius > 0 && x < ECAL_X && y < ECAL_Y && (x > HOLE_X || y > HOLE_Y))
    buffer_append(&decay->showers, &shower, sizeof shower);
}

static uint32_t place_listed(TrueDecay *decay, uint32_t listed, int generations) {
  const TrueParticle *particle = &decay->truth->particles[listed];
  if (*decay_place_of(decay, listed) != NOT_IN_CHAIN) return *decay_place_of(decay, listed);
  const uint32_t mother = listed_mother(decay, particle);
  uint32_t place = mother != NOT_LISTED && generations < MAX_GENERATIONS
                       ? place_listed(decay, mother, generations + 1)
                       : NOT_IN_CHAIN;
  if (particle->from_signal && place == NOT_IN_CHAIN)
    place = place_unlisted_mother(decay, particle);
  if (particle->from_signal &&
      (place == NOT_IN_CHAIN || decay_node(decay, place)->particle.seen == SEEN_BY_DAUGHTERS))
    place = place_for(decay, particle->key, particle->pdg, place, how_seen(particle->pdg));
  return *decay_place_of(decay, listed) = place;
}

void infer_decay(TrueDecay *decay) {
  const Truth *truth = decay->truth;
  Keyed *keyed = buffer_resize(&decay->by_key, truth->n_particles * sizeof *keyed);
  bool has_signal = false;
  for (uint32_t i = 0; i < truth->n_particles; i++) {
    keyed[i] = (Keyed){truth->particles[i].key, i};
    has_signal |= truth->particles[i].from_signal;
  }
  if (!has_signal) return;
  qsort(keyed, truth->n_particles, sizeof *keyed, by_key);
  for (uint32_t i = 0; i < truth->n_particles; i++) {
    const TrueParticle *listed = &truth->particles[i];
    const uint32_t place = place_listed(decay, i, 0);
    if (place == NOT_IN_CHAIN) continue;
    if (listed->pdg == PDG_PHOTON) add_shower(decay, listed, place);
    ChainParticle *own = &decay_node(decay, place)->particle;
    if (own->key != listed->key) continue;
    own->p = listed->p;
    own->pt = listed->pt;
    own->eta = listed->eta;
    own->phi = listed->phi;
  }
}
