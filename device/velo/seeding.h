/* Part of tracking.c: starts tracks from the hits that no track has taken.
 *
 * Hits of the last two stations, the outer and the middle one, are paired if they lie at a like
 * azimuth. Each such doublet looks for a third hit in the present station. A middle hit keeps its
 * doublet of least chance, and an outer hit goes to the best doublet that wants it.
 *
 * Beside silent modules, the middle and the outer "station" are each side's next two working
 * modules. So every module is still the middle one once, and the outer one once. */
#pragma once

#include "device/velo/following.h"
#include "device/velo/silent.h"

/* A station's hits that are on no track. A full turn of azimuth is 2^32, so differences wrap. */
typedef struct {
  HitList hits;
  int32_t *azimuth;
} FreeHits;

#define AZIMUTH_UNIT (2 * PI / 4294967296.0f)
#define RADIAL_SPAN 15.0f /* mm, over which the radii of unrelated hits typically differ */
#define MIN_LEVER 5.0f    /* mm; neighbouring modules are 12.5 mm apart */
#define NO_THIRD_HIT 1.0f /* added to the chance of a doublet that must skip the station */

/* A doublet is the places of its hits in their lists: middle << DOUBLET_SHIFT | outer. */
enum { DOUBLET_SHIFT = 16 };

typedef struct {
  FreeHits inner, middle, outer;
  int32_t *doublets;
  uint32_t *n_doublets;
  int doublet_capacity, seed_capacity;
  uint32_t *middle_key, *outer_key; /* for each hit of those lists, its best doublet */
  TrackList seeds;
  float beam_x, beam_y; /* what azimuths are measured about */
} Seeding;

/* A module on each side, or a number past the last. Their hits lie within the rows given, and a
 * listed hit's index counts from the first of those. */
typedef struct {
  int module[2];
  int first_row, n_rows;
} ModulePair;

/* The present station, the modules before it, and what lies around them. */
typedef struct {
  Station inner;
  ModulePair middle, outer;
  float middle_z[2], beyond_outer_z[2]; /* of their stations, for each side */
  float next_z, beyond_outer_penalty;
  bool is_first_round; /* of two at this station */
} Stations;

HOT Append append_hits(HitList *to, const HitList *from, int h, vmask keep) {
  const vmask valid = vfirst(from->count - h);
  const Point point = {vload(from->x + h, valid), vload(from->y + h, valid),
                       vload(from->z + h, valid)};
  const vint index = viload(from->index + h, valid);
  const Append at = block_append(keep, &to->count);
  vappend_padded(to->x, point.x, at);
  vappend_padded(to->y, point.y, at);
  vappend_padded(to->z, point.z, at);
  viappend_padded(to->index, index, at);
  return at;
}

HOT void find_azimuths(const Seeding *seeding, const FreeHits *list) {
  block_sync();
  FOR_LANES(h, list->hits.count) {
    const vmask valid = vfirst(list->hits.count - h);
    const vfloat angle = vatan2(vload(list->hits.y + h, valid) - seeding->beam_y,
                                vload(list->hits.x + h, valid) - seeding->beam_x);
    vistore(list->azimuth + h, (vint)((vuint)vto_int(angle * (0.5f / AZIMUTH_UNIT)) << 1), valid);
  }
}

HOT void list_free_hits(const Seeding *seeding, FreeHits *list, const Station *station,
                        const int32_t *owner) {
  list->hits.count = 0;
  FOR_LANES_TOGETHER(h, station->hits.count) {
    const vint tag = viload(owner + station->first_row + h, vfirst(station->hits.count - h));
    append_hits(&list->hits, &station->hits, h, vieq(tag, visplat(FREE)));
  }
  find_azimuths(seeding, list);
}

/* The same for two modules that need not be one station's. */
HOT void list_free_hits_of(const Seeding *seeding, FreeHits *list, VeloHits hits, ModulePair pair,
                           const int32_t *owner) {
  list->hits.count = 0;
  UNROLL for (int side = 0; side < 2; side++) {
    if (pair.module[side] >= VELO_MODULES) continue;
    const int first = GROUP_START(hits, pair.module[side]);
    const int count = module_hits(hits, pair.module[side]);
    FOR_LANES_TOGETHER(h, count) {
      const vmask valid = vfirst(count - h);
      const int row = first + h;
      const Append at =
          block_append(vieq(viload(owner + row, valid), visplat(FREE)), &list->hits.count);
      vappend_padded(list->hits.x, vload(hits.x + row, valid), at);
      vappend_padded(list->hits.y, vload(hits.y + row, valid), at);
      vappend_padded(list->hits.z, vload(hits.z + row, valid), at);
      viappend_padded(list->hits.index, viota(row - pair.first_row), at);
    }
  }
  find_azimuths(seeding, list);
  block_sync();
}

