/* Keeps one of the combinations that are the same decay with identical daughters exchanged.
 *
 * `combine` makes no such copies if those daughters come from one list and have the same cuts.
 * Otherwise each order is a row, since only some may pass. Sorting by key brings copies together.
 */
#include "device/fit/vertex.h"
#include "device/model/decay_parts.h"

#define ALGORITHM distinct_decays
#define HELP "Chooses one of the combinations that differ only in the order of identical daughters."
#define SIGNATURE                                                                  \
  INPUT(DecayParts, parts, "of the combinations")                                  \
  OPTIONAL_INPUT(Selection, among, "those that pass their cuts")                   \
  OUTPUT(Selection, chosen, "of each decay, that with the faster daughters first") \
  SAME_ROWS(among, parts)
#include "stream/declare.h"

HOT bool is_same_decay(const DecayParts *parts, int one, int other) {
  bool same = parts->flavour[one] == parts->flavour[other];
  for (int k = 0; k < MAX_FINALS && same; k++) {
    same = false;
    for (int l = 0; l < MAX_FINALS; l++) same |= parts->finals[one][k] == parts->finals[other][l];
  }
  return same;
}

HOT bool is_preferred(const DecayParts *parts, int one, int other) {
  for (int k = 0; k < MAX_FINALS; k++)
    if (parts->momenta[one][k] != parts->momenta[other][k])
      return parts->momenta[one][k] > parts->momenta[other][k];
  return one < other;
}

/* An entry is a key in its high half, and a row in its low one. */
HOT bool has_better_copy(const DecayParts *parts, const uint64_t *entries, int n, int own) {
  const int row = (int)(uint32_t)entries[own];
  for (int step = -1; step <= 1; step += 2)
    for (int e = own + step; e >= 0 && e < n && entries[e] >> 32 == entries[own] >> 32; e += step) {
      const int other = (int)(uint32_t)entries[e];
      if (is_preferred(parts, other, row) && is_same_decay(parts, other, row)) return true;
    }
  return false;
}

DEVICE void choose_distinct(const Args *a, Block *block) {
  const DecayParts parts = OF_EVENT(DecayParts, a->parts, block->event);
  const Selection among = OF_EVENT(Selection, a->among, block->event);
  const Selection out = OF_EVENT(Selection, a->chosen, block->event);
  const int n_rows = (int)parts.rows;
  if (n_rows == 0) return;
  int32_t *rows = SCRATCH(block, int32_t, n_rows);
  int n = 0;
  FOR_LANES_TOGETHER(row, n_rows) {
    const vmask valid = vfirst(n_rows - row);
    viappend(rows, viota(row), block_append(are_chosen(among, row, valid), &n));
    vstore_u8(out.chosen + row, visplat(0), valid);
  }
  uint64_t *entries = SCRATCH(block, uint64_t, n);
  block_sync();
  FOR_ITEMS(e, n) entries[e] = (uint64_t)(uint32_t)parts.key[rows[e]] << 32 | (uint32_t)rows[e];
  block_sort(block, entries, n);
  FOR_ITEMS(e, n) out.chosen[(uint32_t)entries[e]] = !has_better_copy(&parts, entries, n, e);
}
KERNEL(choose_distinct, 32, 2)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->chosen, &a->parts);
  LAUNCH(step, choose_distinct, a);
}
