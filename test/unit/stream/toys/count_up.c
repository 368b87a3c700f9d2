/* Count first, write later: 0, 1, 2, ... below the event's orbit number, by way of as many KiB of
 * scratch memory as its bunch number. */
#include "test/unit/stream/toys/numbers.h"

#define ALGORITHM count_up
#define HELP "Writes the numbers below the orbit number."
#define SIGNATURE                         \
  OUTPUT(Numbers, numbers, "the numbers") \
  PROPERTY(bool, forgetful, false, 0, 1, "", "give the output no rows")
#include "stream/declare.h"

DEVICE void count(const Args *a, Block *block) {
  if (thread_index() == 0) *COUNTS(a->numbers, block->event) = event_odin(block)->orbit;
}
KERNEL(count, 64, 0)

DEVICE void write_numbers(const Args *a, Block *block) {
  const Numbers numbers = OF_EVENT(Numbers, a->numbers, block->event);
  int32_t *zero = SCRATCH(block, int32_t, 1 + 256 * event_odin(block)->bunch);
  if (thread_index() == 0) *zero = 0;
  block_sync();
  FOR_ITEMS(i, numbers.rows) numbers.value[i] = *zero + i;
}
KERNEL(write_numbers, 64, 1)

HOST void run(Step *step, Args *a) {
  if (a->forgetful) return;
  begin_counts(step, &a->numbers);
  LAUNCH(step, count, a);
  allocate_rows(step, &a->numbers);
  LAUNCH(step, write_numbers, a);
}
