/* Puts the points of a large plane in the order of their tiles, row by row.
 *
 * A small plane sums its densities in that order (plane.h). A search of the tree then does the
 * same, so the two give the same bits. But the points of a tile are in no useful order, and a heap
 * of n costs n^2. An event with such a heap takes the curve, as points in space do. */
#pragma once

#include "curve.h"
#include "tiles.h"
#include "tree.h"

/* An event keeps its tiles unless it has more points than the first, and a tile more than the
 * second. With twice that in a tile, it never does. */
enum { MOST_IN_ANY_ORDER = 65536, MOST_IN_TILE = 2048 };

/* Of an event that has points. Its tree may be from any order of them that goes by layer. */
HOT Tiles grid_of_tree(const Work *w, Tree tree) {
  const size_t root = (size_t)place_of(w, tree, node_over(tree, tree.points, 1));
  const float *low = w->boxes.low + root, *high = w->boxes.high + root;
  const Interval x = {low[0], high[0] - low[0]};
  const Interval y = {low[w->boxes.stride], high[w->boxes.stride] - low[w->boxes.stride]};
  Tiles grid;
  grid.first_layer = layer_on(w->sheet[tree.points.first]);
  grid.layers = layer_on(w->sheet[tree.points.end - 1]) - grid.first_layer + 1;
  size_grid(&grid, x, y, w->problem.density_distance);
  return grid;
}

HOT vint tiles_of_points(const Work *w, const Tiles *grid, int p, vmask valid) {
  const vint layer = viload((const int32_t *)w->sheet + p, valid) & CLUE_MAX_LAYER;
  return tile_at(grid, vload(w->x + p, valid), vload(w->x + w->stride + p, valid), layer);
}

DEVICE void key_by_tile(const Work *w, Block *block) {
  FOR_OWN(first, block, count_points(w), LANES) {
    const int end = min_int(first + LANES, count_points(w));
    for (int p = first; p < end;) {
      const Tree tree = tree_of_event(w, event_on(w->sheet[p]));
      const Tiles grid = grid_of_tree(w, tree);
      const int count = min_int(end, tree.points.end) - p;
      const vint tile = tiles_of_points(w, &grid, p, vfirst(count));
      for (int lane = 0; lane < count; lane++, p++)
        w->entries[p] = make_entry((uint32_t)LANE(tile, lane), (uint32_t)w->row[p]);
    }
  }
  ask_for_round(w, TILE_ROUND, true);
}
CLUE_KERNEL(key_by_tile, 0)

/* Of those that this thread looks at. */
HOT int count_heaps(const Work *w, Tree tree) {
  const int count = tree.points.end - tree.points.first;
  if (count <= MOST_IN_ANY_ORDER) return 0;
  const Tiles grid = grid_of_tree(w, tree);
  int heaps = 0;
  FOR_ITEMS(i, (count - 1) / MOST_IN_TILE) {
    const int p = tree.points.first + i * MOST_IN_TILE;
    const vint tile = tiles_of_points(w, &grid, p, vfirst(1));
    const vint later = tiles_of_points(w, &grid, p + MOST_IN_TILE, vfirst(1));
    heaps += LANE(tile, 0) == LANE(later, 0);
  }
  return heaps;
}

DEVICE void look_for_heaps(const Work *w, Block *block) {
  FOR_PARTS(event, block, (int)w->launch.n_events) {
    const int heaps = block_sum(visplat(count_heaps(w, tree_of_event(w, (uint32_t)event))));
    if (thread_index() == 0) w->keeps_tiles[event] = heaps == 0;
  }
}
CLUE_KERNEL(look_for_heaps, 0)
