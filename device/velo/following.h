/* Part of tracking.c: carries the live tracks into one station.
 *
 * Each track bids for the hit nearest to its straight continuation, and each hit goes to the lowest
 * bid. The lanes hold tracks and every hit of the station is tried against them in turn. With about
 * 80 hits that is quicker than sorting them to find a window, and no thread waits for another. */
#pragma once

#include "device/velo/station.h"

/* A tag names a track by the row of its second hit, and counts its hits. */
enum { TAG_HITS = 31, TAG_MISSED = 32, TAG_NAME_SHIFT = 6 };

/* `chance` is about how many tracks as good as this one are expected from unrelated hits. `kinks`
 * sums the squared residuals in units of their usual variance, and so tells slow particles. */
typedef struct {
  Line line;    /* through the last two hits, from the last */
  vfloat lever; /* their distance in z */
  vfloat chance, kinks;
  vint tag;
} Track;

enum { TRACK_FIELDS = 9 };

typedef struct {
  float *fields; /* TRACK_FIELDS arrays */
  int capacity, count;
} TrackList;

/* What each track of a list offers for a hit, and what the hit would do to it. */
typedef struct {
  int32_t *hit, *key; /* the key is NO_KEY if it found none */
  float *chance, *kink;
  uint32_t *best_key; /* for each hit of the station */
} Bids;

/* What tracking leaves behind. */
typedef struct {
  int32_t *owner; /* for each hit, its track's tag before the hit was added, or FREE */
  int32_t *finished_tags;
  int n_finished;
} Found;

HOT Track load_track(const TrackList *list, int t, vmask valid) {
  vfloat field[TRACK_FIELDS];
  UNROLL for (int f = 0; f < TRACK_FIELDS; f++) {
    field[f] = vload(list->fields + f * list->capacity + t, valid);
  }
  const Track track = {{field[0], field[1], field[2], field[3], field[4]},
                       field[5],
                       field[6],
                       field[7],
                       vbits(field[8])};
  return track;
}

HOT void append_track(TrackList *list, Track track, vmask keep) {
  const Append at = block_append(keep, &list->count);
  const vfloat field[TRACK_FIELDS] = {track.line.x,  track.line.y,  track.line.z,
                                      track.line.tx, track.line.ty, track.lever,
                                      track.chance,  track.kinks,   vfrom_bits(track.tag)};
  UNROLL for (int f = 0; f < TRACK_FIELDS; f++) {
    vappend_padded(list->fields + f * list->capacity, field[f], at);
  }
}

HOT vint hits_on(Track track) { return track.tag & (int)TAG_HITS; }
HOT vmask missed_last(Track track) { return vine(track.tag & (int)TAG_MISSED, visplat(0)); }

/* A search for the hit nearest to a line. */
typedef struct {
  vfloat x, y, minus_tx, minus_ty; /* at z = 0 */
  vint key;
} Probe;

HOT Probe probe_of(const TrackList *tracks, int t) {
  const Line line = load_track(tracks, t, vfirst(tracks->count - t)).line;
  const Point origin = line_at(line, 0);
  const Probe probe = {origin.x, origin.y, -line.tx, -line.ty, visplat(NO_KEY)};
  return probe;
}

HOT void try_hit(Probe *probe, const HitList *hits, int h) {
  const vfloat z = vsplat(hits->z[h]);
  const vfloat dx = vfma(probe->minus_tx, z, vsplat(hits->x[h])) - probe->x;
  const vfloat dy = vfma(probe->minus_ty, z, vsplat(hits->y[h])) - probe->y;
  probe->key = vimin(probe->key, make_key(vnorm2(dx, dy), visplat(hits->index[h])));
}

/* For each track, the key of its nearest hit's squared distance and index, or NO_KEY. A thread gets
 * the keys of the tracks that FOR_LANES gives it, so it can read them with no sync. Two vectors of
 * tracks share the loads of each hit, as long as there are two. */
APART void find_nearest_hits(TrackList tracks, HitList hits, int32_t *keys) {
  int done = 0;
  for (; LANES > 1 && done + LANES < tracks.count; done += 2 * LANES) {
    Probe one = probe_of(&tracks, done), other = probe_of(&tracks, done + LANES);
    for (int h = 0; h < hits.count; h++) try_hit(&one, &hits, h), try_hit(&other, &hits, h);
    vistore(keys + done, one.key, vall());
    vistore(keys + done + LANES, other.key, vfirst(tracks.count - done - LANES));
  }
  FOR_LANES(i, tracks.count - done) {
    Probe probe = probe_of(&tracks, done + i);
    for (int h = 0; h < hits.count; h++) try_hit(&probe, &hits, h);
    vistore(keys + done + i, probe.key, vfirst(tracks.count - done - i));
  }
}

/* The usual squared distance of the next hit from the line: the errors of three hits, and
 * scattering. At a given transverse momentum the scattering angle grows with the slope. */
HOT vfloat usual_distance2_after(const Args *a, Track track, vfloat step) {
  const vfloat ratio = step / track.lever;
  const vfloat errors = vfma(ratio, ratio + 1, vsplat(1)) * square(a->hit_error_mm);
  const vfloat angle2 =
      vfma(slope2(track.line), vsplat(square(a->kink_per_slope)), vsplat(square(a->min_kink)));
  return vfma(step * step, angle2, errors);
}
HOT vfloat usual_distance2(const Args *a, Track track, const Station *station) {
  return usual_distance2_after(a, track, track.line.z - station->z);
}

