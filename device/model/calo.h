/* Digits of the electromagnetic calorimeter, and what is made of them. Units are mm and MeV, and
 * directions are those seen from the origin. */
#pragma once

#include "device/model/ecal_geometry.h"
#include "device/portable/table.h"

/* A row for each cell of ecal_geometry.h, or none in an event without banks. A cell that no
 * bank delivered has ECAL_ABSENT. */
enum { ECAL_ABSENT = INT16_MIN };
#define ECAL_DIGITS(COLUMN, ARRAY) COLUMN(int16_t, adc)
TABLE(EcalDigits, ECAL_DIGITS, 1)

/* In order of `seed`, a cell. The energy and the position are those of the core, which is the seed
 * and its neighbours, less the mean pile-up. `total_et` is that of all of the cluster's cells.
 * `region` is the seed's area: 0 outer, 1 middle, 2 inner. */
#define ECAL_CLUSTERS(COLUMN, ARRAY)                                \
  COLUMN(float, energy)                                             \
  COLUMN(float, et)                                                 \
  COLUMN(float, x)                                                  \
  COLUMN(float, y)                                                  \
  COLUMN(float, eta)                                                \
  COLUMN(float, phi)                                                \
  COLUMN(float, seed_share) /* of the core's energy, from 0 to 1 */ \
  COLUMN(float, total_et)                                           \
  COLUMN(uint16_t, seed)                                            \
  COLUMN(uint8_t, region)
TABLE(EcalClusters, ECAL_CLUSTERS, 1)

/* A row for each cluster: the long track that points at it, or NO_TRACK if it is neutral. */
enum { NO_TRACK = -1 };
#define CLUSTER_MATCHES(COLUMN, ARRAY) COLUMN(int32_t, track)
TABLE(ClusterMatches, CLUSTER_MATCHES, 1)

/* Two clusters, taken as photons. The one of higher `et` comes first in each array. */
#define PHOTON_PAIRS(COLUMN, ARRAY) \
  COLUMN(float, mass)               \
  COLUMN(float, pt)                 \
  COLUMN(float, eta)                \
  ARRAY(float, et, 2)               \
  ARRAY(uint16_t, clusters, 2)      \
  ARRAY(uint8_t, regions, 2)
TABLE(PhotonPairs, PHOTON_PAIRS, 1)

/* A row for each long track. `score` runs from 0 to 1, and it and `e_over_p` are 0 for a track that
 * misses the calorimeter. `is_electron` is a loose cut on the score. `corrected_pt` includes
 * `brem_energy`, which is what lies where an electron pointed before the magnet, and 0 for other
 * tracks. */
#define ELECTRON_IDS(COLUMN, ARRAY) \
  COLUMN(uint8_t, is_electron)      \
  COLUMN(float, score)              \
  COLUMN(float, e_over_p)           \
  COLUMN(float, brem_energy)        \
  COLUMN(float, corrected_pt)
TABLE(ElectronIds, ELECTRON_IDS, 1)

/* Cones of long tracks and neutral clusters. `pt` is their scalar sum. */
#define JETS(COLUMN, ARRAY)  \
  COLUMN(float, pt)          \
  COLUMN(float, eta)         \
  COLUMN(float, phi)         \
  COLUMN(uint16_t, n_tracks) \
  COLUMN(uint16_t, n_clusters)
TABLE(Jets, JETS, 1)
