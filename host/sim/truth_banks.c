#include "host/sim/truth_banks.h"

#include "host/sim/true_chain.h"

#include <stdlib.h>

static const double STRANGE_MAX_RADIUS_MM = 5;
static const double AT_VERTEX_MM2 = 1e-7, VERTEX_MIN_P_MEV = 100;
enum { MIN_VELO_MODULES = 3, MIN_COLLISION_DESCENDANTS = 5, PREFETCH_AHEAD = 24 };

/* A particle's hits, which lie in the event's `hits` in the order VELO, UT, SciFi. */
typedef struct {
  uint32_t count[TRUTH_DETECTORS], end[TRUTH_DETECTORS];
  uint64_t crossed[PLANE_SCIFI + 1]; /* a bit for each plane whose sensors it went through */
} Tally;

/* Few particles touch a tracker, so only those get a tally. The first one stays empty, for the
 * others. */
static void tally_touches(uint32_t n_particles, const Readout *readout, TruthMemory *memory) {
  size_t n_touches;
  const Touch *touches = readout_touches(readout, &n_touches);
  uint32_t *tally_of = buffer_resize(&memory->tally_of, n_particles * sizeof *tally_of), count = 1;
  memset(tally_of, 0, memory->tally_of.size);
  for (size_t i = 0; i < n_touches; i++) tally_of[touches[i].particle] = 1;
  for (uint32_t i = 0; i < n_particles; i++) {
    const uint32_t touched = tally_of[i];
    tally_of[i] = touched * count;
    count += touched;
  }
  Tally *tallies = buffer_resize(&memory->tallies, count * sizeof *tallies);
  memset(tallies, 0, memory->tallies.size);
  for (const Touch *touch = touches; touch < touches + n_touches; touch++)
    tallies[tally_of[touch->particle]].crossed[touch->kind] |= UINT64_C(1) << touch->plane;
}

static void group_hits(Readout *readout, TruthMemory *memory) {
  size_t n_links;
  const HitLink *links = readout_links(readout, &n_links);
  const uint32_t *tally_of = (const uint32_t *)memory->tally_of.data;
  uint32_t *hits = buffer_resize(&memory->hits, n_links * sizeof *hits);
  Tally *tallies = (Tally *)memory->tallies.data;
  for (size_t i = 0; i < n_links; i++)
    tallies[tally_of[links[i].particle]].count[tracker_of(links[i].lhcbid)]++;
  uint32_t start = 0;
  for (Tally *tally = tallies; tally < tallies + memory->tallies.size / sizeof *tally; tally++)
    for (int detector = 0; detector < TRUTH_DETECTORS; detector++) {
      tally->end[detector] = start;
      start += tally->count[detector];
    }
  for (size_t i = 0; i < n_links; i++)
    hits[tallies[tally_of[links[i].particle]].end[tracker_of(links[i].lhcbid)]++] = links[i].lhcbid;
}

/* The UT needs a hit in each of its two stations; the SciFi an x and a stereo hit in each of its
 * three, whose layers go x, u, v, x. */
