/* Collects the luminosity counters of all detectors. An event that a line accepts with this table
 * as its candidates gets an HltLumiSummary bank. */
#include "device/model/luminosity.h"
#include "device/model/muon.h"
#include "device/model/pv.h"
#include "device/model/scifi.h"
#include "device/model/scifi_geometry.h"
#include "device/model/velo.h"

#define ALGORITHM luminosity_counters
#define HELP "Counts tracks, vertices and hits for the luminosity bank."
#define SIGNATURE                                                               \
  INPUT(VeloStates, velo_states, "the VELO tracks")                             \
  INPUT(PrimaryVertices, pvs, "the primary vertices")                           \
  INPUT(SciFiHits, scifi_hits, "the SciFi hits")                                \
  OPTIONAL_INPUT(EventList, quiet, "the events that pass the global event cut") \
  OPTIONAL_INPUT(EcalSums, ecal, "the calorimeter's sums")                      \
  OPTIONAL_INPUT(MuonOccupancy, muon, "the muon stations' fired channels")      \
  OPTIONAL_INPUT(MuonStubs, muon_stubs, "counted if `muon` is given")           \
  OPTIONAL_INPUT(PlumeChannels, plume, "the luminometer")                       \
  OUTPUT(LuminosityCounters, counters, "a row for each event")                  \
  PROPERTY(float, max_radius_mm, 3, 0, 100, "mm", "of the fiducial volume")     \
  PROPERTY(float, max_abs_z_mm, 300, 0, 1e4f, "mm", "likewise")
#include "stream/declare.h"

enum { SCIFI_MODULE_MATS = 4, SCIFI_STATION_QUARTERS = SCIFI_QUARTERS / LUMI_SCIFI_STATIONS };

DEVICE bool is_fiducial(const Args *a, float x, float y, float z) {
  return x * x + y * y < square(a->max_radius_mm) && fabsf(z) < a->max_abs_z_mm;
}

/* The edges are at -4, -3, -2, 2, 3, 4 and 5. */
DEVICE int eta_bin(float slope2, bool backward) {
  const float eta = portable_log((1 + sqrtf(1 + slope2)) / sqrtf(slope2));
  if (backward) return (eta <= 4) + (eta <= 3) + (eta <= 2);
  return 3 + (eta >= 2) + (eta >= 3) + (eta >= 4) + (eta >= 5);
}

DEVICE void count_tracks(const Args *a, VeloStates tracks, uint32_t *counts) {
  FOR_ITEMS(t, tracks.rows) {
    const float x = tracks.x[t], y = tracks.y[t], tx = tracks.tx[t], ty = tracks.ty[t];
    const float slope2 = max_float(tx * tx + ty * ty, 1e-20f);
    const float dz = -(x * tx + y * ty) / slope2; /* to where it is nearest the z axis */
    atomic_add(&counts[LUMI_VELO_TRACKS], 1);
    atomic_add(&counts[LUMI_FIDUCIAL_TRACKS],
               is_fiducial(a, x + tx * dz, y + ty * dz, tracks.z[t] + dz));
    atomic_add(&counts[LUMI_TRACKS_BY_ETA + eta_bin(slope2, tracks.backward[t])], 1);
  }
}

DEVICE void count_scifi_hits(SciFiHits hits, uint32_t *counts) {
  FOR_ITEMS(h, hits.rows) {
    const uint32_t slot = scifi_mat_slot((uint32_t)hits.lhcbid[h] - SCIFI_LHCBID_TAG);
    const uint32_t quarter = slot / SCIFI_QUARTER_SLOTS;
    const uint32_t module = quarter / SCIFI_STATION_QUARTERS * LUMI_SCIFI_MODULES +
                            slot % SCIFI_QUARTER_SLOTS / SCIFI_MODULE_MATS;
    atomic_add(&counts[LUMI_SCIFI_HITS + 2 * module + quarter % 2], 1);
  }
}

