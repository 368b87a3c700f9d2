/* Which true particles a track matches, by the hits that they share. */
#pragma once

#include "host/checker/checker.h"

typedef struct {
  uint32_t particle;                /* its index in the truth */
  uint32_t own[TRUTH_DETECTORS];    /* the track's hits that the particle made */
  uint32_t shared[TRUTH_DETECTORS]; /* likewise, with a mother or daughter on the same track */
  double purity;
} Match;

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  const Truth *truth;
  Buffer links, chains, matches;
} Matcher;

/* Returns false if the truth names its hits in LHCb's old numbering, which no track can match. */
bool matcher_begin_event(Matcher *matcher, const Truth *truth);

/* The matches, in order of particle. They last until the next call. */
const Match *matcher_match(Matcher *matcher, const CheckedTrack *track, size_t *count);

void matcher_free(Matcher *matcher);
