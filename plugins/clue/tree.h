/* A tree over the sorted points of each event. It needs no pointers: node k of a height has the
 * nodes FAN k to FAN k + FAN - 1 of the height below. A launch makes one height. */
#pragma once

#include "work.h"

typedef struct {
  int height, number; /* a point is a node of height 0 */
} Node;

typedef struct {
  uint32_t event;
  Range points;
} Tree;

HOT Tree tree_of_event(const Work *w, uint32_t event) {
  const Tree tree = {event, points_of_event(w, event)};
  return tree;
}

HOT Node child_of(Node node, int c) {
  const Node child = {node.height - 1, node.number * FAN + c};
  return child;
}

HOT Range points_of_node(Tree tree, Node node) {
  const int first = tree.points.first + (node.number << FAN_BITS * node.height);
  const Range points = {first, min_int(first + (1 << FAN_BITS * node.height), tree.points.end)};
  return points;
}

/* Where a node is kept. Each event has one place to spare at each height, for its last node. */
HOT int place_of(const Work *w, Tree tree, Node node) {
  if (node.height == 0) return tree.points.first + node.number;
  return w->height_start[node.height] + (tree.points.first >> FAN_BITS * node.height) +
         (int)tree.event + node.number;
}

/* The children of a node that have some of these points. */
HOT Range children_with(Tree tree, Node node, Range wanted) {
  const Range all = points_of_node(tree, node), some = overlap(all, wanted);
  const int shift = FAN_BITS * (node.height - 1);
  const Range children = {(some.first - all.first) >> shift,
                          ((some.end - 1 - all.first) >> shift) + 1};
  return children;
}

/* The lowest node, from that height up, that has all these points. */
HOT Node node_over(Tree tree, Range points, int height) {
  const int first = points.first - tree.points.first, last = points.end - 1 - tree.points.first;
  while ((first ^ last) >> FAN_BITS * height) height++;
  const Node node = {height, first >> FAN_BITS * height};
  return node;
}

HOT int count_places(const Work *w) {
  return (count_points(w) >> FAN_BITS * w->height) + (int)w->launch.n_events;
}

/* Where the children of the launch's item are kept. A spare place has none. */
HOT Range children_of_item(const Work *w, int item) {
  const int shift = FAN_BITS * w->height;
  const Tree tree = tree_of_event(w, event_at(w, item, shift, 1));
  const Node node = {w->height, item - (tree.points.first >> shift) - (int)tree.event};
  const int first = place_of(w, tree, child_of(node, 0));
  const Range places = {first, first + children_with(tree, node, tree.points).end};
  return places;
}

DEVICE void bound_nodes(const Work *w, Block *block) {
  const bool leaves = w->height == 1;
  const Boxes points = {w->x, w->x, w->stride}, below = leaves ? points : w->boxes;
  const int32_t *rows = leaves ? w->row : w->least_row;
  FOR_OWN(item, block, count_places(w), 1) {
    const Range children = children_of_item(w, item);
    const int place = w->height_start[w->height] + item;
    for (int d = 0; d < w->problem.dimensions; d++) {
      float low = CLUE_MAX_VALUE, high = -CLUE_MAX_VALUE;
      for (int c = children.first; c < children.end; c++) {
        low = min_float(low, below.low[d * below.stride + c]);
        high = max_float(high, below.high[d * below.stride + c]);
      }
      w->boxes.low[d * w->boxes.stride + place] = low;
      w->boxes.high[d * w->boxes.stride + place] = high;
    }
    double weight = 0;
    int32_t least_row = INT32_MAX;
    for (int c = children.first; c < children.end; c++) {
      weight += leaves ? (double)w->weight[c] : w->node_weight[c];
      least_row = min_int(least_row, rows[c]);
    }
    w->node_weight[place] = weight;
    w->least_row[place] = least_row;
  }
}
CLUE_KERNEL(bound_nodes, 0)

DEVICE void find_tops(const Work *w, Block *block) {
  const float *density = w->height == 1 ? w->density : w->top_density;
  const int32_t *rows = w->height == 1 ? w->row : w->top_row;
  FOR_OWN(item, block, count_places(w), 1) {
    const Range children = children_of_item(w, item);
    float top = -FLT_MAX;
    int32_t row = 0;
    for (int c = children.first; c < children.end; c++) top = max_float(top, density[c]);
    for (int c = children.first; c < children.end; c++)
      row = max_int(row, rows[c] * (density[c] == top));
    w->top_density[w->height_start[w->height] + item] = top;
    w->top_row[w->height_start[w->height] + item] = row;
  }
}
CLUE_KERNEL(find_tops, 0)