HOT void drop_taken_hits(FreeHits *list, const ModulePair *pair, const int32_t *owner) {
  const HitList old = list->hits;
  list->hits.count = 0;
  FOR_LANES_TOGETHER(h, old.count) {
    const vmask valid = vfirst(old.count - h);
    const vint azimuth = viload(list->azimuth + h, valid);
    const vint tag =
        vilookup(owner + pair->first_row, pair->n_rows, viload(old.index + h, valid), valid);
    viappend_padded(list->azimuth, azimuth,
                    append_hits(&list->hits, &old, h, vieq(tag, visplat(FREE))));
  }
}

/* Moves each list on by a station. */
HOT void shift_free_hits(Seeding *seeding) {
  const FreeHits spare = seeding->outer;
  seeding->outer = seeding->middle;
  seeding->middle = seeding->inner;
  seeding->inner = spare;
}

/* How far a doublet's hits may differ in azimuth. Tracks from the beam line keep theirs. Those from
 * decays and from material do not, and are sought downstream, as widely as the hits allow. */
HOT float max_turn(const Args *a, const Seeding *seeding, const Stations *at) {
  const float affordable = PI * a->partners_per_hit / (float)max_int(seeding->outer.hits.count, 1);
  return min_float(affordable, at->inner.z > a->min_displaced_z_mm && !at->is_first_round
                                   ? a->max_displaced_turn
                                   : a->max_prompt_turn);
}

/* Lists the doublets with the outer hits from `first` to `end` - 1, in no particular order. */
APART void make_doublets(const Seeding *seeding, float turn, int first, int end) {
  const FreeHits middle = seeding->middle;
  int32_t *doublets = seeding->doublets;
  const int32_t *outer_azimuth = seeding->outer.azimuth;
  const uint32_t half_window = (uint32_t)(turn / AZIMUTH_UNIT), lowest = 1U << 31;
  const vint window_end = visplat((int32_t)(lowest + 2 * half_window));
  UnorderedList list = begin_unordered(seeding->n_doublets);
  FOR_LANES(m, middle.hits.count) {
    const vmask valid = vfirst(middle.hits.count - m);
    /* Offset so that the window starts at the least integer, and one comparison tests both ends. */
    const vuint azimuth = (vuint)viload(middle.azimuth + m, valid) + (lowest + half_window);
    const vint limit = viselect(valid, window_end, visplat(INT32_MIN));
    vint doublet = viota(m) << (int)DOUBLET_SHIFT | first;
    for (int o = first; o < end; o++, doublet += 1) {
      const vmask in_window = vilt((vint)(azimuth - (uint32_t)outer_azimuth[o]), limit);
      viappend_padded(doublets, doublet, unordered_append(in_window, &list));
    }
  }
  end_unordered(list);
}

HOT Line doublet_line(const Seeding *seeding, vint middle, vint outer, vmask valid, vfloat *lever) {
  const Point from = listed_hit(&seeding->outer.hits, outer, valid);
  const Point to = listed_hit(&seeding->middle.hits, middle, valid);
  *lever = from.z - to.z;
  return line_through(from, to);
}

/* How many outer hits are expected to lie as near to the middle one, in azimuth and in length. It
 * is raised for steep and for backward lines, which are mostly wrong and of least use. */
