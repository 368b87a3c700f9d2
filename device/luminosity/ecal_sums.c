/* Cells are added in fixed point, so that the sums do not depend on their order. Those below the
 * pedestal count too: otherwise noise would add up to a signal. */
#include "device/model/calo.h"
#include "device/model/luminosity.h"

#define ALGORITHM ecal_sums
#define HELP \
  "Adds up the calorimeter's energy, and the transverse energy of each half of each area."
#define SIGNATURE                                         \
  INPUT(EcalDigits, digits, "the ADC value of each cell") \
  CONDITION(EcalGeometry, geometry)                       \
  OUTPUT(EcalSums, sums, "a row for each event")
#include "stream/declare.h"

#define MAX_CELL_MEV 3.5e5f /* all cells together then fit 31 bits */

DEVICE uint32_t whole_mev(float energy) {
  return (uint32_t)(int32_t)floorf(clamp_float(energy, -MAX_CELL_MEV, MAX_CELL_MEV) + 0.5f);
}

DEVICE void add_cells(const Args *a, Block *block) {
  const EcalGeometry *ecal = a->geometry;
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, block->event);
  uint32_t *sums = SCRATCH(block, uint32_t, ECAL_SUM_KINDS);
  FOR_ITEMS(s, ECAL_SUM_KINDS) sums[s] = 0;
  block_sync();
  FOR_ITEMS(cell, digits.rows) {
    if (digits.adc[cell] == ECAL_ABSENT) continue;
    const float energy = ((float)digits.adc[cell] - ecal->pedestal) * ecal->gain[cell];
    const float radius2 = square(ecal->x[cell]) + square(ecal->y[cell]);
    const float et = energy * sqrtf(radius2 / (radius2 + square(ecal->shower_z)));
    const int area =
        (cell >= (int)ecal->areas[1].first_cell) + (cell >= (int)ecal->areas[2].first_cell);
    const int half = 2 * area + (ecal->y[cell] > 0);
    atomic_add(&sums[0], whole_mev(energy));
    atomic_add(&sums[LUMI_ECAL_ET - LUMI_ECAL_ENERGY + half], whole_mev(et));
  }
  block_sync();
  FOR_ITEMS(s, ECAL_SUM_KINDS)
    a->sums.sums[block->event][s] = digits.rows ? (float)(int32_t)sums[s] : NOT_COUNTED;
}
KERNEL(add_cells, 128, 1)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->sums);
  LAUNCH(step, add_cells, a);
}
