/* Compares reconstructed tracks and vertices with the truth, by LHCb's definitions.
 *
 * Give each thread a checker of its own and merge them at the end. Every sum is an integer, so the
 * results depend neither on the order of events nor on how they were shared out. */
#pragma once

#include "host/io/truth.h"

#include <jansson.h>

typedef enum {
  CHECKED_VELO,
  CHECKED_SEEDS, /* SciFi hits only */
  CHECKED_LONG,
  CHECKED_DOWNSTREAM,
  CHECKED_KINDS
} CheckedKind;

/* A fitted state near the beam line, in mm and MeV. A variance of 0 gives no pull. */
typedef struct {
  float z, x, y, tx, ty;
  float variance_x, variance_y, variance_tx, variance_ty, variance_q_over_p;
  float ip; /* to its primary vertex; 0 if there is none */
} CheckedState;

typedef struct {
  const uint32_t
      *lhcbids; /* in any order; those of other detectors than the trackers are ignored */
  uint32_t n_hits;
  float p, pt, charge; /* 0 if not measured */
  bool is_muon, is_electron;
  bool has_state;
  CheckedState state;
} CheckedTrack;

typedef struct {
  float x, y, z;
  float variance_x, variance_y, variance_z;
} CheckedVertex;

/* `ran` says that the reconstruction looked for these objects, even if it found none. Without it
 * the event enters neither numerator nor denominator, and a table that no event entered is left
 * out. */
typedef struct {
  struct {
    bool ran;
    const CheckedTrack *tracks;
    uint32_t count;
  } tracks[CHECKED_KINDS];
  struct {
    bool ran;
    const CheckedVertex *vertices;
    uint32_t count;
  } vertices;
  bool muon_id_ran, electron_id_ran; /* on the long tracks */
  bool velo_open;                    /* three particles, not four, then make a vertex findable */
} CheckedEvent;

typedef struct Checker Checker;

Checker *checker_create(void);
void checker_destroy(Checker *checker);

/* An event without truth is only counted as such. */
void checker_add(Checker *checker, const Truth *truth, const CheckedEvent *event);

void checker_merge(Checker *into, const Checker *from);

/* Appends the tables, for a person. */
void checker_print(const Checker *checker, Buffer *text);

/* Returns a new object with the keys listed in docs/simulation.md. */
json_t *checker_json(const Checker *checker);
