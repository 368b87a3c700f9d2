#include "main/inspect/signal.h"

#include <math.h>
#include <stdlib.h>

json_t *number_json(double value) { return isfinite(value) ? json_real(value) : json_null(); }

static void append_hits(json_t *hits, const TrueParticle *particle) {
  for (int detector = 0; detector < TRUTH_DETECTORS; detector++)
    for (uint32_t h = 0; h < particle->n_hits[detector]; h++)
      json_array_append_new(hits, json_integer(particle->hits[detector][h]));
}

static json_t *add_particle(json_t *particles, const TrueParticle *p, int32_t chain_key) {
  /* clang-format off */
  json_t *json = json_pack("{s:i, s:i, s:i, s:i, s:o, s:o, s:o, s:o, s:o, s:b, s:i, s:o, s:o, "
                           "s:[], s:[], s:[]}",
                           "key", p->key,
                           "mother_key", p->mother_key,
                           "chain_key", chain_key,
                           "pdg", p->pdg,
                           "charge", number_json(p->charge),
                           "p", number_json(p->p),
                           "pt", number_json(p->pt),
                           "eta", number_json(p->eta),
                           "phi", number_json(p->phi),
                           "is_long", p->is_long,
                           "ancestor_pdg", p->ancestor_pdg,
                           "ancestor_pt", number_json(p->ancestor_pt),
                           "ancestor_decay_time", number_json(p->ancestor_decay_time),
                           "lhcbids", "secondary_lhcbids", "showers");
  /* clang-format on */
  append_hits(json_object_get(json, "lhcbids"), p);
  json_array_append_new(particles, json);
  return json;
}

static int32_t mother_key(const TrueDecay *decay, const ChainParticle *particle) {
  return particle->mother == NOT_IN_CHAIN ? particle->key
                                          : decay_node(decay, particle->mother)->particle.key;
}

typedef struct {
  const TrueDecay *decay;
  json_t *particles;
  json_t **of_node; /* its entry among them, or NULL */
} Entries;

/* A particle without hits of its own, such as a neutron, gets an entry with its first trace. */
static json_t *traces_of(Entries entries, uint32_t place, const char *kind) {
  const ChainParticle *own = &decay_node(entries.decay, place)->particle;
  const TrueParticle unlisted = {own->key,
                                 own->pdg,
                                 own->p,
                                 own->pt,
                                 own->eta,
                                 own->phi,
                                 .mother_key = mother_key(entries.decay, own),
                                 .ancestor_pdg = NO_ANCESTOR_PDG,
                                 .ancestor_pt = -1,
                                 .ancestor_decay_time = -1,
                                 .charge = NAN};
  if (!entries.of_node[place])
    entries.of_node[place] = add_particle(entries.particles, &unlisted, own->key);
  return json_object_get(entries.of_node[place], kind);
}

json_t *signal_json(const TrueDecay *decay) {
  const Truth *truth = decay->truth;
  const Entries entries = {decay, json_array(),
                           (json_t **)allocate(decay_size(decay), sizeof(json_t *))};
  for (uint32_t i = 0; i < truth->n_particles; i++) {
    const uint32_t place = *decay_place_of(decay, i);
    if (!truth->particles[i].from_signal || place == NOT_IN_CHAIN) continue;
    const DecayNode *node = decay_node(decay, place);
    json_t *entry = add_particle(entries.particles, &truth->particles[i], node->particle.key);
    if (node->listed == i) entries.of_node[place] = entry;
  }
  for (uint32_t i = 0; i < truth->n_particles; i++) {
    const uint32_t place = *decay_place_of(decay, i);
    if (!truth->particles[i].from_signal && place != NOT_IN_CHAIN)
      append_hits(traces_of(entries, place, "secondary_lhcbids"), &truth->particles[i]);
  }
  for (size_t i = 0; i < decay_shower_count(decay); i++) {
    const TrueShower *shower = decay_shower(decay, i);
    if (isfinite(shower->x + shower->y + shower->energy))
      json_array_append_new(
          traces_of(entries, shower->in_chain, "showers"),
          json_pack("{s:f, s:f, s:f}", "x", shower->x, "y", shower->y, "energy", shower->energy));
  }
  free((void *)entries.of_node);
  return entries.particles;
}

json_t *decay_json(const TrueDecay *decay) {
  json_t *particles = json_array();
  for (uint32_t place = 0; place < decay_size(decay); place++) {
    const DecayNode *node = decay_node(decay, place);
    const ChainParticle *p = &node->particle;
    /* clang-format off */
    json_t *json = json_pack("{s:i, s:i, s:i, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:b, s:b, s:b}",
                             "key", p->key,
                             "mother_key", mother_key(decay, p),
                             "pdg", p->pdg,
                             "name", p->name,
                             "antiname", p->antiname,
                             "p", number_json(p->p),
                             "pt", number_json(p->pt),
                             "eta", number_json(p->eta),
                             "phi", number_json(p->phi),
                             "decay_time", number_json(p->decay_time),
                             "reconstructible", node->qualities & RECONSTRUCTIBLE,
                             "long", node->qualities & RECONSTRUCTIBLE_LONG,
                             "acceptance", node->qualities & IN_ACCEPTANCE);
    /* clang-format on */
    json_array_append_new(particles, json);
  }
  return particles;
}
