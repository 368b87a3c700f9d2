/* The hits that no track has taken yet, listed for the few layers that a search makes pairs in. */
#pragma once

#include "device/scifi/hit_map.h"

enum { TAKEN = 0 }; /* as a hit's owner */

/* A zone's list starts at its place in the hit map. */
typedef struct {
  float *x;
  int32_t *from_place; /* for each place of the map, the first free hit from there on */
} FreeHits;

DEVICE FreeHits free_hits_allocate(Block *block, int n_hits) {
  const FreeHits lists = {SCRATCH(block, float, map_places(n_hits)),
                          SCRATCH(block, int32_t, map_places(n_hits))};
  return lists;
}

/* One warp lists a zone's hits whose `owner` is not TAKEN. */
HOT void list_free_hits(FreeHits lists, const HitMap *map, const int32_t *owner, int zone) {
  const int first = zone_start(map, zone), end = zone_end(map, zone);
  const float *x = map->x;
  uint32_t count = (uint32_t)first;
  FOR_CANDIDATES(place, first, end) {
    const vmask live = vfirst(end - place);
    const vmask is_free =
        vand(live, vine(viload(owner + (place - zone * NEAR_HITS), live), visplat(TAKEN)));
    const vint before =
        (vint)warp_sum_before((vuint)viselect(is_free, visplat(1), visplat(0)), &count);
    const Append at = {is_free, LANE(before, 0)};
    vappend(lists.x, vload(x + place, live), at);
    vistore(lists.from_place + place, before, live);
  }
  if (warp_lane() == 0) lists.from_place[end] = (int32_t)count;
}

HOT int free_end(const FreeHits *lists, const HitMap *map, int zone) {
  return lists->from_place[zone_end(map, zone)];
}
HOT int free_in_zone(const FreeHits *lists, const HitMap *map, int zone) {
  return free_end(lists, map, zone) - zone_start(map, zone);
}
HOT int free_in_layer(const FreeHits *lists, const HitMap *map, int layer) {
  return free_in_zone(lists, map, zone_of(layer, 0)) + free_in_zone(lists, map, zone_of(layer, 1));
}

/* first_hit_from() among the free hits. */
HOT vint first_free_from(const FreeHits *lists, const HitMap *map, int layer, vint half, vfloat x) {
  return vigather(lists->from_place, first_hit_from(map, layer, half, x), vall());
}
