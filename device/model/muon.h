/* Hits of the muon stations, and what is made of them. Lengths are in mm. */
#pragma once

#include "device/model/muon_geometry.h"
#include "device/portable/table.h"

/* Grouped by station. `tile` is a tile id of muon_geometry.h; `dx` and `dy` are half sizes; `time`
 * is in sixteenths of a crossing. `uncrossed` is 0 where two strips cross, and 1 for a lone strip
 * or a pad that is read out as such. */
#define MUON_HITS(COLUMN, ARRAY) \
  COLUMN(float, x)               \
  COLUMN(float, y)               \
  COLUMN(float, z)               \
  COLUMN(float, dx)              \
  COLUMN(float, dy)              \
  COLUMN(uint32_t, tile)         \
  COLUMN(uint8_t, time)          \
  COLUMN(uint8_t, uncrossed)
TABLE(MuonHits, MUON_HITS, MUON_STATIONS)

/* A row for each track or seed. `is_muon` says that the stations which its momentum reaches have
 * hits that line up with it. Only then is `score` (0 to 1) above 0, and `chi2`, of those hits for
 * each degree of freedom, below NO_MUON_CHI2. */
#define NO_MUON_CHI2 999.0f
#define MUON_IDS(COLUMN, ARRAY) \
  COLUMN(uint8_t, is_muon)      \
  COLUMN(float, score)          \
  COLUMN(float, chi2)
TABLE(MuonIds, MUON_IDS, 1)

/* A row for each long track: 1 if it points past the chambers, so a muon would leave no hits. */
#define MUON_ACCEPTANCE(COLUMN, ARRAY) COLUMN(uint8_t, misses_stations)
TABLE(MuonAcceptance, MUON_ACCEPTANCE, 1)

/* Straight lines through a hit in each station, found without the trackers. The state is at `z`,
 * `chi2` is for each degree of freedom, and `hits` are rows of the event's MuonHits. */
#define MUON_STUBS(COLUMN, ARRAY) \
  COLUMN(float, x)                \
  COLUMN(float, y)                \
  COLUMN(float, z)                \
  COLUMN(float, tx)               \
  COLUMN(float, ty)               \
  COLUMN(float, chi2)             \
  ARRAY(uint16_t, hits, MUON_STATIONS)
TABLE(MuonStubs, MUON_STUBS, 1)