HOT vfloat chance_of_doublet(const Args *a, const Seeding *seeding, const Stations *at, Line line,
                             vfloat lever) {
  const vfloat x = line.x - seeding->beam_x, y = line.y - seeding->beam_y;
  const vfloat across = vabs(vfma(x, line.ty, -y * line.tx)), along = vfma(x, line.tx, y * line.ty);
  const vfloat turn = vabs(across * lever / vfma(along, lever, vnorm2(x, y)));
  const vfloat length = vfma(vsqrt(slope2(line)), lever, vsplat(a->min_doublet_length_mm));
  const float density = (float)seeding->outer.hits.count / (PI * RADIAL_SPAN);
  const vfloat penalty = vfma(slope2(line), vsplat(a->steep_penalty), vsplat(1)) *
                         vselect(vlt(along, vsplat(0)), vsplat(a->backward_penalty), vsplat(1));
  /* A real track would have been found a station earlier, had it left a hit there. */
  const vfloat gap = vselect(must_hit(line, on_side_of(line, at->beyond_outer_z)),
                             vsplat(at->beyond_outer_penalty), vsplat(1));
  return (turn + a->min_doublet_turn) * length * density * penalty * gap;
}

/* Turns the doublets from `first` to `end` - 1 into trial seeds, tagged with the doublet. */
HOT void try_doublets(const Args *a, Seeding *seeding, const Stations *at, int first, int end) {
  seeding->seeds.count = 0;
  FOR_LANES_TOGETHER(d, end - first) {
    const vmask valid = vfirst(end - first - d);
    Track trial;
    trial.tag = viload(seeding->doublets + first + d, valid);
    trial.line = doublet_line(seeding, trial.tag >> (int)DOUBLET_SHIFT, key_index(trial.tag), valid,
                              &trial.lever);
    trial.chance = chance_of_doublet(a, seeding, at, trial.line, trial.lever);
    trial.kinks = vsplat(0);
    /* Beside a silent module, one side's outer module may lie upstream of the other's middle one.
     */
    const vmask is_likely =
        vand(vlt(trial.chance, vsplat(a->max_doublet_chance)), vgt(trial.lever, vsplat(MIN_LEVER)));
    append_track(&seeding->seeds, trial,
                 vand(valid, vand(is_likely, can_reach(trial.line, at->inner.z))));
  }
  block_sync();
}

/* Leaves each middle hit with the key of its best doublet. */
HOT void rate_doublets(const Args *a, const Seeding *seeding, const Stations *at, int32_t *keys) {
  const float max_distance2[2] = {square(a->max_seed_kink * (at->middle_z[0] - at->inner.z)),
                                  square(a->max_seed_kink * (at->middle_z[1] - at->inner.z))};
  const float max_skip_chance = at->is_first_round ? 0 : a->max_skip_chance / at->inner.gap_penalty;
  const float n_candidates = (float)seeding->inner.hits.count;
  find_nearest_hits(seeding->seeds, seeding->inner.hits, keys);
  FOR_LANES(t, seeding->seeds.count) {
    const vmask valid = vfirst(seeding->seeds.count - t);
    const Track trial = load_track(&seeding->seeds, t, valid);
    const vfloat distance2 = key_value(viload(keys + t, valid));
    const vfloat chance =
        trial.chance * chance_of_hit(a, line_at(trial.line, at->inner.z), distance2, n_candidates);
    const vmask is_triplet = vand(vlt(distance2, on_side_of(trial.line, max_distance2)),
                                  vlt(chance, vsplat(a->max_seed_chance)));
    const vmask may_skip =
        vand(vlt(trial.chance, vsplat(max_skip_chance)), can_reach(trial.line, at->next_z));
    const vint key =
        make_key(vselect(is_triplet, chance, trial.chance + NO_THIRD_HIT), key_index(trial.tag));
    vscatter_min(seeding->middle_key, trial.tag >> (int)DOUBLET_SHIFT, key,
                 vand(valid, vor(is_triplet, may_skip)));
  }
  block_sync();
}

/* A busy station is done in parts, each too small to overfill a list. */
HOT void find_best_doublets(const Args *a, Seeding *seeding, const Stations *at, int32_t *keys) {
  const int n_middle = seeding->middle.hits.count, n_outer = seeding->outer.hits.count;
  const int step = seeding->doublet_capacity / max_int(n_middle, 1);
  fill((int32_t *)seeding->middle_key, n_middle, NO_KEY);
  fill((int32_t *)seeding->outer_key, n_outer, NO_KEY);
  block_sync();
  for (int first = 0; first < n_outer; first += step) {
    make_doublets(seeding, max_turn(a, seeding, at), first, min_int(first + step, n_outer));
    const int count = (int)*seeding->n_doublets;
    block_sync();
    for (int d = 0; d < count; d += seeding->seed_capacity) {
      try_doublets(a, seeding, at, d, min_int(d + seeding->seed_capacity, count));
      rate_doublets(a, seeding, at, keys);
    }
  }
}

