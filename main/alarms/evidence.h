/* What the checks need to know of each event of a job. A stream gathers it. The event loop hands it
 * to the checks in input order, so alarms do not depend on batches, streams or back ends. */
#pragma once

#include "main/alarms/blame.h"
#include "main/alarms/roster.h"

enum { BOTH_BEAMS = 3, VELO_OPEN = 1 << 0 }; /* ODIN's crossing type, and a bit of its event type */

/* Both beams and a closed VELO. In other crossings a menu need not decode every detector. */
static inline bool is_physics_crossing(const Odin *odin) {
  return odin->valid && odin->crossing_type == BOTH_BEAMS && !(odin->event_type & VELO_OPEN);
}

typedef struct {
  Odin odin;
  uint32_t flags;
  uint32_t n_blames, n_lines; /* its entries in the lists of the Evidence */

  /* These are zero for a flagged event. */
  const Roster *roster;
  uint32_t fingerprint; /* the same for a copy of the event, whatever its ODIN bank says */
  RollCall sources;
  TrackSums tracks;
} EventEvidence;

/* Zero-initialise it, and reuse it. */
typedef struct {
  Buffer events; /* EventEvidence */
  Buffer blames; /* Blame */
  Buffer lines;  /* the number, as a uint32_t, of each line with a max_share that accepted */
  Buffer calls;  /* RollCall, for each event of the present slice */
  Buffer scratch;
} Evidence;

/* Where an event's evidence comes from. `index` has the banks of `results`. */
typedef struct {
  const OutputPlan *plan;
  const Monitors *monitors;
  const Roster *roster;
  const BankIndex *index;
  const Results *results;
} Witnesses;

/* Comes before the events of an index. */
void evidence_begin_slice(Evidence *evidence, const Roster *roster, const BankIndex *index);

void evidence_add_event(Evidence *evidence, const Witnesses *from, uint32_t event);
void evidence_clear(Evidence *evidence);
void evidence_free(Evidence *evidence);
