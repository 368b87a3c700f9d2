/* Decays in the magnet, whose daughters are seen in the SciFi tracker alone. Units are mm and MeV.
 */
#pragma once

#include "device/model/scifi.h"

/* `first` and `second` are rows of the event's SciFiSeeds, the first with the higher momentum. The
 * rest is what the fit of the decay gives. `chi2` has SCIFI_PAIR_NDF degrees of freedom. */
enum { SCIFI_PAIR_NDF = 3 };
#define SCIFI_PAIRS(COLUMN, ARRAY) \
  COLUMN(int32_t, first)           \
  COLUMN(int32_t, second)          \
  COLUMN(float, first_q_over_p)    \
  COLUMN(float, second_q_over_p)   \
  COLUMN(float, z)                 \
  COLUMN(float, var_z)             \
  COLUMN(float, chi2)
TABLE(SciFiPairs, SCIFI_PAIRS, 1)

/* The seed of each daughter of those pairs. */
#define SCIFI_LEGS(COLUMN, ARRAY) COLUMN(int32_t, seed)
TABLE(SciFiLegs, SCIFI_LEGS, 1)
