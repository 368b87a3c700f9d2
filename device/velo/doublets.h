/* Part of tracking.c: pairs the free hits of two stations, the outer and the middle one, if they
 * lie at a like azimuth, and keeps the pairs that are worth a search for a third hit. */
#pragma once

#include "device/velo/silent.h"
#include "device/velo/windows.h"

#define RADIAL_SPAN 15.0f /* mm, over which the radii of unrelated hits typically differ */
/* A doublet seems to turn by the beam's offset times the change in 1 / r, which is below this. */
#define TURN_PER_OFFSET 0.12f /* rad/mm */

/* A doublet is the slots of its hits: outer << KEY_HIT_BITS | middle. */
HOT vint outer_of(vint doublet) { return (vint)((vuint)doublet >> (int)KEY_HIT_BITS); }
HOT vint middle_of(vint doublet) { return key_hit(doublet); }

typedef struct {
  int32_t *slots;  /* in order of azimuth */
  int32_t *before; /* for each hit of the station and for its end, the free hits that precede it */
} FreeHits;

/* Of the event's beam from the stated one, about which the hits are sorted. */
typedef struct {
  float dx, dy;
} BeamOffset;

/* Two layers, and what is the same for all of their doublets. */
typedef struct {
  Layer middle, outer;
  BeamOffset beam;
  const FreeHits *middles, *outers;
  int n_middles, n_outers;
  float max_turn;
  float density;                  /* of the outer hits, in azimuth and in length */
  float beyond_z, beyond_penalty; /* of the next working module after the outer one */
} Pairing;

/* One warp's work. The list's length is then before[layer.n_slots]. */
HOT void list_free_hits(const SortedHits *sorted, Layer layer, FreeHits list, bool wants_before) {
  int count = 0;
  FOR_CANDIDATES(h, 0, layer.n_slots) {
    const int slot = layer.first_slot + h;
    const vmask valid = vfirst(layer.n_slots - h);
    vmask keep = vand(valid, is_free(vload_tags(sorted->points + slot, valid)));
    if (layer.sides != BOTH_SIDES) {
      const vint row = key_hit(viload((const int32_t *)sorted->origins + slot, valid));
      const vmask is_even = vilt(row, visplat(layer.first_odd_row));
      keep = vand(keep, layer.sides == EVEN_SIDE ? is_even : vnot(is_even));
    }
    const Append at = warp_append(keep, &count);
    viappend_padded(list.slots, viota(slot), at);
    if (wants_before) vistore(list.before + h, places_of(at), vfirst_padded(layer.n_slots - h));
  }
  if (warp_lane() == 0) list.before[layer.n_slots] = count;
}

/* Lists the free hits, and ends with a sync. Tracks from the beam line keep their azimuth. Those
 * from decays and from material do not, and are sought as widely as the hits allow. */
HOT void begin_pairing(const Args *a, const SortedHits *sorted, uint64_t silent, float widest_turn,
                       Pairing *p) {
  FOR_WARPS(list, 2) {
    if (list == 0)
      list_free_hits(sorted, p->middle, *p->middles, true);
    else
      list_free_hits(sorted, p->outer, *p->outers, false);
  }
  block_sync();
  p->n_middles = p->middles->before[p->middle.n_slots];
  p->n_outers = p->outers->before[p->outer.n_slots];
  const float per_turn = (float)(p->outer.sides == BOTH_SIDES ? p->n_outers : 2 * p->n_outers);
  p->max_turn = min_float(PI * a->partners_per_hit / max_float(per_turn, 1), widest_turn);
  p->density = per_turn / (PI * RADIAL_SPAN);
  const int beyond = station_beyond(silent, p->outer);
  p->beyond_z = station_z(a->geometry, beyond);
  p->beyond_penalty = station_gap_penalty(a, beyond);
}

