#include "host/checker/association.h"

static const float CLUSTER_REACH_MM = 120; /* the side of the ECal's largest cells */
static const float MIN_SHARED_ENERGY = 0.7f;
static const float MIN_PARTNER_ENERGY = 0.1f; /* of a cluster's: a softer shower does not name it */

void associator_begin_event(Associator *associator, const Truth *truth) {
  true_decay_find(&associator->decay, truth);
  associator->knows_hits = matcher_begin_event(&associator->matcher, truth);
}

void associator_free(Associator *associator) {
  true_decay_free(&associator->decay);
  matcher_free(&associator->matcher);
}

static Association of_node(const TrueDecay *decay, uint32_t place) {
  const ChainParticle *particle = &decay_node(decay, place)->particle, *head = particle;
  while (head->mother != NOT_IN_CHAIN) head = &decay_node(decay, head->mother)->particle;
  const ChainParticle *mother =
      head == particle ? NULL : &decay_node(decay, particle->mother)->particle;
  return (Association){.key = particle->key,
                       .pdg = particle->pdg,
                       .mother_key = mother ? mother->key : particle->key,
                       .mother_pdg = mother ? mother->pdg : 0,
                       .ancestor_key = head->key,
                       .ancestor_pdg = head->pdg,
                       .p = particle->p,
                       .pt = particle->pt,
                       .decay_time = particle->decay_time,
                       .in_chain = place,
                       .is_signal = true};
}

/* Of what the signal makes in material, only a photon's electrons stand for it. */
static Association of_listed(const TrueDecay *decay, uint32_t listed) {
  enum { PDG_PHOTON = 22 };
  const TrueParticle *particle = &decay->truth->particles[listed];
  const uint32_t place = *decay_place_of(decay, listed);
  const bool is_signal =
      place != NOT_IN_CHAIN &&
      (particle->from_signal || decay_node(decay, place)->particle.pdg == PDG_PHOTON);
  return (Association){
      .key = particle->key,
      .pdg = particle->pdg,
      .mother_key = particle->mother_key,
      .mother_pdg = particle->mother_key == particle->key ? 0 : particle->mother_pdg,
      .ancestor_key = particle->ancestor_key,
      .ancestor_pdg = particle->ancestor_pdg == NO_ANCESTOR_PDG ? 0 : particle->ancestor_pdg,
      .p = particle->p,
      .pt = particle->pt,
      .decay_time = NAN,
      .in_chain = is_signal ? place : NOT_IN_CHAIN,
      .is_signal = is_signal};
}

/* Of a mother and the daughter that continues her track, the one with the VELO hits is taken. */
Association associate_track(Associator *associator, const uint32_t *lhcbids, uint32_t n_hits) {
  if (!associator->knows_hits) return NO_ASSOCIATION;
  size_t count;
  const CheckedTrack track = {.lhcbids = lhcbids, .n_hits = n_hits};
  const Match *matches = matcher_match(&associator->matcher, &track, &count), *best = matches;
  for (size_t i = 1; i < count; i++)
    if (matches[i].purity > best->purity ||
        (matches[i].purity == best->purity && matches[i].own[TRUTH_VELO] > best->own[TRUTH_VELO]))
      best = &matches[i];
  return count ? of_listed(&associator->decay, best->particle) : NO_ASSOCIATION;
}

/* The nearest shower beyond the given distance, within the cluster's reach; or NULL. */
static const TrueShower *next_shower(const TrueDecay *decay, float x, float y, float *distance) {
  const TrueShower *next = NULL;
  const float passed = *distance;
  *distance = CLUSTER_REACH_MM;
  for (size_t i = 0; i < decay_shower_count(decay); i++) {
    const TrueShower *shower = decay_shower(decay, i);
    const float dx = shower->x - x, dy = shower->y - y, own = sqrtf(dx * dx + dy * dy);
    if (!(own > passed && own < *distance)) continue;
    next = shower;
    *distance = own;
  }
  return next;
}

