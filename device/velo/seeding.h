/* Part of tracking.c: starts tracks from the hits that no track has taken.
 *
 *     outer  middle  inner      Each doublet (doublets.h) looks for a third hit in the present
 *       x------x------(x)       station. A middle hit keeps its doublet of least chance, and an
 *       x-----'                 outer hit goes to the best of those that want it.
 *
 * The winners then bid for their third hits. A very good doublet with no third hit may skip the
 * station. */
#pragma once

#include "device/velo/doublets.h"
#include "device/velo/following.h"

/* Work is counted in hits tried. Making and rating a doublet takes as long as this many. */
enum { DOUBLET_WORK = 8 };

typedef struct {
  FreeHits middles, outers;
  int capacity; /* of `doublets` and of `trials` */
  int32_t *doublets;
  Trials trials;
  /* For each hit as a middle one, the keys of its best doublet and of that one's third hit. */
  uint64_t *best_outer;
  uint32_t *best_middle; /* for each hit as an outer one */
  int32_t *candidates;   /* the middle hits that have a best doublet */
} SeedLists;

typedef struct {
  vint uncounted_work; /* of each lane */
  const SeedLists *lists;
  SharedCount n_doublets, n_trials, n_candidates, work;
  BeamOffset beam;
} Seeding;

/* What is the same for all the seeds of a round. */
typedef struct {
  const SortedHits *sorted;
  const Station *inner;
  float n_free; /* of the inner hits, about */
  float widest_turn, max_skip_chance;
} Round;

HOT Track doublet_track(const SortedHits *sorted, vint outer, vint middle, vmask valid) {
  const Point from = hit_in(sorted, outer, valid), to = hit_in(sorted, middle, valid);
  const vfloat per_lever = 1 / (from.z - to.z);
  const Track track = {line_through(from, to, per_lever), per_lever, vsplat(0), vsplat(0),
                       middle << (int)LABEL_SLOT_SHIFT | 2};
  return track;
}

HOT vfloat max_seed_distance2(const Args *a, Line line, Point aim) {
  return vsquare((line.z - aim.z) * a->max_seed_kink);
}

APART SharedCount bid_for_middle_hits(const int32_t *doublets, const int32_t *bids,
                                      const int32_t *third_hits, int count, uint64_t *best_outer,
                                      int32_t *candidates, SharedCount n_candidates) {
  FOR_ITEMS(t, count) {
    const int32_t middle = doublets[t] & KEY_HIT_MASK;
    append_item(candidates, &n_candidates, middle,
                place_long_bid(best_outer + middle, (uint32_t)bids[t], (uint32_t)third_hits[t]));
  }
  return n_candidates;
}

/* Has each trial bid for its middle hit. */
HOT void rate_trials(const Args *a, const Round *round, int count, Seeding *seeding) {
  const Trials trials = seeding->lists->trials;
  int32_t *bids = trials.chances, *third_hits = seeding->lists->doublets; /* which are done with */
  const float least_distance2 = square(a->min_distance_mm);
  const float next_z = station_z(a->geometry, round->inner->number - 1);
  int n_bids = 0;
  FOR_LANES(t, count) {
    const vmask valid = vfirst(count - t);
    const vint doublet = viload(trials.doublets + t, valid), outer = outer_of(doublet);
    const vfloat chance = vfrom_bits(viload(trials.chances + t, valid));
    const Line line = doublet_track(round->sorted, outer, middle_of(doublet), valid).line;
    const Point aim = aim_at(line, round->inner);
    const vfloat spacing = spacing2(aim, round->n_free) / chance;
    const vfloat limit =
        vmin(max_seed_distance2(a, line, aim), spacing * a->max_seed_chance - least_distance2);
    const Window window = window_around(a, round->sorted, round->inner, aim, limit, valid);
    const vint nearest = nearest_hit(round->inner, line, window, true);
    const vfloat distance2 = key_value(nearest);
    const vmask is_triplet = vlt(distance2, limit);
    const vmask may_skip =
        vand(vlt(chance, vsplat(round->max_skip_chance)), can_reach(line, next_z));
    const vint key = make_key(
        vselect(is_triplet, (distance2 + least_distance2) / spacing, chance * GIVES_WAY), outer);
    const vmask bidding = vand(valid, vor(is_triplet, may_skip));
    const Append at = pack_own(bidding, t, &n_bids);
    viappend_padded(trials.doublets, doublet, at);
    viappend_padded(bids, viselect(bidding, key, visplat((int32_t)NO_BID)), at);
    viappend_padded(third_hits, nearest, at);
    seeding->uncounted_work += window.count;
  }
  seeding->n_candidates =
      bid_for_middle_hits(trials.doublets, bids, third_hits, n_bids, seeding->lists->best_outer,
                          seeding->lists->candidates, seeding->n_candidates);
}

/* Ends with a sync. Returns whether the event is still within its limit. */
HOT bool count_work(const Args *a, Seeding *seeding, int n_doublets) {
  const int common = thread_index() == 0 ? n_doublets * DOUBLET_WORK : 0;
  count_add(&seeding->work, lanes_sum(seeding->uncounted_work) + common);
  seeding->uncounted_work = visplat(0);
  block_sync();
  return count_read(&seeding->work) <= a->max_work;
}