static void set_reconstructible(TrueParticle *truth, const Tally *tally) {
  enum { UT_STATION = 0x3, SCIFI_X = 0x9, SCIFI_STEREO = 0x6, SCIFI_STATIONS = 3 };
  const uint64_t ut = tally->crossed[PLANE_UT];
  truth->in_velo = __builtin_popcountll(tally->crossed[PLANE_VELO]) >= MIN_VELO_MODULES &&
                   truth->n_hits[TRUTH_VELO] >= MIN_VELO_MODULES;
  truth->in_ut = (ut & UT_STATION) && (ut >> 2 & UT_STATION) && truth->n_hits[TRUTH_UT] >= 2;
  truth->in_scifi = truth->n_hits[TRUTH_SCIFI] >= 2 * SCIFI_STATIONS;
  for (int station = 0; station < SCIFI_STATIONS; station++) {
    const uint64_t layers = tally->crossed[PLANE_SCIFI] >> 4 * station;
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

static void describe(TrueParticle *truth, const Event *event, uint32_t index, const Tally *tally,
                     const uint32_t *hits) {
  const Particle *particle = event_particle(event, index);
  const Vector momentum = particle->momentum, origin = particle->origin.position;
  const double least_pt = 1e-6, pt = sim_max(vector_transverse(momentum), least_pt);
  memset(truth, 0, offsetof(TrueParticle, mother_key));
  truth->key = (int32_t)index;
  truth->pdg = particle->pdg;
  truth->p = (float)vector_length(momentum);
  truth->pt = (float)pt;
  truth->eta = (float)sim_asinh(momentum.z / pt);
  truth->phi = (float)sim_atan2(momentum.y, momentum.x);
  truth->x = (float)origin.x;
  truth->y = (float)origin.y;
  truth->z = (float)origin.z;
  truth->from_signal = particle->signal;
  truth->charge = (float)particle->species->charge;
  for (int detector = 0; detector < TRUTH_DETECTORS; detector++) {
    truth->n_hits[detector] = tally->count[detector];
    truth->hits[detector] = hits + tally->end[detector] - tally->count[detector];
  }
  set_reconstructible(truth, tally);
  set_ancestry(truth, event, particle);
}

static bool counts_for_vertex(const Particle *particle, Vector vertex) {
  const Vector offset = vector_sum(particle->origin.position, vector_scaled(vertex, -1));
  return vector_dot(offset, offset) < AT_VERTEX_MM2 &&
         vector_length(particle->momentum) > VERTEX_MIN_P_MEV;
}

void truth_memory_free(TruthMemory *memory) {
  buffer_free(&memory->hits);
  buffer_free(&memory->tallies);
  buffer_free(&memory->tally_of);
  buffer_free(&memory->particles);
}

void record_add_simulated_truth(Buffer *out, const Event *event, Readout *readout,
                                TruthMemory *memory) {
  tally_touches(event_size(event), readout, memory);
  group_hits(readout, memory);
  const uint32_t *tally_of = (const uint32_t *)memory->tally_of.data;
  const uint32_t *hits = (const uint32_t *)memory->hits.data;
  const Tally *tallies = (const Tally *)memory->tallies.data;
  const Point *collisions = (const Point *)event->collisions.data;
  const uint32_t n_vertices = event_collision_count(event);
  TrueVertex *vertices = allocate(n_vertices, sizeof *vertices);
  uint32_t *descendants = allocate(n_vertices, sizeof *descendants);
  for (uint32_t i = 0; i < n_vertices; i++) {
    const Vector at = collisions[i].position;
    vertices[i] = (TrueVertex){at.x, at.y, at.z, 0};
  }

  uint32_t n_particles = 0, n_visible = 0;
  bool has_signal = false;
  TrueParticle *particles =
      buffer_resize(&memory->particles, event_size(event) * sizeof *particles);
  for (uint32_t index = 0; index < event_size(event); index++) {
    const Tally *tally = &tallies[tally_of[index]];
    const uint32_t *count = tally->count;
    const Particle *particle = event_particle(event, index);
    prefetch(
        &event_particle(event, min_int((int)index + PREFETCH_AHEAD, (int)event_size(event) - 1))
             ->mother);
    has_signal |= particle->signal;
    /* The signal's photons leave no hit, but a cluster can only be matched to what is listed. */
    const bool is_signal_photon = particle->signal && particle->pdg == PDG_PHOTON;
    if (count[TRUTH_VELO] + count[TRUTH_UT] + count[TRUTH_SCIFI] == 0 && !is_signal_photon)
      continue;
    describe(&particles[n_particles], event, index, tally, hits);
    if (!particles[n_particles++].in_velo) continue;
    const uint32_t collision = particle->collision;
    n_visible += ++descendants[collision] == MIN_COLLISION_DESCENDANTS;
    vertices[collision].n_particles += counts_for_vertex(particle, collisions[collision].position);
  }

  for (uint32_t i = 0; i < n_particles; i++) particles[i].n_collisions = n_visible;
  TrueChain chain =
      has_signal ? true_chain_of(event, readout, particles, n_particles) : (TrueChain){0};
  record_add_truth(out, &(Truth){.particles = particles,
                                 .vertices = vertices,
                                 .n_particles = n_particles,
                                 .n_vertices = n_vertices,
                                 .chain = chain});
  true_chain_free(&chain);
  free(vertices);
  free(descendants);
}
