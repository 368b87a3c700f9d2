#include "host/sim/truth_banks.h"

#include "host/sim/true_chain.h"

#include <stdlib.h>

static const double STRANGE_MAX_RADIUS_MM = 5;
static const double AT_VERTEX_MM2 = 1e-7, VERTEX_MIN_P_MEV = 100;
enum { MIN_VELO_MODULES = 3, MIN_COLLISION_DESCENDANTS = 5 };

/* A particle's hits, which lie in the event's `hits` in the order VELO, UT, SciFi. */
typedef struct {
  uint32_t count[TRUTH_DETECTORS], end[TRUTH_DETECTORS];
} Tally;

/* Returns a tally for each particle, which the caller frees. */
static Tally *group_hits(uint32_t n_particles, const HitLink *links, size_t n_links,
                         uint32_t *hits) {
  Tally *tallies = allocate(n_particles, sizeof *tallies);
  for (size_t i = 0; i < n_links; i++)
    tallies[links[i].particle].count[tracker_of(links[i].lhcbid)]++;
  uint32_t start = 0;
  for (Tally *tally = tallies; tally < tallies + n_particles; tally++)
    for (int detector = 0; detector < TRUTH_DETECTORS; detector++) {
      tally->end[detector] = start;
      start += tally->count[detector];
    }
  for (size_t i = 0; i < n_links; i++)
    hits[tallies[links[i].particle].end[tracker_of(links[i].lhcbid)]++] = links[i].lhcbid;
  return tallies;
}

/* The UT needs a hit in each of its two stations; the SciFi an x and a stereo hit in each of its
 * three, whose layers go x, u, v, x. */
static void set_reconstructible(TrueParticle *truth, const Particle *particle) {
  enum { UT_STATION = 0x3, SCIFI_X = 0x9, SCIFI_STEREO = 0x6, SCIFI_STATIONS = 3 };
  const uint64_t ut = particle->crossed[PLANE_UT];
  truth->in_velo = __builtin_popcountll(particle->crossed[PLANE_VELO]) >= MIN_VELO_MODULES &&
                   truth->n_hits[TRUTH_VELO] >= MIN_VELO_MODULES;
  truth->in_ut = (ut & UT_STATION) && (ut >> 2 & UT_STATION) && truth->n_hits[TRUTH_UT] >= 2;
  truth->in_scifi = truth->n_hits[TRUTH_SCIFI] >= 2 * SCIFI_STATIONS;
  for (int station = 0; station < SCIFI_STATIONS; station++) {
    const uint64_t layers = particle->crossed[PLANE_SCIFI] >> 4 * station;
    truth->in_scifi &= (layers & SCIFI_X) && (layers & SCIFI_STEREO);
  }
  truth->is_long = truth->in_velo && truth->in_scifi;
  truth->is_downstream = truth->in_ut && truth->in_scifi;
}

static bool is_strange_mother(const Particle *mother) {
  static const int32_t codes[] = {130, 310, 3112, 3122, 3212, 3222, 3312, 3322, 3334};
  for (size_t i = 0; i < COUNT_OF(codes); i++)
    if (abs(mother->pdg) == codes[i])
      return vector_transverse(mother->origin.position) < STRANGE_MAX_RADIUS_MM;
  return false;
}

static void set_ancestor(TrueParticle *truth, const Event *event, uint32_t index) {
  const Particle *ancestor = event_particle(event, index);
  truth->ancestor_key = (int32_t)index;
  truth->ancestor_pdg = ancestor->pdg;
  truth->ancestor_pt = (float)vector_transverse(ancestor->momentum);
  truth->ancestor_decay_time = (float)(1000 * ancestor->proper_ct / LIGHT_MM_PER_NS);
}

/* A particle's ancestor is the earliest heavy one; for the signal, it is the signal's head. */
static void set_ancestry(TrueParticle *truth, const Event *event, const Particle *particle) {
  truth->mother_key = truth->ancestor_key = truth->key;
  truth->mother_pdg = truth->pdg;
  truth->ancestor_pdg = NO_ANCESTOR_PDG;
  truth->ancestor_pt = truth->ancestor_decay_time = -1;
  uint32_t head = particle->heads_signal ? (uint32_t)truth->key : NO_PARTICLE;
  for (uint32_t index = particle->mother; index != NO_PARTICLE;) {
    const Particle *ancestor = event_particle(event, index);
    if (index == particle->mother) {
      truth->mother_key = (int32_t)index;
      truth->mother_pdg = ancestor->pdg;
      truth->from_strange = is_strange_mother(ancestor);
    }
    const bool beauty = pdg_has_quark(ancestor->pdg, QUARK_BEAUTY);
    const bool charm = pdg_has_quark(ancestor->pdg, QUARK_CHARM);
    truth->from_b |= beauty;
    truth->from_d |= charm;
    if (beauty || charm || pdg_is_heavy_boson(ancestor->pdg)) set_ancestor(truth, event, index);
    if (ancestor->heads_signal && particle->signal) head = index;
    index = ancestor->mother;
  }
  if (head != NO_PARTICLE) set_ancestor(truth, event, head);
}