/* Lists each middle hit's best doublet, and lets those bid for their outer hits. */
HOT int bid_for_outer_hits(const Seeding *seeding) {
  int count = 0;
  FOR_LANES_TOGETHER(m, seeding->middle.hits.count) {
    const vmask valid = vfirst(seeding->middle.hits.count - m);
    const vint key = viload((int32_t *)seeding->middle_key + m, valid);
    const vmask bidding = vand(valid, vine(key, visplat(NO_KEY)));
    vscatter_min(seeding->outer_key, key_index(key), make_key(key_value(key), viota(m)), bidding);
    viappend_padded(seeding->doublets, viota(m) << (int)DOUBLET_SHIFT | key_index(key),
                    block_append(bidding, &count));
  }
  block_sync();
  return count;
}

/* Makes seeds of the winners that have a third hit. The others wait among the live tracks. */
HOT void start_tracks(const Args *a, Seeding *seeding, const Stations *at, int count,
                      TrackList *live, int32_t *owner) {
  const HitList middles = seeding->middle.hits, outers = seeding->outer.hits;
  seeding->seeds.count = 0;
  FOR_LANES_TOGETHER(d, count) {
    const vmask valid = vfirst(count - d);
    const vint doublet = viload(seeding->doublets + d, valid);
    const vint middle = doublet >> (int)DOUBLET_SHIFT, outer = key_index(doublet);
    const vint best = vilookup((int32_t *)seeding->outer_key, outers.count, outer, valid);
    const vmask won = vand(valid, vieq(key_index(best), middle));

    Track track;
    track.line = doublet_line(seeding, middle, outer, valid, &track.lever);
    track.chance = key_value(best);
    track.kinks = vsplat(0);
    const vint row = vilookup(middles.index, middles.count, middle, valid) + at->middle.first_row;
    const vint name = row << (int)TAG_NAME_SHIFT;
    viscatter(owner + at->outer.first_row, vilookup(outers.index, outers.count, outer, valid), name,
              won);

    /* Should the seed fail, its name must not be given again in the second round. */
    if (at->is_first_round) viscatter(owner, row, name | 1, won);

    const vmask is_triplet = vlt(track.chance, vsplat(NO_THIRD_HIT));
    track.tag = name | 2;
    append_track(&seeding->seeds, track, vand(won, is_triplet));
    track.tag |= (int)TAG_MISSED;
    track.chance = (track.chance - NO_THIRD_HIT) / a->hit_trials;
    append_track(live, track, vand(won, vnot(is_triplet)));
  }
  block_sync();
}

/* Finding a seed's third hit again costs less than keeping that of every doublet. */
HOT void bid_for_third_hits(const Args *a, const Seeding *seeding, const Station *station,
                            Bids bids) {
  find_nearest_hits(seeding->seeds, seeding->inner.hits, bids.key);
  FOR_LANES(t, seeding->seeds.count) {
    const vmask valid = vfirst(seeding->seeds.count - t);
    const Track seed = load_track(&seeding->seeds, t, valid);
    const vint nearest = viload(bids.key + t, valid);
    place_bid(bids, t, key_index(nearest), make_key(seed.chance, viota(t)), valid, valid);
    vstore(bids.chance + t, vsplat(1), valid);
    vstore(bids.kink + t, key_value(nearest) / usual_distance2(a, seed, station), valid);
  }
  block_sync();
}

HOT void seed_tracks(const Args *a, Seeding *seeding, const Stations *at, Bids bids,
                     TrackList *live, Found *found) {
  drop_taken_hits(&seeding->outer, &at->outer, found->owner);
  drop_taken_hits(&seeding->middle, &at->middle, found->owner);
  list_free_hits(seeding, &seeding->inner, &at->inner, found->owner);
  find_best_doublets(a, seeding, at, bids.key);
  start_tracks(a, seeding, at, bid_for_outer_hits(seeding), live, found->owner);
  bid_for_third_hits(a, seeding, &at->inner, bids);
  settle_bids(a, &seeding->seeds, bids, &at->inner, at->next_z, live, found);
}
