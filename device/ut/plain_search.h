/* What search.h does, a hit at a time and with no bins, packed words or lanes. No kernel uses it:
 * it explains the search, and test/unit/ut/search.c holds that to its results. It needs vectors of
 * one lane, and takes a road's windows and weights from start_search(). */
#pragma once

#include "device/ut/search.h"

typedef struct {
  int row, offset; /* the latter in steps */
} PlainHit;

typedef struct {
  PlainHit hits[NO_UT_HIT];
  int count;
} PlainList;

typedef struct {
  PlainList front, u, v, back;
  Weights weights;
  SearchCuts cuts;
} PlainRoad;

typedef struct {
  int front, u, v, back; /* rows, or NO_UT_HIT */
  float chi2;
} PlainTrack;

/* Step 1: every hit of a layer is tried. */
DEVICE int plain_list(const UtHits *hits, const HitIndex *index, const Search *search, int layer,
                      float half_width, PlainList *list) {
  const Window *window = &search->window[layer];
  const int end = GROUP_START(*hits, (layer + 1) * UT_LAYER_BINS);
  list->count = 0;
  for (int row = GROUP_START(*hits, layer * UT_LAYER_BINS); row < end; row++) {
    const float offset = offset_of(window, index->x[row], index->dz[row]);
    if (fabsf(offset) < half_width && meets_in_y(window, index->ends[row]))
      list->hits[list->count++] = (PlainHit){row, (int)rintf(offset)};
  }
  return list->count;
}

DEVICE void plain_list_road(const UtHits *hits, const HitIndex *index, const Search *search,
                            PlainRoad *road) {
  PlainList *const lists[UT_LAYERS] = {&road->front, &road->u, &road->v, &road->back};
  for (float half_width = search->half_width;;) {
    int most = 0;
    for (int layer = 0; layer < UT_LAYERS; layer++)
      most = max_int(most, plain_list(hits, index, search, layer, half_width, lists[layer]));
    if (most <= road->cuts.max_layer_hits) return;
    half_width = floorf(half_width * narrowing(most, road->cuts));
  }
}

enum { ABOVE, BELOW, NO_DISTANCE = 1 << 24 };

/* The nearest hit at or above an offset, or below it. Its `offset` is counted from there. */
DEVICE PlainHit plain_neighbour(const PlainList *list, int offset, int side) {
  PlainHit best = {NO_UT_HIT, side == ABOVE ? NO_DISTANCE : -NO_DISTANCE};
  for (int i = 0; i < list->count; i++) {
    const int distance = list->hits[i].offset - offset;
    if (side == ABOVE ? distance >= 0 && distance < best.offset
                      : distance < 0 && distance >= best.offset)
      best = (PlainHit){list->hits[i].row, distance};
  }
  return best;
}

/* The nearer of the two, if it costs less than a missing hit. */
DEVICE bool plain_nearest(const PlainRoad *road, const PlainList *list, int offset, float weight,
                          PlainHit *hit, float *chi2) {
  const PlainHit above = plain_neighbour(list, offset, ABOVE);
  const PlainHit below = plain_neighbour(list, offset, BELOW);
  *hit = above.offset < -below.offset ? above : below;
  *chi2 = square((float)hit->offset) * weight;
  return hit->row != NO_UT_HIT && *chi2 < road->cuts.missing_hit_chi2;
}

DEVICE void plain_try(PlainTrack *track, int u, int v, float chi2) {
  if (chi2 < track->chi2) *track = (PlainTrack){track->front, u, v, track->back, chi2};
}

/* Among few stereo hits, the neighbours of the x hits are paired in all four ways. */
DEVICE void plain_neighbour_pairs(const PlainRoad *road, int middle, PlainTrack *track) {
  for (int pair = 0; pair < 4; pair++) {
    const PlainHit u = plain_neighbour(&road->u, middle, pair / 2);
    const PlainHit v = plain_neighbour(&road->v, middle, pair % 2);
    if (u.row != NO_UT_HIT && v.row != NO_UT_HIT)
      plain_try(track, u.row, v.row,
                square((float)(u.offset + v.offset)) * road->weights.sum +
                    square((float)(u.offset - v.offset)) * road->weights.difference);
  }
}