/* Lists the doublets of the outer hits from `first` to `end` - 1. Ends with a sync. */
APART SharedCount pair_hits(SortedHits sorted, Pairing p, int first, int end, int32_t *doublets,
                            SharedCount count) {
  const uint32_t *starts = bins_of(&sorted, p.middle.station);
  const float margin = (fabsf(p.beam.dx) + fabsf(p.beam.dy)) * TURN_PER_OFFSET;
  const uint32_t half =
      (uint32_t)(min_float(p.max_turn + margin, MAX_HALF_WINDOW) * AZIMUTH_PER_RAD);
  const FreeHits middles = *p.middles;
  const int32_t *outers = p.outers->slots;
  const uint32_t first_slot = (uint32_t)p.middle.first_slot;
  FOR_ITEMS(i, end - first) {
    const uint32_t outer = (uint32_t)outers[first + i];
    const uint32_t azimuth = sorted.origins[outer] >> 16;
    const uint32_t low = (azimuth - half) % FULL_TURN >> sorted.bin_shift;
    const uint32_t high = (azimuth + half) % FULL_TURN >> sorted.bin_shift;
    const int32_t bits = (int32_t)(outer << KEY_HIT_BITS);
    const int to = middles.before[starts[high + 1] - first_slot];
    int from = middles.before[starts[low] - first_slot];
    if (high < low) { /* the window wraps */
      append_run(doublets, &count, middles.slots + from, p.n_middles - from, bits);
      from = 0;
    }
    append_run(doublets, &count, middles.slots + from, to - from, bits);
  }
  block_sync();
  return count;
}

/* How many outer hits are expected to lie as near to the middle one, in azimuth and in length. It
 * is raised for steep and for backward lines, which are mostly wrong and of least use. */
HOT vfloat chance_of_doublet(const Args *a, const Pairing *p, Line line, vfloat lever,
                             vmask *turns_little) {
  const vfloat x = line.x - (a->beamline->x + p->beam.dx);
  const vfloat y = line.y - (a->beamline->y + p->beam.dy);
  const vfloat across = vfma(x, line.ty, -y * line.tx), along = vfma(x, line.tx, y * line.ty);
  const vfloat turn = vabs(across * lever / vfma(along, lever, vnorm2(x, y)));
  const vfloat length = vfma(vsqrt(slope2(line)), lever, vsplat(a->min_doublet_length_mm));
  const vfloat penalty = vfma(slope2(line), vsplat(a->steep_penalty), vsplat(1)) *
                         vselect(vlt(along, vsplat(0)), vsplat(a->backward_penalty), vsplat(1));
  /* A real track would have been found a station earlier, had it left a hit there. */
  const vfloat density = vselect(must_hit(line, p->beyond_z),
                                 vsplat(p->beyond_penalty * p->density), vsplat(p->density));
  *turns_little = vlt(turn, vsplat(p->max_turn));
  return (turn + a->min_doublet_turn) * length * (density * penalty);
}

/* The doublets that are worth a search. */
typedef struct {
  int32_t *doublets;
  int32_t *chances; /* the bits of floats */
} Trials;

/* Ends with a sync. */
HOT void choose_trials(const Args *a, const SortedHits *sorted, const Pairing *p, float inner_z,
                       const int32_t *doublets, int count, Trials trials, SharedCount *n_trials) {
  FOR_LANES(d, count) {
    const vmask valid = vfirst(count - d);
    const vint doublet = viload(doublets + d, valid);
    const Point outer = hit_in(sorted, outer_of(doublet), valid);
    const Point middle = hit_in(sorted, middle_of(doublet), valid);
    const vfloat lever = outer.z - middle.z;
    const Line line = line_through(outer, middle, 1 / lever);
    vmask turns_little;
    const vfloat chance = chance_of_doublet(a, p, line, lever, &turns_little);
    const vmask is_likely = vand(turns_little, vlt(chance, vsplat(a->max_doublet_chance)));
    const Append at =
        count_append(vand(vand(valid, is_likely), can_reach(line, inner_z)), n_trials);
    viappend_padded(trials.doublets, doublet, at);
    viappend_padded(trials.chances, vbits(chance), at);
  }
  block_sync();
}
