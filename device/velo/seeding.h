/* Part of tracking.c: starts tracks from the hits that no track has taken.
 *
 * Hits of the last two stations, the outer and the middle one, are paired if they lie at a like
 * azimuth. Each such doublet looks for a third hit in the present station. A middle hit keeps its
 * doublet of least chance, and an outer hit goes to the best doublet that wants it. */
#pragma once

#include "device/velo/following.h"

/* A station's free hits, as seen from the beam. A full turn is 2^32, so differences wrap. */
typedef struct {
  int32_t *azimuth, *index;
  float *radius;
  int count;
} PolarList;

#define AZIMUTH_UNIT (2 * PI / 4294967296.0f)
#define RADIAL_SPAN 15.0f /* mm, over which the radii of unrelated hits typically differ */
#define NO_THIRD_HIT 1.0f /* added to the chance of a doublet that must skip the station */

typedef struct {
  HitList inner;
  PolarList middle, outer;
  int32_t *doublets; /* the middle hit's index, shifted by DOUBLET_SHIFT, and the outer hit's */
  float *doublet_chance;
  uint32_t *n_doublets;
  int doublet_capacity;
  uint32_t *middle_key, *outer_key; /* for each hit of those stations, its best doublet */
  TrackList seeds;
} Seeding;

enum { DOUBLET_SHIFT = 16 };

/* The present station and the two before it, and what lies around them. */
typedef struct {
  Station inner, middle, outer;
  float next_z, beyond_outer_z, beyond_outer_penalty;
} Stations;

HOT void list_free_hits(HitList *list, const Station *station, const int32_t *owner) {
  list->count = 0;
  FOR_LANES_TOGETHER(h, station->n_hits) {
    const vmask valid = vfirst(station->n_hits - h);
    const vmask is_free = vieq(viload(owner + station->first_row + h, valid), visplat(FREE));
    const Append at = block_append(is_free, &list->count);
    vappend_padded(list->x, vload(station->x + h, valid), at);
    vappend_padded(list->y, vload(station->y + h, valid), at);
    vappend_padded(list->z, vload(station->z_of_hit + h, valid), at);
    viappend_padded(list->index, viota(h), at);
  }
}

HOT vmask still_free(const Station *station, const int32_t *owner, vint index, vmask valid) {
  return vieq(vigather(owner + station->first_row, index, valid), visplat(FREE));
}

HOT void append_polar(PolarList *list, vint azimuth, vfloat radius, vint index, vmask keep) {
  const Append at = block_append(keep, &list->count);
  viappend_padded(list->azimuth, azimuth, at);
  vappend_padded(list->radius, radius, at);
  viappend_padded(list->index, index, at);
}

/* Moves each list on by a station, dropping the hits that have been taken since it was made. */
HOT void shift_free_hits(const Args *a, Seeding *seeding, const Stations *at,
                         const int32_t *owner) {
  const PolarList middle = seeding->middle;
  seeding->outer.count = 0;
  FOR_LANES_TOGETHER(h, middle.count) {
    const vmask valid = vfirst(middle.count - h);
    const vint index = viload(middle.index + h, valid);
    append_polar(&seeding->outer, viload(middle.azimuth + h, valid),
                 vload(middle.radius + h, valid), index,
                 still_free(&at->outer, owner, index, valid));
  }
  block_sync();

  const HitList inner = seeding->inner;
  const vfloat beam_x = beam_x_at(a->beamline, vsplat(at->middle.z));
  const vfloat beam_y = beam_y_at(a->beamline, vsplat(at->middle.z));
  seeding->middle.count = 0;
  FOR_LANES_TOGETHER(h, inner.count) {
    const vmask valid = vfirst(inner.count - h);
    const vint index = viload(inner.index + h, valid);
    const vfloat x = vload(inner.x + h, valid) - beam_x, y = vload(inner.y + h, valid) - beam_y;
    const vint half_azimuth = vto_int(vatan2(y, x) * (0.5f / AZIMUTH_UNIT));
    append_polar(&seeding->middle, (vint)((vuint)half_azimuth << 1), vsqrt(vnorm2(x, y)), index,
                 still_free(&at->middle, owner, index, valid));
  }
  block_sync();

  list_free_hits(&seeding->inner, &at->inner, owner);
  block_sync();
}

/* Lists the doublets with the outer hits from `first` to `end` - 1, in no particular order.
 *
 * A doublet's chance is the number of outer hits expected to lie as near to the middle one, in
 * azimuth and in radius. It is raised for steep and for backward lines, which are mostly wrong and
 * of least use. */
HOT void make_doublets(const Args *a, const Seeding *seeding, const Stations *at, int first,
                       int end) {
  const PolarList middle = seeding->middle, outer = seeding->outer;
  const float scale = at->inner.occupancy / (PI * RADIAL_SPAN);
  const float steepness = scale * a->steep_penalty / square(at->outer.z - at->middle.z);
  FOR_LANES(m, middle.count) {
    const vmask valid = vfirst(middle.count - m);
    const vuint azimuth = (vuint)viload(middle.azimuth + m, valid);
    const vfloat radius = vload(middle.radius + m, valid);
    const vint name = viload(middle.index + m, valid) << (int)DOUBLET_SHIFT;
    const vfloat limit = vselect(valid, vsplat(a->max_doublet_chance), vsplat(0));
    for (int o = first; o < end; o++) {
      const vfloat turn =
          vabs(vto_float((vint)(azimuth - (uint32_t)outer.azimuth[o]))) * AZIMUTH_UNIT;
      const vfloat rise = outer.radius[o] - radius;
      const vfloat distance = vmax(rise, rise * -a->backward_penalty) +
                              vfma(radius, turn, vsplat(a->min_doublet_length_mm));
      const vfloat chance = (turn + a->min_doublet_turn) * distance *
                            vfma(rise * rise, vsplat(steepness), vsplat(scale));
      const Append place = unordered_append(vlt(chance, limit), seeding->n_doublets);
      viappend_padded(seeding->doublets, name | outer.index[o], place);
      vappend_padded(seeding->doublet_chance, chance, place);
    }
  }
  block_sync();
}