/* Among many, only one of the two need be a neighbour. The other is then at its mirror image. */
DEVICE void plain_mirror_pairs(const PlainRoad *road, int middle, PlainTrack *track) {
  for (int choice = 0; choice < 4; choice++) {
    const bool of_v = choice >= 2;
    const PlainHit own = plain_neighbour(of_v ? &road->v : &road->u, middle, choice % 2);
    PlainHit other;
    float chi2;
    if (own.row != NO_UT_HIT && plain_nearest(road, of_v ? &road->u : &road->v, middle - own.offset,
                                              road->weights.sum, &other, &chi2))
      plain_try(track, of_v ? other.row : own.row, of_v ? own.row : other.row,
                chi2 + square((float)(2 * own.offset - other.offset)) * road->weights.difference);
  }
}

/* Step 3: adds the stereo hits to one or two x hits, whose offset is `middle`. */
DEVICE PlainTrack plain_complete(const PlainRoad *road, int front, int back, int middle,
                                 float x_chi2) {
  PlainTrack track = {front, NO_UT_HIT, NO_UT_HIT, back, road->cuts.max_hits_chi2};
  if (road->u.count + road->v.count > FEW_STEREO_HITS)
    plain_mirror_pairs(road, middle, &track);
  else
    plain_neighbour_pairs(road, middle, &track);
  if (front != NO_UT_HIT && back != NO_UT_HIT) { /* then one stereo hit may do */
    const float weight = 4 * road->weights.difference, missing = road->cuts.missing_hit_chi2;
    PlainHit hit;
    float chi2;
    if (plain_nearest(road, &road->u, middle, weight, &hit, &chi2))
      plain_try(&track, hit.row, NO_UT_HIT, chi2 + missing);
    if (plain_nearest(road, &road->v, middle, weight, &hit, &chi2))
      plain_try(&track, NO_UT_HIT, hit.row, chi2 + missing);
  }
  track.chi2 = square((float)middle) * road->weights.offset + track.chi2 + x_chi2;
  return track;
}

/* The last bits of a chi2 do not count: of two tracks that differ only there, the first wins. */
DEVICE void plain_keep_better(const PlainRoad *road, PlainTrack *best, PlainTrack track) {
  if (track.chi2 < road->cuts.max_hits_chi2 &&
      (float_bits(track.chi2) | LEADER_BITS) < (float_bits(best->chi2) | LEADER_BITS))
    *best = track;
}

/* The best hits in the road of a search. `road` is room to work in. */
DEVICE PlainTrack plain_search(const UtHits *hits, const HitIndex *index, const Search *search,
                               SearchCuts cuts, PlainRoad *road) {
  road->weights = search->weights;
  road->cuts = cuts;
  plain_list_road(hits, index, search, road);
  const bool is_sparse = road->front.count + road->back.count <= cuts.sparse_hits;
  const float weight = road->weights.partner, missing = cuts.missing_hit_chi2;
  PlainTrack best = {NO_UT_HIT, NO_UT_HIT, NO_UT_HIT, NO_UT_HIT, INFINITY};
  PlainHit partner;
  float chi2;
  for (int i = 0; i < road->front.count; i++) { /* step 2 */
    const PlainHit hit = road->front.hits[i];
    if (plain_nearest(road, &road->back, hit.offset, weight, &partner, &chi2))
      plain_keep_better(
          road, &best,
          plain_complete(road, hit.row, partner.row, hit.offset + partner.offset / 2, chi2));
    else if (is_sparse)
      plain_keep_better(road, &best, plain_complete(road, hit.row, NO_UT_HIT, hit.offset, missing));
  }
  for (int i = 0; is_sparse && i < road->back.count; i++) {
    const PlainHit hit = road->back.hits[i];
    if (!plain_nearest(road, &road->front, hit.offset, weight, &partner, &chi2))
      plain_keep_better(road, &best, plain_complete(road, NO_UT_HIT, hit.row, hit.offset, missing));
  }
  return best;
}