static TrueParticle describe(const Event *event, uint32_t index, const Tally *tally,
                             const uint32_t *hits) {
  const Particle *particle = event_particle(event, index);
  const Vector momentum = particle->momentum, origin = particle->origin.position;
  const double least_pt = 1e-6, pt = sim_max(vector_transverse(momentum), least_pt);
  TrueParticle truth = {
      .key = (int32_t)index,
      .pdg = particle->pdg,
      .p = (float)vector_length(momentum),
      .pt = (float)pt,
      .eta = (float)sim_asinh(momentum.z / pt),
      .phi = (float)sim_atan2(momentum.y, momentum.x),
      .x = (float)origin.x,
      .y = (float)origin.y,
      .z = (float)origin.z,
      .from_signal = particle->signal,
      .charge = (float)particle->species->charge,
  };
  for (int detector = 0; detector < TRUTH_DETECTORS; detector++) {
    truth.n_hits[detector] = tally->count[detector];
    truth.hits[detector] = hits + tally->end[detector] - tally->count[detector];
  }
  set_reconstructible(&truth, particle);
  set_ancestry(&truth, event, particle);
  return truth;
}

static bool counts_for_vertex(const Particle *particle, Vector vertex) {
  const Vector offset = vector_sum(particle->origin.position, vector_scaled(vertex, -1));
  return vector_dot(offset, offset) < AT_VERTEX_MM2 &&
         vector_length(particle->momentum) > VERTEX_MIN_P_MEV;
}

void record_add_simulated_truth(Buffer *out, const Event *event, const Readout *readout) {
  size_t n_links;
  const HitLink *links = readout_links(readout, &n_links);
  uint32_t *hits = allocate(n_links, sizeof *hits);
  Tally *tallies = group_hits(event_size(event), links, n_links, hits);
  const Point *collisions = (const Point *)event->collisions.data;
  const uint32_t n_vertices = event_collision_count(event);
  TrueVertex *vertices = allocate(n_vertices, sizeof *vertices);
  uint32_t *descendants = allocate(n_vertices, sizeof *descendants);
  for (uint32_t i = 0; i < n_vertices; i++) {
    const Vector at = collisions[i].position;
    vertices[i] = (TrueVertex){at.x, at.y, at.z, 0};
  }

  uint32_t n_particles = 0, n_visible = 0;
  TrueParticle *particles = allocate(event_size(event), sizeof *particles);
  for (uint32_t index = 0; index < event_size(event); index++) {
    const uint32_t *count = tallies[index].count;
    const Particle *particle = event_particle(event, index);
    /* The signal's photons leave no hit, but a cluster can only be matched to what is listed. */
    const bool is_signal_photon = particle->signal && particle->pdg == PDG_PHOTON;
    if (count[TRUTH_VELO] + count[TRUTH_UT] + count[TRUTH_SCIFI] == 0 && !is_signal_photon)
      continue;
    particles[n_particles] = describe(event, index, &tallies[index], hits);
    if (!particles[n_particles++].in_velo) continue;
    const uint32_t collision = particle->collision;
    n_visible += ++descendants[collision] == MIN_COLLISION_DESCENDANTS;
    vertices[collision].n_particles += counts_for_vertex(particle, collisions[collision].position);
  }

  for (uint32_t i = 0; i < n_particles; i++) particles[i].n_collisions = n_visible;
  TrueChain chain = true_chain_of(event, particles, n_particles);
  record_add_truth(out, &(Truth){.particles = particles,
                                 .vertices = vertices,
                                 .n_particles = n_particles,
                                 .n_vertices = n_vertices,
                                 .chain = chain});
  true_chain_free(&chain);
  free(hits);
  free(tallies);
  free(vertices);
  free(descendants);
  free(particles);
}
