/* Steps 2 and 3 of search.h: from the lists of a road's hits to the sets that each leader makes. */
#pragma once

#include "device/ut/windows.h"

enum { MAX_LAYER_HITS = 48 };  /* in a road */
enum { FEW_STEREO_HITS = 12 }; /* so few that the right ones are nearly always nearest neighbours */

typedef struct {
  float x_sigmas, y_sigmas, missing_hit_chi2, max_hits_chi2;
  int sparse_hits, max_window_hits, max_layer_hits;
} SearchCuts;

/* Each weight turns a square of steps into a chi2. */
typedef struct {
  vfloat offset;     /* of a track in its road */
  vfloat partner;    /* between its x hits */
  vfloat sum;        /* of the distances of its stereo hits from the middle of the x hits */
  vfloat difference; /* of those distances, which measures y */
} Weights;

/* A warp's lists lie in a row, with padding that is far from every offset:
 *
 *     padding | front | back | padding | u | v | padding | leaders
 *
 * So each can be read in runs of four, by starting early or ending late. */
enum { PADDING = 4, FAR_WORD = INT32_MIN | NO_UT_HIT };
enum { LIST_ROOM = 3 * PADDING + (UT_LAYERS + 1) * MAX_LAYER_HITS + LANES };

typedef struct {
  int32_t *back, *v; /* the front and the u hits end where these start */
  int n_front, n_back, n_u, n_v;
} Lists;

/* The nearest hits at or above an offset, and below it: their rows, and their distances in steps.
 */
typedef struct {
  vint row[2];
  vfloat distance[2]; /* signed */
} Neighbours;

/* A listed hit has its offset above its row. So the least and the greatest unsigned difference from
 * an offset give both neighbours at once; one that is lacking is the padding. The list ends at
 * `edge` if `before`, else starts there.
 */
HOT Neighbours neighbours_of(vint offset, const int32_t *edge, int n, bool before) {
  const vuint origin = (vuint)offset * 65536 + (uint32_t)INT32_MIN; /* for signed comparisons */
  vint least = visplat(INT32_MAX), greatest = visplat(INT32_MIN);
  int i = 0;
  do {
    UNROLL for (int k = 0; k < PADDING; k++) {
      const vint difference = (vint)((uint32_t)edge[before ? -1 - i - k : i + k] - origin);
      least = vimin(least, difference);
      greatest = vimax(greatest, difference);
    }
    i += PADDING;
  } while (i < n);
  const Neighbours near = {
      {listed_row(least), listed_row(greatest)},
      {vto_float(listed_offset(least) + 32768), vto_float(listed_offset(greatest) - 32768)}};
  return near;
}

typedef struct {
  vint row;
  vfloat distance, chi2;
} Nearest;

HOT Nearest nearer_of(Neighbours near, float weight) {
  const vmask above = vlt(near.distance[0], -near.distance[1]);
  const vfloat distance = vselect(above, near.distance[0], near.distance[1]);
  const Nearest nearest = {viselect(above, near.row[0], near.row[1]), distance,
                           distance * distance * weight};
  return nearest;
}

HOT vmask is_near(Nearest hit, SearchCuts cuts) {
  return is_hit(hit.row, vlt(hit.chi2, vsplat(cuts.missing_hit_chi2)));
}

/* Step 2, in a crowded road. Returns the number of leaders. */
HOT int list_leaders(const Lists *lists, float partner_weight, SearchCuts cuts, int32_t *leaders) {
  int count = 0;
  FOR_CANDIDATES(f, 0, lists->n_front) {
    const vmask live = vfirst(lists->n_front - f);
    const vint word = viload_padded(lists->back - lists->n_front + f, live);
    const Neighbours back = neighbours_of(listed_offset(word), lists->back, lists->n_back, false);
    viappend_padded(
        leaders, word,
        warp_append(vand(live, is_near(nearer_of(back, partner_weight), cuts)), &count));
  }
  warp_sync();
  return count;
}

/* Step 3. */

typedef struct {
  vint u, v; /* rows */
  vfloat chi2;
} StereoPair;

HOT void take_if_better(StereoPair *best, vint u, vint v, vfloat chi2, vmask allowed) {
  const vmask better = vand(allowed, vlt(chi2, best->chi2));
  best->u = viselect(better, u, best->u);
  best->v = viselect(better, v, best->v);
  best->chi2 = vselect(better, chi2, best->chi2);
}

