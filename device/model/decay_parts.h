/* What each combination of the algorithm `combine` is made of. Units are mm and MeV. */
#pragma once

#include "device/portable/table.h"

/* A final particle is its row, plus the first number of its kind. */
enum { MAX_FINALS = 6, NO_FINAL = -1 };
enum { FINAL_LONG = 0, FINAL_DOWNSTREAM = 1 << 24, FINAL_PHOTON = 2 << 24 };

/* A row for each vertex. `flavour` is 1 for the decay as it is written, -1 for its charge
 * conjugate, and 0 if the two cannot be told apart. `finals` is in the order of the decay, and
 * `momenta` has for each the momentum of the daughter that it belongs to. `key` is a hash of the
 * final particles with their masses and their grouping, whatever their order.
 *
 * A combination in which only one daughter has a line, such as K+ pi0, has no vertex. It lies on
 * that line, of which the last columns give the rest. They are 0 for all others. */
#define DECAY_PARTS(COLUMN, ARRAY)   \
  COLUMN(float, flavour)             \
  COLUMN(int32_t, key)               \
  ARRAY(int32_t, finals, MAX_FINALS) \
  ARRAY(float, momenta, MAX_FINALS)  \
  COLUMN(float, line_tx)             \
  COLUMN(float, line_cov_x_tx)       \
  COLUMN(float, line_var_tx)         \
  COLUMN(float, line_ty)             \
  COLUMN(float, line_cov_y_ty)       \
  COLUMN(float, line_var_ty)
TABLE(DecayParts, DECAY_PARTS, 1)
