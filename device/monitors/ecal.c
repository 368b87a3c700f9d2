/* Lists the ECal cells with enough transverse energy to fire a line. Collisions spread these over
 * the whole calorimeter, so one that keeps coming back is hot. */
#include "device/model/calo.h"
#include "device/model/monitors.h"

#define ALGORITHM ecal_monitor
#define HELP "Lists the loudest ECal cells for the alarms. The trigger adds it by itself."
#define SIGNATURE                                         \
  INPUT(EcalDigits, digits, "the ADC value of each cell") \
  OUTPUT(LoudCells, loud, "a row for each event")
#include "stream/declare.h"

/* 2.7 GeV of ET, just under the softest photon of Hlt1DiPhotonHighMass. It is a power of two, so
 * that a value reaches it if it is positive and has any of LOUD_BITS. */
enum { LOUD_ADC = 1024, LOUD_BITS = INT16_MAX & -LOUD_ADC };

/* Most events have none, so this is quick: it looks at two cells in each word. */
HOT bool has_loud_cell(EcalDigits digits) {
  const uint32_t loud_bits = LOUD_BITS * 0x10001U, sign_bits = 0x80008000U;
  vuint loud = (vuint)visplat(0);
  FOR_LANES(w, digits.rows / 2) {
    const vuint pair = (vuint)vload_raw((const uint8_t *)digits.adc + 4 * w, vall());
    loud |= ((pair & loud_bits) + loud_bits) & ~pair;
  }
  return block_any(vine((vint)(loud & sign_bits), visplat(0)));
}

DEVICE void list_cells(const Args *a, Block *block) {
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, block->event);
  if (!has_loud_cell(digits)) return;
  uint16_t *cells = SCRATCH(block, uint16_t, ECAL_CELLS);
  int count = 0;
  FOR_LANES_TOGETHER(cell, ECAL_CELLS) {
    const vint bits = vload_u16((const uint16_t *)digits.adc + cell, vfirst(ECAL_CELLS - cell));
    const vmask loud = vand(vige(bits, visplat(LOUD_ADC)), vile(bits, visplat(INT16_MAX)));
    if (block_any(loud)) vappend_u16(cells, viota(cell), block_append(loud, &count));
  }
  block_sync();
  FOR_ITEMS(i, min_int(count, MAX_LOUD_CELLS)) a->loud.cells[block->event][i] = cells[i];
  if (thread_index() == 0) a->loud.count[block->event] = count;
}
KERNEL(list_cells, 256, 12)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->loud);
  LAUNCH(step, list_cells, a);
}
