/* Weighs a peak of the road search with the hits themselves, and keeps each item's best roads.
 *
 * A peak fixes a road but for a small `shift`, such as the error of its predicted bend. Each item
 * has a slot or two, so memory grows with the items and not with the peaks. */
#pragma once

#include "device/scifi/hit_index.h"

/* The cost of a layer with no hit, on the scale of a chi2. */
#define MISS_COST 9.0f

/* `weight` is one over the variance of a hit. */
HOT vfloat layer_cost(const NearHits *near, vfloat offset, vfloat weight) {
  const vfloat *r = near->residual;
  const vfloat least = vleast_square(r[0] - offset, r[1] - offset, r[2] - offset, r[3] - offset);
  return vmin(least * weight, vsplat(MISS_COST));
}

typedef struct {
  vfloat shift, cost;
} Alignment;

/* A shift moves the road by shift * lever[l] in layer l. Tries those that take it through a hit of
 * layer 0 or 1. `shift_weight` is one over the variance of the shift. */
HOT Alignment best_shift(const NearHits *near, const vfloat *lever, int n_layers, vfloat weight,
                         vfloat shift_weight) {
  Alignment best = {vsplat(0), vsplat(MISS_COST * SCIFI_LAYERS)};
  UNROLL for (int trial = 0; trial < 2; trial++) {
    const vfloat per_mm = 1 / lever[trial];
    UNROLL for (int t = 0; t < NEAR_HITS; t++) {
      const vfloat shift = near[trial].residual[t] * per_mm;
      vfloat cost = shift * shift * shift_weight;
      UNROLL for (int l = 0; l < n_layers; l++) if (l != trial) cost +=
          layer_cost(&near[l], shift * lever[l], weight);
      best.shift = vselect(vlt(cost, best.cost), shift, best.shift);
      best.cost = vmin(cost, best.cost);
    }
  }
  return best;
}

/* A cost and an index in one integer, which orders by cost and breaks ties by index. */
#define COST_STEPS 128.0f
#define MAX_KEY_COST 255.0f

HOT vint key_of(vfloat cost, vint index) {
  return vto_int(vclamp(cost, 0, MAX_KEY_COST) * COST_STEPS) << 16 | index;
}

/* Two numbers in one word, each to the nearest of its steps, of which there are 32767 either way.
 */
HOT vint pack_pair(vfloat high, float high_step, vfloat low, float low_step) {
  const vint a = vto_int(vclamp(vfma(high, vsplat(1 / high_step), vsplat(32768.5f)), 0, 65535));
  const vint b = vto_int(vclamp(vfma(low, vsplat(1 / low_step), vsplat(32768.5f)), 0, 65535));
  return (vint)((vuint)a << 16) | b;
}
HOT vfloat unpack_high(vint pair, float step) {
  return vto_float((vint)((vuint)pair >> 16) - 32768) * step;
}
HOT vfloat unpack_low(vint pair, float step) { return vto_float((pair & 0xFFFF) - 32768) * step; }

/* They move a hit by less than a tenth of its error. */
#define Y_STEP_MM 0.1f
#define SLOPE_STEP 2e-5f

/* A slot holds the key of its best road, with the row of the pivot's hit, and below that a word
 * from which the finder makes the road again. */
typedef uint64_t Slot;

/* Items and slots are numbered in 16 bits. A search that needs more gives up. */
enum { MAX_SLOTS = UINT16_MAX };

/* With room for a whole vector past the last. */
HOT void clear_slots(Slot *slots, int n) {
  FOR_LANES(i, 2 * n) vistore((int32_t *)slots + i, visplat(NO_KEY), vall());
}

HOT void offer_road(Slot *slots, vint slot, vint key, vint word, vmask wanted) {
  FOR_EACH_LANE_OF(lane, wanted)
  atomic_min_u64(&slots[LANE(slot, lane)],
                 (uint64_t)(uint32_t)LANE(key, lane) << 32 | (uint32_t)LANE(word, lane));
}

/* Lists the slots that hold a road, in order, and returns their number. The list has room for a
 * whole vector past its end. */
DEVICE int list_filled_slots(const Slot *slots, int n_slots, int32_t *filled) {
  int count = 0;
  block_sync();
  FOR_LANES_TOGETHER(i, n_slots) {
    const vmask live = vfirst(n_slots - i);
    const vint key = vigather((const int32_t *)slots + 1, viota(i) * 2, live);
    viappend_padded(filled, viota(i), block_append(vand(live, vine(key, visplat(NO_KEY))), &count));
  }
  block_sync();
  return count;
}

typedef struct {
  vint slot, row, word;
} Winner;

HOT Winner read_winner(const Slot *slots, const int32_t *filled, int i, vmask live) {
  const vint slot = viload(filled + i, live);
  const Winner winner = {slot, vigather((const int32_t *)slots + 1, slot * 2, live) & 0xFFFF,
                         vigather((const int32_t *)slots, slot * 2, live)};
  return winner;
}
