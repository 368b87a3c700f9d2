/* Moves cuts from the scale of an old network's score to that of the new one. */
#pragma once

#include "configuration/migrations/editing.h"

enum { MAX_KNOTS = 32 };

/* Cuts on the old score and on the new one that give the same rate. Both rise. */
typedef struct {
  double old_cuts[MAX_KNOTS], new_cuts[MAX_KNOTS];
  size_t count;
} Scale;

/* Which of the instances have the new weights, and what that does to their score. */
typedef struct {
  Migration *m;
  bool *retrained; /* for each of m->known */
  Scale scale;
} Retraining;

/* Reads `same_rate`, which goes with `score`. */
bool read_scale(const Migration *m, Scale *scale);

/* Moves every cut on the score, in properties and in selections. */
bool move_cuts(const Retraining *r);
