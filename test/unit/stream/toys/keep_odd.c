/* Writes into a capacity, then compacts. */
#include "test/unit/stream/toys/numbers.h"

#define ALGORITHM keep_odd
#define HELP "Keeps the odd numbers, and selects the events that have enough."
#define SIGNATURE                                   \
  INPUT(Numbers, numbers, "any numbers")            \
  OPTIONAL_INPUT(Numbers, more, "only counted")     \
  OUTPUT(Numbers, odd, "the odd ones")              \
  OUTPUT(EventList, selected, "events with enough") \
  PROPERTY(int, enough, 1, 0, 1000, "", "odd numbers, plus rows of `more`")
#include "stream/declare.h"

DEVICE void keep(const Args *a, Block *block) {
  const Numbers in = OF_EVENT(Numbers, a->numbers, block->event);
  const Numbers out = OF_EVENT(Numbers, a->odd, block->event);
  int count = 0;
  FOR_LANES_TOGETHER(i, in.rows) {
    const vint value = viload(in.value + i, vfirst((int)in.rows - i));
    viappend(out.value, value, block_append(vieq(value & 1, visplat(1)), &count));
  }
  if (thread_index() != 0) return;
  *out.counts = (uint32_t)count;
  const int more = (int)OF_EVENT(Numbers, a->more, block->event).rows;
  a->selected.passed[block->event] = count + more >= a->enough;
}
KERNEL(keep, 64, 0)

HOST void run(Step *step, Args *a) {
  const Capacity half = {1, 2, 3};
  reserve_rows(step, &a->odd, &a->numbers, half);
  row_per_event(step, &a->selected);
  LAUNCH(step, keep, a);
  compact_rows(step, &a->odd);
}