DEVICE float plume_counter(PlumeChannels plume, int counter) {
  if (counter == LUMI_PLUME_MEAN_ADC) {
    float sum = 0;
    for (uint32_t c = 0; c < plume.rows; c++) sum += plume.adc[c];
    return plume.rows ? sum / (float)plume.rows : NOT_COUNTED;
  }
  const int channel = counter - LUMI_PLUME_ADC;
  const int board = channel < 0 ? counter - LUMI_PLUME_FLAGS : channel / PLUME_BOARD_CHANNELS;
  const int first = GROUP_START(plume, board);
  if (first == GROUP_START(plume, board + 1)) return NOT_COUNTED;
  if (channel >= 0) return plume.adc[first + channel % PLUME_BOARD_CHANNELS];
  int flags = 0;
  for (int c = 0; c < PLUME_BOARD_CHANNELS; c++)
    flags = 2 * flags + plume.over_threshold[first + c];
  return (float)flags;
}

/* Vertices are in order of z, so the one that is reported goes by the event's number. */
DEVICE float vertex_counter(PrimaryVertices pvs, uint32_t event_number, int counter) {
  const float *coordinates = counter == LUMI_VERTEX_X   ? pvs.x
                             : counter == LUMI_VERTEX_Y ? pvs.y
                                                        : pvs.z;
  return pvs.rows ? coordinates[event_number % pvs.rows] : 0;
}

DEVICE float counter_value(const Args *a, const Block *block, const uint32_t *counts, int counter) {
  const uint32_t event = block->event;
  if (counter >= LUMI_PLUME_FLAGS)
    return plume_counter(OF_EVENT(PlumeChannels, a->plume, event), counter);
  if (counter >= LUMI_MUON_CHANNELS) {
    const MuonOccupancy muon = OF_EVENT(MuonOccupancy, a->muon, event);
    if (!muon.rows) return NOT_COUNTED;
    return (float)(counter == LUMI_MUON_STUBS ? OF_EVENT(MuonStubs, a->muon_stubs, event).rows
                                              : muon.channels[0][counter - LUMI_MUON_CHANNELS]);
  }
  if (counter >= LUMI_ECAL_ENERGY) {
    const EcalSums ecal = OF_EVENT(EcalSums, a->ecal, event);
    return ecal.rows ? ecal.sums[0][counter - LUMI_ECAL_ENERGY] : NOT_COUNTED;
  }
  if (counter >= LUMI_VERTEX_X && counter <= LUMI_VERTEX_Z)
    return vertex_counter(OF_EVENT(PrimaryVertices, a->pvs, event),
                          (uint32_t)event_odin(block)->event_number, counter);
  if (counter != LUMI_QUIET) return (float)counts[counter];
  const EventList quiet = OF_EVENT(EventList, a->quiet, event);
  return quiet.rows ? (float)(quiet.passed[0] != 0) : NOT_COUNTED;
}

DEVICE void fill_counters(const Args *a, Block *block) {
  uint32_t *counts = SCRATCH(block, uint32_t, LUMI_ECAL_ENERGY);
  FOR_ITEMS(c, LUMI_ECAL_ENERGY) counts[c] = 0;
  block_sync();
  count_tracks(a, OF_EVENT(VeloStates, a->velo_states, block->event), counts);
  count_scifi_hits(OF_EVENT(SciFiHits, a->scifi_hits, block->event), counts);
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, block->event);
  FOR_ITEMS(v, pvs.rows) {
    atomic_add(&counts[LUMI_VERTICES], 1);
    atomic_add(&counts[LUMI_FIDUCIAL_VERTICES], is_fiducial(a, pvs.x[v], pvs.y[v], pvs.z[v]));
  }
  block_sync();
  FOR_ITEMS(c, LUMI_COUNTERS)
    a->counters.counters[block->event][c] = counter_value(a, block, counts, c);
}
KERNEL(fill_counters, 128, 1)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->counters);
  LAUNCH(step, fill_counters, a);
}