/* Pairs each of two hits of one stereo layer with the hit of the other that mirrors it best. */
HOT void try_mirrors(StereoPair *best, const Lists *lists, bool of_v, Neighbours near, vint middle,
                     float sum_weight, float difference_weight, SearchCuts cuts) {
  UNROLL for (int i = 0; i < 2; i++) {
    const vint mirror = middle - vto_int(near.distance[i]);
    const Nearest other = nearer_of(
        neighbours_of(mirror, lists->v, of_v ? lists->n_u : lists->n_v, of_v), sum_weight);
    const vfloat chi2 =
        other.chi2 + vsquare(2 * near.distance[i] - other.distance) * difference_weight;
    take_if_better(best, of_v ? other.row : near.row[i], of_v ? near.row[i] : other.row, chi2,
                   is_hit(near.row[i], is_near(other, cuts)));
  }
}

/* `middle` is the offset of the x hits. A track with both of those may miss one stereo hit. */
HOT StereoPair find_stereo(const Lists *lists, const Weights *weights, UNUSED int lane,
                           SearchCuts cuts, vint middle, vmask may_miss) {
  const Neighbours u = neighbours_of(middle, lists->v, lists->n_u, true);
  const Neighbours v = neighbours_of(middle, lists->v, lists->n_v, false);
  const float sum = LANE(weights->sum, lane), difference = LANE(weights->difference, lane);
  const vint none = visplat(NO_UT_HIT);
  StereoPair best = {none, none, vsplat(cuts.max_hits_chi2)};
  if (lists->n_u + lists->n_v > FEW_STEREO_HITS) {
    try_mirrors(&best, lists, false, u, middle, sum, difference, cuts);
    try_mirrors(&best, lists, true, v, middle, sum, difference, cuts);
  } else {
    UNROLL for (int pair = 0; pair < 4; pair++) {
      const vfloat du = u.distance[pair / 2], dv = v.distance[pair % 2];
      const vfloat chi2 = vsquare(du + dv) * sum + vsquare(du - dv) * difference;
      take_if_better(&best, u.row[pair / 2], v.row[pair % 2], chi2,
                     is_hit(u.row[pair / 2], is_hit(v.row[pair % 2], vall())));
    }
  }
  const Nearest only_u = nearer_of(u, 4 * difference), only_v = nearer_of(v, 4 * difference);
  take_if_better(&best, only_u.row, none, only_u.chi2 + cuts.missing_hit_chi2,
                 vand(may_miss, is_near(only_u, cuts)));
  take_if_better(&best, none, only_v.row, only_v.chi2 + cuts.missing_hit_chi2,
                 vand(may_miss, is_near(only_v, cuts)));
  return best;
}

HOT vint two_rows(vint low, vint high) { return (vint)((vuint)high << 16) | low; }

/* The first `n_front` are in the front layer. */
typedef struct {
  const int32_t *words;
  int n_front, count;
} Leaders;

enum { LEADER_BITS = 0xFF, NO_CHOICE = INT32_MAX };

/* Completes the leaders from number i on. Returns keys that order by chi2, and then by leader. */
HOT vint complete_leaders(const Lists *lists, Leaders leaders, int i, const Weights *weights,
                          int lane, SearchCuts cuts, HitWords *found) {
  const float partner_weight = LANE(weights->partner, lane);
  vmask leads = vfirst(leaders.count - i);
  const vint word = viload_padded(leaders.words + i, leads), offset = listed_offset(word);
  const vmask in_front = vilt(viota(i), visplat(leaders.n_front));
  const Nearest back =
      nearer_of(neighbours_of(offset, lists->back, lists->n_back, false), partner_weight);
  const vmask is_paired = vand(in_front, is_near(back, cuts));
  if (leaders.count > leaders.n_front) { /* a back hit leads only if it has no partner to do so */
    const Nearest front =
        nearer_of(neighbours_of(offset, lists->back, lists->n_front, true), partner_weight);
    leads = vand(leads, vor(in_front, vnot(is_near(front, cuts))));
  }
  const vint middle = offset + vto_int(vselect(is_paired, 0.5f * back.distance, vsplat(0)));
  const StereoPair stereo = find_stereo(lists, weights, lane, cuts, middle, is_paired);
  const vfloat chi2 = vsquare(vto_float(middle)) * LANE(weights->offset, lane) + stereo.chi2 +
                      vselect(is_paired, back.chi2, vsplat(cuts.missing_hit_chi2));
  const vint none = visplat(NO_UT_HIT), own = listed_row(word);
  found->front = two_rows(viselect(in_front, own, none), stereo.u);
  found->back = two_rows(stereo.v, viselect(is_paired, back.row, viselect(in_front, none, own)));
  return viselect(vand(leads, vlt(chi2, vsplat(cuts.max_hits_chi2))),
                  (vbits(chi2) & ~LEADER_BITS) | viota(i), visplat(NO_CHOICE));
}
