/* The dumps of the muon stations, the calorimeter and PLUME. */
#include "device/model/calo.h"
#include "device/model/muon.h"
#include "device/model/plume.h"
#include "main/output/dump/dump.h"

static void print_muon_hit(Buffer *text, const EventView *view, uint32_t row) {
  const MuonHits hits = VIEW(MuonHits, view, MUON_HITS_TABLE);
  buffer_printf(text, "%u,%u,%.9g,%.9g,%.9g,%.9g,%.9g,%d,%d", hits.tile[row],
                muon_zone(hits.tile[row]) / MUON_REGIONS, hits.x[row], hits.dx[row], hits.y[row],
                hits.dy[row], hits.z[row], hits.time[row], hits.uncrossed[row]);
}

const DumpFile muon_hits_dump = {"muon_hits.csv", "tile,station,x,dx,y,dy,z,time,uncrossed",
                                 MUON_HITS_TABLE, print_muon_hit};

static void print_ecal_digit(Buffer *text, const EventView *view, uint32_t row) {
  const int adc = VIEW(EcalDigits, view, ECAL_DIGITS_TABLE).adc[row];
  buffer_printf(text, "%u,", row);
  if (adc != ECAL_ABSENT) buffer_printf(text, "%d", adc);
}

const DumpFile ecal_digits_dump = {"ecal_digits.csv", "index,adc", ECAL_DIGITS_TABLE,
                                   print_ecal_digit};

static void print_plume_channel(Buffer *text, const EventView *view, uint32_t row) {
  const PlumeChannels channels = VIEW(PlumeChannels, view, PLUME_CHANNELS_TABLE);
  buffer_printf(text, "%d,%u,%.9g,%d", (int)row >= GROUP_START(channels, 1),
                row % PLUME_BOARD_CHANNELS, channels.adc[row], channels.over_threshold[row]);
}

const DumpFile plume_channels_dump = {"plume_channels.csv", "board,channel,adc,over_threshold",
                                      PLUME_CHANNELS_TABLE, print_plume_channel};
