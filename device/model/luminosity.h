/* What the luminosity is measured by. host/io/luminosity.c packs these into LHCb's bank. */
#pragma once

#include "device/model/ecal_geometry.h"
#include "device/model/muon_geometry.h"
#include "device/model/plume.h"

enum { LUMI_ETA_BINS = 8, LUMI_SCIFI_STATIONS = 3, LUMI_SCIFI_MODULES = 6 };

typedef enum {
  LUMI_QUIET, /* 1 if the event passes the global event cut */
  LUMI_VELO_TRACKS,
  LUMI_FIDUCIAL_TRACKS,
  LUMI_TRACKS_BY_ETA,
  LUMI_VERTICES = LUMI_TRACKS_BY_ETA + LUMI_ETA_BINS,
  LUMI_FIDUCIAL_VERTICES,
  LUMI_VERTEX_X, /* mm */
  LUMI_VERTEX_Y,
  LUMI_VERTEX_Z,
  LUMI_SCIFI_HITS, /* by station, then module, then side: x < 0 and x > 0 */
  LUMI_ECAL_ENERGY = LUMI_SCIFI_HITS + LUMI_SCIFI_STATIONS * LUMI_SCIFI_MODULES * 2, /* MeV */
  LUMI_ECAL_ET,                                       /* by area, then half: bottom and top */
  LUMI_MUON_CHANNELS = LUMI_ECAL_ET + ECAL_AREAS * 2, /* by zone */
  LUMI_MUON_STUBS = LUMI_MUON_CHANNELS + MUON_ZONES,
  LUMI_PLUME_FLAGS, /* by board: channel c is over threshold if bit 21 - c is set */
  LUMI_PLUME_MEAN_ADC = LUMI_PLUME_FLAGS + PLUME_BOARDS,
  LUMI_PLUME_ADC, /* by board, then channel */
  LUMI_COUNTERS = LUMI_PLUME_ADC + PLUME_BOARDS * PLUME_BOARD_CHANNELS
} LumiCounter;

/* The value of a counter whose detector is not there. */
#define NOT_COUNTED (-1e30f)

/* A row for each event. */
#define LUMINOSITY_COUNTERS(COLUMN, ARRAY) ARRAY(float, counters, LUMI_COUNTERS)
TABLE(LuminosityCounters, LUMINOSITY_COUNTERS, 1)

/* A row for each event: the fired readout channels of each zone, before strips are crossed. */
#define MUON_OCCUPANCY(COLUMN, ARRAY) ARRAY(uint32_t, channels, MUON_ZONES)
TABLE(MuonOccupancy, MUON_OCCUPANCY, 1)

/* A row for each event, in MeV: LUMI_ECAL_ENERGY and the LUMI_ECAL_ET after it. */
enum { ECAL_SUM_KINDS = LUMI_MUON_CHANNELS - LUMI_ECAL_ENERGY };
#define ECAL_SUMS(COLUMN, ARRAY) ARRAY(float, sums, ECAL_SUM_KINDS)
TABLE(EcalSums, ECAL_SUMS, 1)