/* Busy layers are done in parts, each too small to overfill a list. */
HOT bool find_best_doublets(const Args *a, const Round *round, const Pairing *pairing,
                            Seeding *seeding) {
  const int step = seeding->lists->capacity / max_int(pairing->n_middles, 1);
  int first = 0;
  do {
    seeding->n_doublets =
        pair_hits(*round->sorted, *pairing, first, min_int(first + step, pairing->n_outers),
                  seeding->lists->doublets, seeding->n_doublets);
    const int n_doublets = count_read(&seeding->n_doublets);
    count_restart(&seeding->n_doublets, n_doublets);
    choose_trials(a, round->sorted, pairing, round->inner->z, seeding->lists->doublets, n_doublets,
                  seeding->lists->trials, &seeding->n_trials);
    const int n_trials = count_read(&seeding->n_trials);
    count_restart(&seeding->n_trials, n_trials);
    rate_trials(a, round, n_trials, seeding);
    if (!count_work(a, seeding, n_doublets)) return false;
  } while ((first += step) < pairing->n_outers);
  return true;
}

/* Writes each middle hit's best doublet after the live tracks, and has it bid for its outer hit.
 * Ends with a sync. */
HOT void make_seeds(const Args *a, const Round *round, const Seeding *seeding, int count,
                    const Tracks *tracks) {
  const TrackList live = live_tracks(tracks);
  const int first = live.count;
  const Bids bids = tracks->memory->bids;
  FOR_ITEMS(c, count) {
    const uint32_t middle = (uint32_t)seeding->lists->candidates[c];
    const uint64_t best = seeding->lists->best_outer[middle];
    const uint32_t key = (uint32_t)(best >> 32), outer = key & KEY_HIT_MASK;
    bids.key[first + c] = (int32_t)key, bids.hit[first + c] = (int32_t)best;
    place_bid(seeding->lists->best_middle + outer, key - outer + middle);
  }
  FOR_LANES(c, count) {
    const vmask valid = vfirst(count - c);
    const vint middle = viload(seeding->lists->candidates + c, valid);
    const vint key = viload(bids.key + first + c, valid);
    const vint nearest = viload(bids.hit + first + c, valid);
    const vfloat chance = key_value(key);
    const vmask is_triplet = vand(valid, vlt(chance, vsplat(1)));
    Track seed = doublet_track(round->sorted, key_hit(key), middle, valid);
    const Point aim = aim_at(seed.line, round->inner);

    /* A triplet that loses its third hit does not get to skip. */
    seed.label |= viselect(is_triplet, visplat(LABEL_MISSED), visplat(0));
    seed.chance = vselect(is_triplet, chance, chance * (1 / (GIVES_WAY * a->hit_trials)));
    const Append at = {vall(), first + c};
    write_track(&live, seed, at);
    store_bid(bids, at.first, key_hit(nearest), make_key(chance, middle), is_triplet, vsplat(1),
              key_value(nearest) / usual_distance2(a, seed, seed.line.z - aim.z));
  }
  block_sync();
}

/* The seeds that have won their outer hits take them, and bid for a third. Ends with a sync. */
HOT void start_tracks(const Round *round, const Seeding *seeding, int count, Tracks *tracks) {
  TaggedPoint *points = round->sorted->points;
  const Bids bids = tracks->memory->bids;
  const TrackList live = live_tracks(tracks);
  float *labels = live.fields + LABEL_FIELD * live.capacity;
  FOR_ITEMS(c, count) {
    const int t = live.count + c, middle = seeding->lists->candidates[c];
    const int outer = (int)(seeding->lists->best_outer[middle] >> 32 & KEY_HIT_MASK);
    seeding->lists->best_outer[middle] = UINT64_MAX;
    if ((int)(seeding->lists->best_middle[outer] & KEY_HIT_MASK) == middle) {
      count_add(&tracks->n_taken, bids.key[t] >= 0);
      points[outer].tag = 0;
      points[middle].tag = outer | (bids.key[t] & FREE_BIT);
      place_bid((uint32_t *)&round->inner->hits[bids.hit[t]].tag, (uint32_t)bids.key[t]);
    } else {
      labels[t] = float_from_bits(2 | LABEL_MISSED);
      bids.key[t] = (int32_t)NO_BID;
    }
  }
  tracks->n_live += count;
  block_sync();
}

/* Returns whether the event is still within its limit on work. */
HOT bool seed_tracks(const Args *a, VeloHits hits, uint64_t silent, const Round *round,
                     Seeding *seeding, Tracks *tracks) {
  const ModulePair middle = middle_modules(silent, round->inner->number);
  const ModulePair outer = next_modules(silent, middle);
  Pairing pairing;
  pairing.beam = seeding->beam;
  pairing.middles = &seeding->lists->middles, pairing.outers = &seeding->lists->outers;
  for (int m = 0; m < count_layers(middle); m++) {
    for (int o = 0; o < count_layers(outer); o++) {
      pairing.middle = layer_of(hits, middle, m), pairing.outer = layer_of(hits, outer, o);
      if (!pairing.outer.sides || pairing.outer.station <= pairing.middle.station) continue;
      begin_pairing(a, round->sorted, silent, round->widest_turn, &pairing);
      if (!find_best_doublets(a, round, &pairing, seeding)) return false;
    }
  }
  const int count = count_read(&seeding->n_candidates);
  count_restart(&seeding->n_candidates, count);
  make_seeds(a, round, seeding, count, tracks);
  start_tracks(round, seeding, count, tracks);
  return true;
}
