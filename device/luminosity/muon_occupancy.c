/* Counts fired channels from the banks, since hits are made of crossed strips. */
#include "device/model/luminosity.h"
#include "device/muon/banks.h"

#define ALGORITHM muon_occupancy
#define HELP "Counts the fired readout channels in each region of each muon station."
#define SIGNATURE        \
  MUON_READOUT_SIGNATURE \
  OUTPUT(MuonOccupancy, occupancy, "a row for each event")
#include "stream/declare.h"

DEVICE void count_channels(const Args *a, Block *block) {
  const MuonGeometry *muon = a->geometry;
  const MuonReadout readout = {muon, a->masks, a->banks, a->noisy_digits};
  const int32_t *words = (const int32_t *)read_muon_banks(readout, false, NULL, block).words;
  FOR_ITEMS(s, muon->first_sector[MUON_STATIONS]) {
    if (!words[s]) continue;
    const uint32_t zone = muon_zone(muon->tiles[muon->sectors[s].first_x].id);
    const vint fired = vcount_bits(visplat(words[s]));
    atomic_add(&a->occupancy.channels[block->event][zone], (uint32_t)LANE(fired, 0));
  }
}
KERNEL(count_channels, 64, 7)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->occupancy);
  LAUNCH(step, count_channels, a);
}