HOT Line doublet_line(const Stations *at, vint middle, vint outer, vmask valid, vfloat *lever) {
  const Point from = station_hit(&at->outer, outer, valid);
  const Point to = station_hit(&at->middle, middle, valid);
  *lever = from.z - to.z;
  return line_through(from, to);
}

/* Leaves each middle hit with the key of its best doublet. */
HOT void rate_doublets(const Args *a, const Seeding *seeding, const Stations *at, int count) {
  const float max_distance2 = square(a->max_seed_kink * (at->middle.z - at->inner.z));
  FOR_LANES(d, count) {
    const vmask valid = vfirst(count - d);
    const vint doublet = viload(seeding->doublets + d, valid);
    const vint middle = doublet >> (int)DOUBLET_SHIFT, outer = key_index(doublet);
    vfloat lever;
    const Line line = doublet_line(at, middle, outer, valid, &lever);
    /* A real track would have been found a station earlier, had it left a hit there. */
    const vfloat chance =
        vload(seeding->doublet_chance + d, valid) *
        vselect(must_hit(line, at->beyond_outer_z), vsplat(at->beyond_outer_penalty), vsplat(1));

    const vfloat distance2 = key_value(nearest_hit(line, &seeding->inner));
    const vfloat triplet_chance = chance * chance_of_hit(a, &at->inner, line, distance2);
    const vmask is_triplet =
        vand(vand(vlt(distance2, vsplat(max_distance2)), can_reach(line, at->inner.z)),
             vlt(triplet_chance, vsplat(a->max_seed_chance)));
    const vmask may_skip = vand(vlt(chance * at->inner.gap_penalty, vsplat(a->max_skip_chance)),
                                can_reach(line, at->next_z));
    const vint key = make_key(vselect(is_triplet, triplet_chance, chance + NO_THIRD_HIT), outer);
    vscatter_min(seeding->middle_key, middle, key, vand(valid, vor(is_triplet, may_skip)));
  }
}

/* Takes as many outer hits at a time as cannot overfill the list of doublets. */
HOT void find_best_doublets(const Args *a, const Seeding *seeding, const Stations *at) {
  const int step = seeding->doublet_capacity / max_int(seeding->middle.count, 1);
  for (int first = 0; first < seeding->outer.count; first += step) {
    if (thread_index() == 0) *seeding->n_doublets = 0;
    block_sync();
    make_doublets(a, seeding, at, first, min_int(first + step, seeding->outer.count));
    rate_doublets(a, seeding, at, (int)*seeding->n_doublets);
    block_sync();
  }
}

/* Replaces the doublets by each middle hit's best, and lets those bid for their outer hits. */
HOT int bid_for_outer_hits(const Seeding *seeding, const Stations *at) {
  int count = 0;
  FOR_LANES_TOGETHER(m, at->middle.n_hits) {
    const vmask valid = vfirst(at->middle.n_hits - m);
    const vint key = viload((int32_t *)seeding->middle_key + m, valid);
    const Append place = block_append(vand(valid, vine(key, visplat(NO_KEY))), &count);
    viappend_padded(seeding->doublets, viota(m) << (int)DOUBLET_SHIFT | key_index(key), place);
    vappend_padded(seeding->doublet_chance, key_value(key), place);
  }
  block_sync();
  FOR_LANES(d, count) {
    const vmask valid = vfirst(count - d);
    const vint doublet = viload(seeding->doublets + d, valid);
    const vint key =
        make_key(vload(seeding->doublet_chance + d, valid), doublet >> (int)DOUBLET_SHIFT);
    vscatter_min(seeding->outer_key, key_index(doublet), key, valid);
  }
  block_sync();
  return count;
}

/* Makes seeds of the winners that have a third hit. The others wait among the live tracks. */
HOT void start_tracks(const Args *a, Seeding *seeding, const Stations *at, int count,
                      TrackList *live, int32_t *owner) {
  seeding->seeds.count = 0;
  FOR_LANES_TOGETHER(d, count) {
    const vmask valid = vfirst(count - d);
    const vint doublet = viload(seeding->doublets + d, valid);
    const vint middle = doublet >> (int)DOUBLET_SHIFT, outer = key_index(doublet);
    const vint best = vigather((int32_t *)seeding->outer_key, outer, valid);
    const vmask won = vand(valid, vieq(key_index(best), middle));

    Track track;
    track.line = doublet_line(at, middle, outer, valid, &track.lever);
    track.chance = key_value(best);
    track.kinks = vsplat(0);
    const vint name = (middle + at->middle.first_row) << (int)TAG_NAME_SHIFT;
    viscatter(owner + at->outer.first_row, outer, name, won);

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
  FOR_LANES(t, seeding->seeds.count) {
    const vmask valid = vfirst(seeding->seeds.count - t);
    const Track seed = load_track(&seeding->seeds, t, valid);
    const vint nearest = nearest_hit(seed.line, &seeding->inner);
    place_bid(bids, t, key_index(nearest), make_key(seed.chance, viota(t)), valid, valid);
    vstore(bids.chance + t, vsplat(1), valid);
    vstore(bids.kink + t, key_value(nearest) / usual_distance2(a, seed, station), valid);
  }
  block_sync();
}
