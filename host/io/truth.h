/* The truth banks of simulated events: LHCb's particles (type 32) and collisions (type 33), and
 * the signal's decay chain (type 31), which only Rossi's simulator writes. */
#pragma once

#include "host/io/batch.h"

typedef enum { TRUTH_VELO, TRUTH_UT, TRUTH_SCIFI, TRUTH_DETECTORS } TruthDetector;

/* Whose hit an LHCbID names; TRUTH_DETECTORS if it is no tracker's. */
static inline UNUSED TruthDetector tracker_of(uint32_t lhcbid) {
  const uint32_t code = lhcbid >> 28;
  return code == 2 ? TRUTH_VELO : code == 3 ? TRUTH_UT : code == 5 ? TRUTH_SCIFI : TRUTH_DETECTORS;
}

/* The ancestor of a particle that has no heavy one: no b or c hadron, W, Z or Higgs boson. Its key
 * is then the particle's own. */
enum { NO_ANCESTOR_PDG = -999999 };

/* Units are MeV, mm and ps. */
typedef struct {
  int32_t key, pdg;
  float p, pt, eta, phi;
  float x, y, z;                      /* where it was produced */
  bool is_long, is_downstream;        /* in the VELO and the SciFi; in the UT and the SciFi */
  bool in_velo, in_ut, in_scifi;      /* reconstructible there */
  bool from_b, from_d;                /* some ancestor holds a b quark; a c quark */
  bool from_strange, from_signal;     /* the mother is a strange hadron from near the beam line */
  int32_t mother_key, mother_pdg;     /* its own if it has no mother */
  int32_t ancestor_key, ancestor_pdg; /* the signal's head; else the earliest heavy one */
  float ancestor_pt, ancestor_decay_time; /* -1 if there is none */
  float charge;
  uint32_t n_collisions; /* in the event, with at least 5 descendants in the VELO */
  uint32_t n_hits[TRUTH_DETECTORS];
  const uint32_t *hits[TRUTH_DETECTORS]; /* LHCbIDs */
} TrueParticle;

typedef struct {
  double x, y, z;
  int32_t n_particles; /* reconstructible in the VELO, with p > 100 MeV */
} TrueVertex;

/* Whether a detector takes it for stable: e, mu, gamma, K0L, pi, K, n, p, a neutrino, a nucleus. */
bool crosses_detector(int32_t pdg);

/* What it takes to reconstruct a particle of the signal's chain. */
typedef enum {
  SEEN_BY_DAUGHTERS, /* it may have none, if it was absorbed or left the detector first */
  SEEN_AS_TRACK,
  SEEN_AS_PHOTON,
  UNSEEN, /* a neutrino, a neutral hadron or a radiated photon, which no one asks for */
  SEEN_KINDS
} Seen;

#define NOT_IN_CHAIN UINT32_MAX
enum { CHAIN_NAME_SIZE = 32 };

/* The chain runs from the signal's head to the particles that a detector takes for stable, whether
 * or not they left hits. The bank holds three counts, and then these three structs as they are. */
typedef struct {
  int32_t key, pdg;
  uint32_t mother; /* an earlier place in the chain, or NOT_IN_CHAIN */
  uint32_t seen;   /* a Seen */
  float p, pt, eta, phi;
  float decay_time;                                      /* NaN unless it decayed */
  char name[CHAIN_NAME_SIZE], antiname[CHAIN_NAME_SIZE]; /* ASCII; may be empty */
} ChainParticle;

/* One of the `particles` is a particle of the chain, or was made by it on its way. */
typedef struct {
  uint32_t particle, in_chain;
} Descent;

/* A particle of the chain, or one that it made, has brought this energy to the ECal's face. */
typedef struct {
  uint32_t in_chain;
  float x, y, energy;
} TrueShower;

typedef struct {
  const ChainParticle *particles;
  const Descent *descents;
  const TrueShower *showers;
  uint32_t n_particles, n_descents, n_showers;
} TrueChain;

/* To read into it, zero-initialise it and reuse it: it keeps its memory. To write, fill in the
 * arrays and their lengths. */
typedef struct {
  const TrueParticle *particles;
  const TrueVertex *vertices;
  uint32_t n_particles, n_vertices;
  bool has_particles, has_vertices; /* the event has such banks */
  TrueChain chain;                  /* empty without its bank */
  struct {
    Buffer pieces, stream, particles, hits, vertices, chain;
  } storage;
} Truth;

static inline UNUSED bool is_truth_bank(const Bank *bank) {
  return bank->type >= BANK_TRUE_CHAIN && bank->type <= BANK_TRUE_VERTICES;
}

/* Reads an event of an unpacked batch. An event without truth banks is no error. */
bool truth_read(Truth *truth, const Batch *batch, uint32_t event, Error *error);
void truth_free(Truth *truth);

/* Adds particles (version 2), vertices and any chain to the record being built in `out`. */
void record_add_truth(Buffer *out, const Truth *truth);