HOT void place_bid(Bids bids, int t, vint hit, vint key, vmask bidding, vmask valid) {
  vistore(bids.hit + t, hit, valid);
  vistore(bids.key + t, viselect(bidding, key, visplat(NO_KEY)), valid);
  vscatter_min(bids.best_key, hit, key, bidding);
}

HOT vfloat max_kink(const Args *a, Track track) {
  const vfloat mean_kink = track.kinks / vto_float(vimax(hits_on(track) - 2, visplat(1)));
  return vfma(mean_kink, vsplat(a->kink_memory), vsplat(1)) *
         vselect(missed_last(track), vsplat(a->max_kink / 2), vsplat(a->max_kink));
}

HOT void bid_for_hits(const Args *a, const TrackList *live, const Station *station,
                      float gap_penalty, Bids bids) {
  find_nearest_hits(*live, station->hits, bids.key);
  FOR_LANES(t, live->count) {
    const vmask valid = vfirst(live->count - t);
    const Track track = load_track(live, t, valid);
    const vint nearest = viload(bids.key + t, valid);
    const vfloat distance2 = key_value(nearest);
    const vfloat kink = distance2 / usual_distance2(a, track, station);
    const vfloat chance = chance_of_hit(a, line_at(track.line, station->z), distance2,
                                        FREE_SHARE * (float)station->hits.count + 1) *
                          vselect(missed_last(track), vsplat(gap_penalty), vsplat(1));
    const vmask bidding =
        vand(valid, vand(vlt(kink, max_kink(a, track)), vlt(chance, vsplat(a->max_hit_chance))));
    /* A track that has just missed a station gives way to others, and a doublet to all. */
    const vfloat bid = vselect(vieq(hits_on(track), visplat(2)), distance2 + 1,
                               vselect(missed_last(track), 2 * distance2, distance2));
    place_bid(bids, t, key_index(nearest), make_key(bid, viota(t)), bidding, valid);
    vstore(bids.chance + t, chance * a->hit_trials, valid);
    vstore(bids.kink + t, kink, valid);
  }
  block_sync();
}

HOT Track select_track(vmask mask, Track a, Track b) {
  const Track track = {{vselect(mask, a.line.x, b.line.x), vselect(mask, a.line.y, b.line.y),
                        vselect(mask, a.line.z, b.line.z), vselect(mask, a.line.tx, b.line.tx),
                        vselect(mask, a.line.ty, b.line.ty)},
                       vselect(mask, a.lever, b.lever),
                       vselect(mask, a.chance, b.chance),
                       vselect(mask, a.kinks, b.kinks),
                       viselect(mask, a.tag, b.tag)};
  return track;
}

/* Gives their hits to the winners among `bidders`. The tracks that can go on to the station at
 * `next_z` are appended to `live`, which may be the same memory, and the others end. */
HOT void settle_bids(const Args *a, const TrackList *bidders, Bids bids, const Station *station,
                     float next_z, TrackList *live, Found *found) {
  const float least_chance = 1e-20f; /* keeps clear of denormal numbers, which are slow */
  FOR_LANES_TOGETHER(t, bidders->count) {
    const vmask valid = vfirst(bidders->count - t);
    const Track old = load_track(bidders, t, valid);
    const vint hit = viload(bids.hit + t, valid), key = viload(bids.key + t, valid);
    const vmask bidding = vand(valid, vine(key, visplat(NO_KEY)));
    const vmask won = vand(
        bidding, vieq(key, vilookup((int32_t *)bids.best_key, station->hits.count, hit, bidding)));

    const vint tag = old.tag & ~(int)TAG_MISSED;
    viscatter(found->owner + station->first_row, hit, tag, won);
    /* A doublet leaves its second hit free until it has a third. */
    const vmask is_doublet = vieq(hits_on(old), visplat(2)), confirmed = vand(won, is_doublet);
    if (vany(confirmed)) viscatter(found->owner, tag >> (int)TAG_NAME_SHIFT, tag - 1, confirmed);

    const Point point = listed_hit(&station->hits, hit, won);
    const Point last = {old.line.x, old.line.y, old.line.z};
    const Track longer = {line_through(last, point), last.z - point.z,
                          vmax(old.chance * vload(bids.chance + t, valid), vsplat(least_chance)),
                          old.kinks + vload(bids.kink + t, valid), tag + 1};
    const vmask excused = meets_silent_module(old.line, station);
    Track waiting = old;
    waiting.tag = viselect(excused, old.tag, old.tag | (int)TAG_MISSED);
    const Track track = select_track(won, longer, waiting);

    const vmask is_track = vand(valid, vor(won, vnot(is_doublet)));
    const vmask goes_on =
        vand(vor(vor(won, excused), vnot(missed_last(old))), can_reach(track.line, next_z));
    const vmask is_good = vand(is_track, vlt(track.chance, vsplat(a->max_track_chance)));
    const Append end = block_append(vand(is_good, vnot(goes_on)), &found->n_finished);
    viappend_padded(found->finished_tags, track.tag, end);
    append_track(live, track, vand(is_track, goes_on));
  }
  block_sync();
}
