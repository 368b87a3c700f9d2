/* One event of a generator, as a family tree of its particles. */
#pragma once

#include "host/sim/event.h"

/* HepMC's codes, and those of LHCb's generator for what EvtGen decays or makes. */
enum {
  STATUS_NULL = 0,
  STATUS_FINAL = 1,
  STATUS_DECAYED = 2,
  STATUS_DOCUMENTATION = 3,
  STATUS_BEAM = 4,
  STATUS_LHCB_DECAYED = 777,
  STATUS_LHCB_HANDED_TO_EVTGEN = 888,
  STATUS_LHCB_SIGNAL = 889,
  STATUS_LHCB_FINAL = 999,
};

typedef struct {
  int32_t pdg, status;
  Vector momentum; /* it and the mass may be any number, even NaN */
  double mass;
  Point origin; /* all zero stands for that of its mother */
  size_t line;  /* in the file */
  bool merges;  /* other particles end at the same vertex */
  /* Indices, or NO_PARTICLE. The mother is the first particle that goes into its vertex. */
  uint32_t mother, first_daughter, next_sibling;
} Listed;

/* In MeV and mm. Mothers come before their daughters. */
typedef struct {
  const Listed *particles;
  uint32_t count;
  Point position; /* of the event as a whole */
} HepmcRecord;

/* An event as its lines give it: in any order, and tied together by the file's numbers. */
typedef struct {
  Listed listed;
  int32_t id;                   /* from 1, without gaps */
  int32_t mother_id, vertex_id; /* where it comes from: one of these, or both 0 */
} DraftParticle;

typedef struct {
  int32_t id;
  Point point;
} DraftVertex;

typedef struct {
  int32_t particle_id, vertex_id;
} DraftEnd;

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  Buffer particles, vertices, ends; /* of the three types above */
  Point position;
  struct {
    Buffer first_incoming, end_vertex, places, path, sorted;
  } storage;
} HepmcDraft;

/* `mev` and `mm` are the file's units. The record lasts until the next call. */
bool hepmc_record_build(HepmcDraft *draft, double mev, double mm, HepmcRecord *record,
                        Error *error);
void hepmc_draft_free(HepmcDraft *draft);

/* Generators list a particle again when it recoils, radiates or oscillates. This says whether it
 * is listed again among its own daughters. */
bool hepmc_is_continued(const HepmcRecord *record, const Listed *particle);
