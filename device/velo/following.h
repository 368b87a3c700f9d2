/* Part of tracking.c: carries the live tracks into one station.
 *
 *     station   s+2   s+1    s      Each track bids for the hit nearest to its straight
 *                x-----x----(x)     continuation, and each hit goes to the lowest bid.
 *                             x
 *
 * The lists of tracks are in no particular order. A bid names its track by that track's last hit,
 * so no result depends on the order, and a hit's winning bid links it to the hit before. */
#pragma once

#include "device/velo/windows.h"

/* A label has the slot of a track's last hit, and counts its hits. */
enum { LABEL_HITS = 31, LABEL_MISSED = 32, LABEL_SLOT_SHIFT = 6 };

/* A factor that takes a doublet's bid above 1, and so above that of any three hits. */
#define GIVES_WAY 1073741824.0f

/* `chance` is about how many tracks as good as this one are expected from unrelated hits. `kinks`
 * sums the squared residuals in units of their usual variance, and so tells slow particles. */
typedef struct {
  Line line;        /* through the last two hits, from the last */
  vfloat per_lever; /* 1 over their distance in z */
  vfloat chance, kinks;
  vint label;
} Track;

enum { TRACK_FIELDS = 9, LABEL_FIELD = 8 };

typedef struct {
  float *fields; /* TRACK_FIELDS arrays */
  int capacity, count;
} TrackList;

/* What each live track offers for a hit, and what the hit would do to it. */
typedef struct {
  int32_t *hit, *key; /* the key is NO_BID if it found none */
  float *chance, *kink;
} Bids;

typedef struct {
  float *fields; /* of two lists, which take turns to hold the live tracks and those that go on */
  int capacity;
  Bids bids;
  int32_t *finished; /* labels */
} TrackMemory;

/* The sweep's tracks. */
typedef struct {
  const TrackMemory *memory;
  int turn, n_live;
  SharedCount n_next, n_finished;
  SharedCount n_taken; /* of the station's hits */
} Tracks;

HOT TrackList track_list(const TrackMemory *memory, int which, int count) {
  const TrackList list = {memory->fields + which * TRACK_FIELDS * memory->capacity,
                          memory->capacity, count};
  return list;
}
HOT TrackList live_tracks(const Tracks *tracks) {
  return track_list(tracks->memory, tracks->turn, tracks->n_live);
}

HOT Track load_track(const TrackList *list, int t, vmask valid) {
  vfloat field[TRACK_FIELDS];
  UNROLL for (int f = 0; f < TRACK_FIELDS; f++) {
    field[f] = vload(list->fields + f * list->capacity + t, valid);
  }
  const Track track = {{field[0], field[1], field[2], field[3], field[4]},
                       field[5],
                       field[6],
                       field[7],
                       vbits(field[LABEL_FIELD])};
  return track;
}

HOT void write_track(const TrackList *list, Track track, Append at) {
  const vfloat field[TRACK_FIELDS] = {track.line.x,  track.line.y,  track.line.z,
                                      track.line.tx, track.line.ty, track.per_lever,
                                      track.chance,  track.kinks,   vfrom_bits(track.label)};
  UNROLL for (int f = 0; f < TRACK_FIELDS; f++) {
    vappend_padded(list->fields + f * list->capacity, field[f], at);
  }
}

HOT vint hits_on(Track track) { return track.label & (int)LABEL_HITS; }
HOT vint last_slot(Track track) { return track.label >> (int)LABEL_SLOT_SHIFT; }
HOT vmask is_doublet(Track track) { return vieq(hits_on(track), visplat(2)); }
HOT vmask missed_last(Track track) { return vigt(track.label & (int)LABEL_MISSED, visplat(0)); }

/* The usual squared distance from the line of a hit `step` further on: the errors of three hits,
 * and scattering. At a given transverse momentum the scattering angle grows with the slope. */
HOT vfloat usual_distance2(const Args *a, Track track, vfloat step) {
  const vfloat ratio = step * track.per_lever;
  const vfloat errors = vfma(ratio, ratio + 1, vsplat(1)) * square(a->hit_error_mm);
  const vfloat angle2 =
      vfma(slope2(track.line), vsplat(square(a->kink_per_slope)), vsplat(square(a->min_kink)));
  return vfma(step * step, angle2, errors);
}

HOT vfloat max_kink(const Args *a, Track track) {
  const vfloat mean_kink = track.kinks / vto_float(vimax(hits_on(track) - 2, visplat(1)));
  return vfma(mean_kink, vsplat(a->kink_memory), vsplat(1)) *
         vselect(missed_last(track), vsplat(a->max_kink / 2), vsplat(a->max_kink));
}

HOT void store_bid(Bids bids, int t, vint hit, vint key, vmask bidding, vfloat chance,
                   vfloat kink) {
  vistore(bids.hit + t, hit, vall());
  vistore(bids.key + t, viselect(bidding, key, visplat((int32_t)NO_BID)), vall());
  vstore(bids.chance + t, chance, vall());
  vstore(bids.kink + t, kink, vall());
}

APART void bid_for_hits(TaggedPoint *hits, const int32_t *numbers, const int32_t *keys, int count) {
  FOR_ITEMS(t, count) place_bid((uint32_t *)&hits[numbers[t]].tag, (uint32_t)keys[t]);
}

/* A doublet leaves its second hit free until it finds a third. */
HOT void take_last_hit(const SortedHits *sorted, Track track, vmask mask) {
  if (!vany(mask)) return;
  int32_t *tags = &sorted->points->tag;
  const vint word = last_slot(track) * (int)(sizeof(TaggedPoint) / sizeof *tags);
  viscatter(tags, word, vigather(tags, word, mask) & ~FREE_BIT, mask);
}

