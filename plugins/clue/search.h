/* The two searches of CLUE: for each point's density, and for its nearest higher.
 *
 * The lanes of a vector take consecutive points of one layer, and walk the tree together. They
 * enter a node if any of them needs it. A lane may so be shown more than it needs, but what it
 * takes, and the order of its sum, do not depend on the other lanes. */
#pragma once

#include "device/portable/bits.h"
#include "distance.h"
#include "follow.h"
#include "tree.h"

/* The points of one layer, and those that they can see. */
typedef struct {
  Tree tree;
  Range own, visible;
} Layer;

HOT int first_on_sheet(const Work *w, Range points, uint32_t event, int layer) {
  if (layer > CLUE_MAX_LAYER) return points.end;
  const uint32_t sheet = make_sheet(event, max_int(layer, 0));
  while (points.first < points.end) {
    const int middle = (points.first + points.end) / 2;
    if (w->sheet[middle] < sheet)
      points.first = middle + 1;
    else
      points.end = middle;
  }
  return points.first;
}

HOT Range points_of_layers(const Work *w, Tree tree, int first, int last) {
  const Range points = {first_on_sheet(w, tree.points, tree.event, first),
                        first_on_sheet(w, tree.points, tree.event, last + 1)};
  return points;
}

HOT Layer layer_at(const Work *w, int p, int reach) {
  const Tree tree = tree_of_event(w, event_on(w->sheet[p]));
  const int number = layer_on(w->sheet[p]);
  const Range own = points_of_layers(w, tree, number, number);
  const Layer layer = {tree, own,
                       reach ? points_of_layers(w, tree, number - reach, number + reach) : own};
  return layer;
}

/* The nodes that are still to be entered, the next one last. */
typedef struct {
  int32_t nodes[(FAN - 1) * MAX_HEIGHT + 1];
} Stack;

HOT int32_t pack_node(Node node) { return node.number << 4 | node.height; }
HOT Node unpack_node(int32_t packed) {
  const Node node = {packed & 15, packed >> 4};
  return node;
}

/* The lowest node that is worth a search. Leaves are never on the stack, but go with their twig. */
enum { TWIG = 2 };

HOT Node root_of(const Layer *layer) { return node_over(layer->tree, layer->visible, TWIG); }

/* A bit for each child that is within the limit of some lane. `measure` gets how far they are. */
HOT uint32_t near_children(const Work *w, const Layer *layer, int p, Node node, vfloat limit,
                           vfloat *measure) {
  const Range children = children_with(layer->tree, node, layer->visible);
  vfloat in_registers[FAN]; /* which an array cannot be if the caller indexes it */
  measure_to(w, p, w->boxes, false, place_of(w, layer->tree, child_of(node, 0)), FAN, in_registers);
  uint32_t near = 0;
  UNROLL for (int c = 0; c < FAN; c++) {
    near |= (uint32_t)vany(vle(in_registers[c], limit)) << c;
    measure[c] = in_registers[c];
  }
  return near & ((1u << children.end) - (1u << children.first));
}

#define FOR_BITS(bit, bits)                                                           \
  for (int left = (int)(bits), bit; left && (bit = lowest_bit((uint32_t)left), true); \
       left &= left - 1)

/* Densities */

/* In 64 bits, a sum of weights is exact or nearly so. Points with equal neighbours then have equal
 * densities, however their sums are grouped. Those in tiles are summed one by one, in 32 bits. */
typedef struct {
  bool in_tiles;
  vfloat one_by_one;
  double lanes[LANES];
} Sums;

/* Of one that is not flat. */
HOT vfloat kernel_at(const Work *w, vfloat measure) {
  const vfloat widths = distance_of(w, measure) / max_float(w->problem.kernel_width, FLT_MIN);
  return vexp(w->problem.kernel == CLUE_GAUSSIAN ? -0.5f * widths * widths : -widths);
}

HOT void add_leaf(const Work *w, int p, int first, Range visible, vfloat limit, Sums *sums) {
  vfloat measure[FAN], terms[FAN];
  measure_to_points(w, p, first, visible, measure);
  UNROLL for (int i = 0; i < FAN; i++) {
    terms[i] = vselect(vle(measure[i], limit), vsplat(w->weight[first + i]), vsplat(0));
  }
  if (sums->in_tiles) {
    UNROLL for (int i = 0; i < FAN; i++) sums->one_by_one += terms[i];
    return;
  }
  if (w->problem.kernel != CLUE_FLAT) {
    vfloat indexed[FAN]; /* so that `measure` can stay in registers */
    memcpy(indexed, measure, sizeof measure);
    for (int i = 0; i < FAN; i++)
      if (vany(vle(indexed[i], limit))) terms[i] *= kernel_at(w, indexed[i]);
  }
  float plain[FAN][LANES]; /* which the compiler turns into vectors of doubles */
  memcpy(plain, terms, sizeof terms);
  for (int lane = 0; lane < LANES; lane++) {
    double of_leaf = (double)plain[0][lane];
    UNROLL for (int i = 1; i < FAN; i++) of_leaf += (double)plain[i][lane];
    sums->lanes[lane] += of_leaf;
  }
}