/* Showers are taken from the nearest outwards, until they explain the cluster. So each of two close
 * photons that have clusters of their own gets its own. */
Association associate_cluster(const Associator *associator, float x, float y, float energy) {
  enum { MAX_SHOWERS = 64 };
  const TrueDecay *decay = &associator->decay;
  const TrueShower *shower = NULL, *hardest = NULL;
  uint32_t common = NOT_IN_CHAIN;
  float distance = -1, sum = 0;
  for (int taken = 0; taken < MAX_SHOWERS && sum < MIN_SHARED_ENERGY * energy &&
                      (shower = next_shower(decay, x, y, &distance));
       taken++) {
    sum += shower->energy;
    if (!hardest || shower->energy > hardest->energy) hardest = shower;
    if (shower->energy < MIN_PARTNER_ENERGY * energy) continue;
    common = common == NOT_IN_CHAIN ? shower->in_chain
                                    : common_ancestor(decay, common, shower->in_chain);
  }
  Association found = NO_ASSOCIATION;
  if (hardest && sum >= MIN_SHARED_ENERGY * energy)
    found = of_node(decay, common == NOT_IN_CHAIN ? hardest->in_chain : common);
  found.is_cluster = true;
  return found;
}

static bool are_distinct_particles(const Association *parts, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!parts[i].pdg) return false;
    for (size_t j = 0; j < i; j++)
      if (parts[i].key == parts[j].key && parts[i].is_cluster == parts[j].is_cluster) return false;
  }
  return count > 0;
}

/* The needed particles that the parts stand for. A converted photon takes two tracks. */
static uint32_t count_covered(const TrueDecay *decay, const Association *parts, size_t count) {
  uint32_t covered = 0;
  for (size_t i = 0; i < count; i++) {
    const DecayNode *node = decay_node(decay, parts[i].in_chain);
    size_t earlier = 0, all = 0;
    for (size_t j = 0; j < count; j++) {
      all += parts[j].in_chain == parts[i].in_chain;
      earlier += parts[j].in_chain == parts[i].in_chain && j < i;
    }
    const bool as_tracks = !parts[i].is_cluster && node->particle.seen == SEEN_AS_PHOTON;
    if (!earlier && (all > 1 || !as_tracks)) covered += node->n_needed;
  }
  return covered;
}

static Association of_signal(const TrueDecay *decay, const Association *parts, size_t count) {
  uint32_t common = parts[0].in_chain;
  for (size_t i = 1; i < count; i++) common = common_ancestor(decay, common, parts[i].in_chain);
  Association found = common == NOT_IN_CHAIN ? NO_ASSOCIATION : of_node(decay, common);
  found.is_signal = true;
  found.is_whole = common != NOT_IN_CHAIN &&
                   count_covered(decay, parts, count) == decay_node(decay, common)->n_needed;
  return found;
}

/* Outside the signal, the truth knows only a particle's mother and its heavy ancestor. */
Association associate_combination(const Associator *associator, const Association *parts,
                                  size_t count) {
  Association found = NO_ASSOCIATION;
  if (!are_distinct_particles(parts, count)) return found;
  bool all_signal = true, same_mother = true, same_ancestor = true;
  for (size_t i = 0; i < count; i++) {
    all_signal &= parts[i].is_signal;
    same_mother &= parts[i].mother_pdg && parts[i].mother_key == parts[0].mother_key;
    same_ancestor &= parts[i].ancestor_pdg && parts[i].ancestor_key == parts[0].ancestor_key;
  }
  if (all_signal) return of_signal(&associator->decay, parts, count);
  if (!same_mother && !same_ancestor) return found;
  found.key = same_mother ? parts[0].mother_key : parts[0].ancestor_key;
  found.pdg = same_mother ? parts[0].mother_pdg : parts[0].ancestor_pdg;
  found.ancestor_pdg = same_ancestor ? parts[0].ancestor_pdg : 0;
  return found;
}
