#include "host/sim/true_chain.h"

#include <stdlib.h>

static const float MUON_IN_ECAL_MEV = 330; /* it only ionises */

/* A kaon that decays in flight is still the chain's last particle, unless that decay is the aim. */
static bool ends_chain(const Particle *particle) {
  const bool is_forced =
      particle->heads_signal || (particle->chain && particle->chain->n_daughters);
  return !particle->decayed || (!is_forced && crosses_detector(particle->pdg));
}

/* As for --signal: a photon beside two other daughters was radiated, unless --decay names it. */
static bool is_radiated(const Event *event, const Particle *photon) {
  if (photon->chain || photon->mother == NO_PARTICLE) return false;
  int others = 0;
  for (uint32_t i = photon->mother + 1; i < event_size(event) && others < 2; i++) {
    const Particle *sibling = event_particle(event, i);
    others += sibling->mother == photon->mother && sibling->signal && sibling->pdg != PDG_PHOTON;
  }
  return others == 2;
}

static Seen how_seen(const Event *event, const Particle *particle) {
  if (!ends_chain(particle) || !particle->species) return SEEN_BY_DAUGHTERS;
  if (particle->species->charge != 0) return SEEN_AS_TRACK;
  if (particle->pdg == PDG_PHOTON) return is_radiated(event, particle) ? UNSEEN : SEEN_AS_PHOTON;
  const bool is_stable = crosses_detector(particle->pdg) || !isfinite(particle->species->ctau_mm);
  return is_stable ? UNSEEN : SEEN_BY_DAUGHTERS;
}

static void copy_name(char *to, const char *name) {
  for (size_t i = 0; i + 1 < CHAIN_NAME_SIZE && name[i]; i++)
    to[i] = (char)(name[i] >= ' ' && name[i] <= '~' ? name[i] : '?');
}

static ChainParticle describe(const Event *event, uint32_t index, uint32_t mother) {
  const Particle *particle = event_particle(event, index);
  const Vector momentum = particle->momentum;
  const double least_pt = 1e-6, pt = sim_max(vector_transverse(momentum), least_pt);
  ChainParticle described = {
      .key = (int32_t)index,
      .pdg = particle->pdg,
      .mother = mother,
      .seen = how_seen(event, particle),
      .p = (float)vector_length(momentum),
      .pt = (float)pt,
      .eta = (float)sim_asinh(momentum.z / pt),
      .phi = (float)sim_atan2(momentum.y, momentum.x),
      .decay_time = particle->decayed ? (float)(1000 * particle->proper_ct / LIGHT_MM_PER_NS) : NAN,
  };
  if (particle->species) {
    copy_name(described.name, particle->species->name);
    copy_name(described.antiname, particle->species->conjugate->name);
  }
  return described;
}

/* Gives each particle of the event the place in the chain of itself, or of the one that made it. */
static void follow_signal(const Event *event, uint32_t *places, Buffer *chain) {
  buffer_reserve(chain, sizeof(ChainParticle));
  for (uint32_t index = 0; index < event_size(event); index++) {
    const Particle *particle = event_particle(event, index);
    const uint32_t above =
        particle->mother == NO_PARTICLE ? NOT_IN_CHAIN : places[particle->mother];
    const ChainParticle *known = (const ChainParticle *)chain->data;
    places[index] = above;
    if (!particle->signal || (above != NOT_IN_CHAIN && known[above].seen != SEEN_BY_DAUGHTERS))
      continue;
    const ChainParticle described = describe(event, index, above);
    places[index] = (uint32_t)(chain->size / sizeof described);
    buffer_append(chain, &described, sizeof described);
  }
}

TrueChain true_chain_of(const Event *event, const Readout *readout, const TrueParticle *listed,
                        uint32_t n_listed) {
  Buffer chain = {0}, descents = {0}, showers = {0};
  uint32_t *places = allocate(event_size(event), sizeof *places);
  follow_signal(event, places, &chain);
  for (uint32_t i = 0; i < n_listed; i++)
    if (places[listed[i].key] != NOT_IN_CHAIN)
      buffer_append(&descents, &(Descent){i, places[listed[i].key]}, sizeof(Descent));
  size_t n_arrivals;
  const Arrival *arrivals = readout_arrivals(readout, &n_arrivals);
  for (size_t i = 0; i < n_arrivals; i++) {
    const Arrival at = arrivals[i];
    if (places[at.particle] == NOT_IN_CHAIN) continue;
    const bool is_muon = abs(event_particle(event, at.particle)->species->behaves_as) == PDG_MUON;
    const float energy = is_muon && at.p > MUON_IN_ECAL_MEV ? MUON_IN_ECAL_MEV : at.p;
    buffer_append(&showers, &(TrueShower){places[at.particle], at.x, at.y, energy},
                  sizeof(TrueShower));
  }
  free(places);
  return (TrueChain){(const ChainParticle *)chain.data,
                     (const Descent *)descents.data,
                     (const TrueShower *)showers.data,
                     (uint32_t)(chain.size / sizeof(ChainParticle)),
                     (uint32_t)(descents.size / sizeof(Descent)),
                     (uint32_t)(showers.size / sizeof(TrueShower))};
}

void true_chain_free(TrueChain *chain) {
  free((void *)chain->particles);
  free((void *)chain->descents);
  free((void *)chain->showers);
}