/* Returns the hits that each lane has tried. Ends with a sync. */
HOT vint follow_tracks(const Args *a, const SortedHits *sorted, const Station *station,
                       Tracks *tracks) {
  const float gap_penalty = station_gap_penalty(a, station->number + 1);
  const float least_distance2 = square(a->min_distance_mm);
  const TrackList live = live_tracks(tracks);
  const Bids bids = tracks->memory->bids;
  vint tried = visplat(0);
  FOR_LANES(t, live.count) {
    const vmask valid = vfirst(live.count - t);
    const Track track = load_track(&live, t, valid);
    const Point aim = aim_at(track.line, station);
    const vfloat usual = usual_distance2(a, track, track.line.z - aim.z);
    const vfloat spacing = spacing2(aim, FREE_SHARE * (float)station->count + 1) *
                           vselect(missed_last(track), vsplat(1 / gap_penalty), vsplat(1));
    const vfloat limit =
        vmin(usual * max_kink(a, track), spacing * a->max_hit_chance - least_distance2);
    const Window window = window_around(a, sorted, station, aim, limit, valid);
    const vint nearest = nearest_hit(station, track.line, window, false);
    const vfloat distance2 = key_value(nearest);
    const vmask bidding = vand(valid, vlt(distance2, limit));
    /* A track that has just missed a station gives way to others, and a doublet to all. */
    const vfloat bid = vselect(is_doublet(track), (distance2 + least_distance2) * GIVES_WAY,
                               vselect(missed_last(track), 2 * distance2, distance2));
    store_bid(bids, t, key_hit(nearest), make_key(bid, last_slot(track)), bidding,
              (distance2 + least_distance2) / spacing * a->hit_trials, distance2 / usual);
    take_last_hit(sorted, track, vand(bidding, is_doublet(track)));
    count_add(&tracks->n_taken, vcount(bidding));
    tried += window.count;
  }
  bid_for_hits(station->hits, bids.hit, bids.key, live.count);
  block_sync();
  return tried;
}

HOT Track select_track(vmask mask, Track a, Track b) {
  const Track track = {{vselect(mask, a.line.x, b.line.x), vselect(mask, a.line.y, b.line.y),
                        vselect(mask, a.line.z, b.line.z), vselect(mask, a.line.tx, b.line.tx),
                        vselect(mask, a.line.ty, b.line.ty)},
                       vselect(mask, a.per_lever, b.per_lever),
                       vselect(mask, a.chance, b.chance),
                       vselect(mask, a.kinks, b.kinks),
                       viselect(mask, a.label, b.label)};
  return track;
}

HOT Track with_hit(Track track, Point hit, vint slot, vfloat chance, vfloat kink) {
  const float least_chance = 1e-20f; /* keeps clear of denormal numbers, which are slow */
  const Point last = {track.line.x, track.line.y, track.line.z};
  const vfloat per_lever = 1 / (last.z - hit.z);
  const Track longer = {line_through(last, hit, per_lever), per_lever,
                        vmax(track.chance * chance, vsplat(least_chance)), track.kinks + kink,
                        slot << (int)LABEL_SLOT_SHIFT | (hits_on(track) + 1)};
  return longer;
}

HOT vmask meets_silent_module(Line line, const Station *station) {
  if (!station->silent_sides) return vnot(vall());
  const Point point = line_at(line, station->z);
  const vint side = viselect(on_odd_side(point.x, point.y), visplat(2), visplat(1));
  return vine(side & station->silent_sides, visplat(0));
}

/* Gives the winners their hits. A track ends if it has missed two stations in a row, or if it
 * cannot reach the next. */
HOT void settle_bids(const Args *a, const Station *station, Tracks *tracks) {
  const TrackList live = live_tracks(tracks), next = track_list(tracks->memory, !tracks->turn, 0);
  const Bids bids = tracks->memory->bids;
  const float next_z = station_z(a->geometry, station->number - 1);
  FOR_LANES(t, live.count) {
    const vmask valid = vfirst(live.count - t);
    const Track old = load_track(&live, t, valid);
    const vint number = viload(bids.hit + t, valid), key = viload(bids.key + t, valid);
    const vmask bidding = vand(valid, vige(key, visplat(0)));
    const TaggedPoints hit = vgather_points(station->hits, point_indices(number), bidding);
    const vmask won = vand(bidding, vieq(key, hit.tag));

    const Track longer = with_hit(old, point_of(hit), number + station->first_slot,
                                  vload(bids.chance + t, won), vload(bids.kink + t, won));
    const vmask excused = vand(meets_silent_module(old.line, station), vnot(is_doublet(old)));
    Track waiting = old;
    waiting.label = viselect(excused, old.label, old.label | (int)LABEL_MISSED);
    const Track track = select_track(won, longer, waiting);

    const vmask is_alive = vand(valid, vor(vor(won, excused), vnot(missed_last(old))));
    const vmask goes_on = vand(is_alive, can_reach(track.line, next_z));
    const vmask is_good =
        vand(vigt(hits_on(track), visplat(2)), vlt(track.chance, vsplat(a->max_track_chance)));
    viappend_padded(tracks->memory->finished, track.label,
                    count_append(vand(is_good, vnot(goes_on)), &tracks->n_finished));
    write_track(&next, track, count_append(goes_on, &tracks->n_next));
  }
}

/* Makes the tracks that go on the live ones. It takes a sync since settle_bids(). */
HOT void advance_tracks(Tracks *tracks) {
  tracks->turn ^= 1;
  tracks->n_live = count_read(&tracks->n_next);
  count_restart(&tracks->n_next, tracks->n_live);
}