HOT bool is_one_place(const Work *w, int place) {
  for (int d = 0; d < w->problem.dimensions; d++)
    if (w->boxes.low[d * w->boxes.stride + place] < w->boxes.high[d * w->boxes.stride + place])
      return false;
  return true;
}

/* Adds a node as a whole, in the lanes that give all its points one share. Returns those. */
HOT vmask add_node(const Work *w, int p, int place, vfloat limit, Sums *sums) {
  const vfloat measure = measure_across(w, p, place);
  vmask whole = vle(measure, limit);
  if (!vany(whole)) return whole;
  vfloat share = vsplat(1);
  if (w->problem.kernel != CLUE_FLAT) {
    share = kernel_at(w, measure);
    if (!is_one_place(w, place)) whole = vand(whole, veq(share, vsplat(1)));
  }
  share = vselect(whole, share, vsplat(0));
  for (int lane = 0; lane < LANES; lane++)
    sums->lanes[lane] += (double)LANE(share, lane) * w->node_weight[place];
  return whole;
}

HOT vfloat sum_neighbours(const Work *w, const Layer *layer, int p, vmask valid) {
  const Tree tree = layer->tree;
  Sums sums = {is_in_tiles(w, tree.event), vsplat(0), {0}};
  vint done = viselect(valid, visplat(0), visplat(INT32_MAX)); /* points before this are summed */
  Stack stack;
  stack.nodes[0] = pack_node(root_of(layer));
  for (int size = 1; size > 0;) {
    const Node node = unpack_node(stack.nodes[--size]);
    const Range points = points_of_node(tree, node);
    vfloat limit = vselect(vile(done, visplat(points.first)), vsplat(w->density_limit), vsplat(-1));
    if (!sums.in_tiles && node.height > TWIG && points.first >= layer->visible.first &&
        points.end <= layer->visible.end) {
      const vmask whole = add_node(w, p, place_of(w, tree, node), limit, &sums);
      done = viselect(whole, visplat(points.end), done);
      limit = vselect(whole, vsplat(-1), limit);
    }
    vfloat measure[FAN];
    const uint32_t near = near_children(w, layer, p, node, limit, measure);
    if (node.height == TWIG) {
      FOR_BITS(c, near) add_leaf(w, p, points.first + c * FAN, layer->visible, limit, &sums);
      continue;
    }
    UNROLL for (int c = FAN - 1; c >= 0; c--) {
      stack.nodes[size] = pack_node(child_of(node, c));
      size += (int)(near >> c & 1);
    }
  }
  vfloat sum;
  EACH_LANE(sum, (float)sums.lanes[lane]);
  return sum + sums.one_by_one;
}

DEVICE void find_densities(const Work *w, Block *block) {
  const float share = w->problem.neighbour_weight;
  Layer layer = {{0, {0, 0}}, {0, 0}, {0, 0}};
  FOR_OWN(first, block, count_points(w), LANES) {
    const int end = min_int(first + LANES, count_points(w));
    for (int p = first; p < end; p = layer.own.end) {
      if (p >= layer.own.end) layer = layer_at(w, p, w->problem.density_layers);
      const vmask valid = vfirst(min_int(end, layer.own.end) - p);
      const vfloat sum = sum_neighbours(w, &layer, p, valid);
      const vfloat density = share * sum + (1 - share) * vload(w->weight + p, valid);
      vstore(w->density + p, density, valid);
    }
  }
}
CLUE_KERNEL(find_densities, 0)

/* Nearest higher points */

typedef struct {
  vfloat own_density, measure;
  vint own_row, row; /* INT32_MAX until one is found */
  vint point;
} Nearest;

HOT vmask is_higher(const Nearest *nearest, float density, int32_t row) {
  return vor(
      vlt(nearest->own_density, vsplat(density)),
      vand(veq(nearest->own_density, vsplat(density)), vilt(nearest->own_row, visplat(row))));
}

HOT vmask is_nearer(const Nearest *nearest, vfloat measure, int32_t row) {
  return vor(vlt(measure, nearest->measure),
             vand(veq(measure, nearest->measure), vilt(visplat(row), nearest->row)));
}

HOT vmask may_gain(const Work *w, const Nearest *nearest, int place, vfloat measure) {
  return vand(is_higher(nearest, w->top_density[place], w->top_row[place]),
              is_nearer(nearest, measure, w->least_row[place]));
}

