/* The truth banks of simulated events: particles (type 32) and collisions (type 33). */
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

/* To read into it, zero-initialise it and reuse it: it keeps its memory. To write, fill in the two
 * arrays and their lengths. */
typedef struct {
  const TrueParticle *particles;
  const TrueVertex *vertices;
  uint32_t n_particles, n_vertices;
  bool has_particles, has_vertices; /* the event has such banks */
  struct {
    Buffer pieces, stream, particles, hits, vertices;
  } storage;
} Truth;

/* Reads an event of an unpacked batch. An event without truth banks is no error. */
bool truth_read(Truth *truth, const Batch *batch, uint32_t event, Error *error);
void truth_free(Truth *truth);

/* Adds particles (version 2) and vertices to the record being built in `out`. */
void record_add_truth(Buffer *out, const Truth *truth);