HOT void look_in_leaf(const Work *w, int p, int first, Range visible, Nearest *nearest) {
  vfloat measure[FAN];
  measure_to_points(w, p, first, visible, measure);
  UNROLL for (int i = 0; i < FAN; i++) {
    const int32_t row = w->row[first + i];
    const vmask better =
        vand(is_higher(nearest, w->density[first + i], row), is_nearer(nearest, measure[i], row));
    nearest->measure = vselect(better, measure[i], nearest->measure);
    nearest->row = viselect(better, visplat(row), nearest->row);
    nearest->point = viselect(better, visplat(first + i), nearest->point);
  }
}

/* The nearest child is to be entered first, since what it gives may spare the others. Returns the
 * stack's new size. */
HOT int push_children(const Work *w, Tree tree, Node node, uint32_t near, const vfloat *measure,
                      const Nearest *nearest, Stack *stack, int size) {
  uint32_t keys[FAN]; /* falling; a measure's bits, with the child in the lowest */
  int count = 0;
  FOR_BITS(c, near) {
    const vmask gains = may_gain(w, nearest, place_of(w, tree, child_of(node, c)), measure[c]);
    if (!vany(gains)) continue;
    const float least = lanes_min(vselect(gains, measure[c], vsplat(FLT_MAX)));
    uint32_t key = (float_bits(least) & ~(FAN - 1u)) | (uint32_t)c;
    for (int k = 0; k < count; k++) {
      const uint32_t other = keys[k];
      keys[k] = other > key ? other : key;
      key = other > key ? key : other;
    }
    keys[count++] = key;
  }
  for (int k = 0; k < count; k++)
    stack->nodes[size++] = pack_node(child_of(node, (int)keys[k] % FAN));
  return size;
}

HOT Nearest search_higher(const Work *w, const Layer *layer, int p, vmask valid) {
  const Tree tree = layer->tree;
  Nearest nearest = {vload(w->density + p, valid),
                     vselect(valid, vsplat(w->link_limit), vsplat(-1)), viload(w->row + p, valid),
                     visplat(INT32_MAX), visplat(0)};
  Stack stack;
  stack.nodes[0] = pack_node(root_of(layer));
  for (int size = 1; size > 0;) {
    const Node node = unpack_node(stack.nodes[--size]);
    vfloat measure[FAN];
    const uint32_t near = near_children(w, layer, p, node, nearest.measure, measure);
    if (node.height > TWIG) {
      size = push_children(w, tree, node, near, measure, &nearest, &stack, size);
      continue;
    }
    FOR_BITS(c, near) {
      const Node leaf = child_of(node, c);
      if (vany(may_gain(w, &nearest, place_of(w, tree, leaf), measure[c])))
        look_in_leaf(w, p, points_of_node(tree, leaf).first, layer->visible, &nearest);
    }
  }
  return nearest;
}

HOT void store_nearest(const Work *w, Tree tree, int p, const Nearest *nearest, vmask valid) {
  const ClueLabels *labels = &w->problem.labels;
  const vmask none = vieq(nearest->row, visplat(INT32_MAX));
  const vfloat distance = vselect(none, vsplat(FLT_MAX), distance_of(w, nearest->measure));
  const vint higher = viselect(none, visplat(-1), nearest->row - tree.points.first);
  vscatter(labels->density, nearest->own_row, nearest->own_density, valid);
  vscatter(labels->distance, nearest->own_row, distance, valid);
  viscatter(labels->nearest_higher, nearest->own_row, higher, valid);
  vistore(w->holds + p,
          first_held(w, nearest->own_density, distance, nearest->own_row, nearest->point), valid);
}

DEVICE void find_nearest_higher(const Work *w, Block *block) {
  Layer layer = {{0, {0, 0}}, {0, 0}, {0, 0}};
  FOR_OWN(first, block, count_points(w), LANES) {
    const int end = min_int(first + LANES, count_points(w));
    for (int p = first; p < end; p = layer.own.end) {
      if (p >= layer.own.end) layer = layer_at(w, p, w->problem.link_layers);
      const vmask valid = vfirst(min_int(end, layer.own.end) - p);
      FOR_EACH_LANE_OF(lane, valid) {
        prefetch(w->problem.labels.density + w->row[p + lane]);
        prefetch(w->problem.labels.distance + w->row[p + lane]);
        prefetch(w->problem.labels.nearest_higher + w->row[p + lane]);
      }
      const Nearest nearest = search_higher(w, &layer, p, valid);
      store_nearest(w, layer.tree, p, &nearest, valid);
    }
  }
}
CLUE_KERNEL(find_nearest_higher, 0)
