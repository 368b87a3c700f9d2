/* CLUE in 1 to 10 dimensions: each layer is clustered by itself.
 *
 * Small layers in a plane are searched in tiles, a block for each event (plane.h). All others take
 * the whole device, in four steps:
 * 1. The points are sorted by layer, and then by their place in it (sort.h, curve.h, strips.h).
 * 2. Boxes around consecutive points make a tree (tree.h).
 * 3. Searches of the tree give each point its density, and then its nearest higher (search.h).
 * 4. Each point follows those to its seed (follow.h). */
#include "curve.h"
#include "follow.h"
#include "plane.h"
#include "search.h"
#include "strips.h"

#define ALGORITHM clue
#define HELP "Clusters the weighted points of each layer by their density."
#define SIGNATURE                                                                        \
  INPUT(LayerPoints, points, "the points, in any order")                                 \
  OUTPUT(ClueLabels, labels, "the density and the cluster of each")                      \
  ROW_NUMBERS(labels.nearest_higher, points)                                             \
  ANY_ROWS(labels.cluster)                                                               \
  CLUE_SIGNATURE                                                                         \
  PROPERTY(int, kernel, 0, 0, CLUE_EXPONENTIAL, "", "0 flat, 1 Gaussian, 2 exponential") \
  PROPERTY(float, kernel_width, 0.5, 0, CLUE_MAX_VALUE, "", "its sigma, or its decay length")
#include "stream/declare.h"

#ifdef ROSSI_HOST

typedef struct {
  uint8_t *start; /* NULL while only the size is wanted */
  size_t size;
} Room;

static void *take(Room *room, size_t size) {
  const size_t at = room->size;
  room->size += (size + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
  return room->start ? room->start + at : NULL;
}
#define TAKE(room, array, count) ((array) = take(room, sizeof *(array) * (count)))

/* The least number of steps of this many bits that reach `count`, and at least 1. */
static int steps_to(uint64_t count, int bits) {
  int steps = 1;
  while (count > (uint64_t)1 << bits * steps) steps++;
  return steps;
}

static uint32_t most_points(const Work *w) { return w->problem.points.rows; }
static uint32_t most_chunks(const Work *w) { return (most_points(w) + CHUNK - 1) / CHUNK; }
static int most_height(const Work *w) { return max_int(steps_to(most_points(w), FAN_BITS), TWIG); }

static uint32_t most_places(const Step *step, const Work *w, int height) {
  return (most_points(w) >> FAN_BITS * height) + step_events(step);
}

static void lay_out(const Step *step, Work *w, Room *room) {
  const size_t n = most_points(w), dimensions = (size_t)w->problem.dimensions;
  size_t places = 0;
  for (int height = 1; height <= most_height(w); height++) {
    w->height_start[height] = (int)places;
    places += most_places(step, w, height);
  }
  w->stride = n + MAX_LANES;
  w->chunk_stride = most_chunks(w) | 1; /* a power of two would crowd one set of a cache */
  w->boxes.stride = places += FAN;
  TAKE(room, w->wanted, ROUNDS);
  TAKE(room, w->x, dimensions * w->stride);
  TAKE(room, w->weight, w->stride);
  TAKE(room, w->row, w->stride);
  TAKE(room, w->sheet, n);
  TAKE(room, w->entries, w->stride);
  TAKE(room, w->new_entries, w->stride);
  TAKE(room, w->ranks, n);
  TAKE(room, w->counts, DIGITS * w->chunk_stride);
  TAKE(room, w->totals, DIGITS);
  TAKE(room, w->run_boxes, 2 * dimensions * (n / SHORT_RUN + 1));
  TAKE(room, w->keeps_tiles, step_events(step));
  TAKE(room, w->boxes.low, dimensions * places);
  TAKE(room, w->boxes.high, dimensions * places);
  TAKE(room, w->node_weight, places);
  TAKE(room, w->least_row, places);
  TAKE(room, w->top_row, places);
  TAKE(room, w->top_density, places);
  /* These come into use when the sorting is over. */
  w->density = (float *)w->entries;
  w->holds = (int32_t *)w->new_entries;
  w->new_holds = (int32_t *)w->entries;
}

static void swap_entries(Work *w) {
  uint64_t *old = w->entries;
  w->entries = w->new_entries;
  w->new_entries = old;
}

static void sort_entries(Step *step, Work *w, int passes) {
  for (w->shift = 0; w->shift < passes * DIGIT_BITS; w->shift += DIGIT_BITS) {
    LAUNCH_FLAT(step, count_digits, w, most_chunks(w) * CLUE_THREADS);
    LAUNCH_FLAT(step, sum_counts, w, DIGITS * CLUE_THREADS);
    LAUNCH_FLAT(step, move_entries, w, most_chunks(w) * CLUE_THREADS);
    swap_entries(w);
  }
}

static void sort_by_layer(Step *step, Work *w, int round) {
  w->round = round;
  LAUNCH_FLAT(step, key_by_layer, w, most_points(w));
  swap_entries(w);
  sort_entries(step, w, step_events(step) > 1 ? 4 : 2); /* even, since they may be skipped */
  LAUNCH_FLAT(step, gather_points, w, most_points(w));
}

static void bound_trees(Step *step, Work *w) {
  for (w->height = 1; w->height <= most_height(w); w->height++)
    LAUNCH_FLAT(step, bound_nodes, w, most_places(step, w, w->height));
}

/* A tile's number takes a whole key, so the events are then told apart again. */
static void sort_by_tile(Step *step, Work *w) {
  bound_trees(step, w);
  w->round = TILE_ROUND;
  LAUNCH_FLAT(step, key_by_tile, w, most_points(w));
  sort_entries(step, w, 32 / DIGIT_BITS);
  sort_by_layer(step, w, SECOND_LAYER_ROUND);
  LAUNCH_FLAT(step, look_for_heaps, w, step_events(step) * CLUE_THREADS);
}

static void sort_along_curves(Step *step, Work *w) {
  for (w->round = FIRST_CURVE_ROUND; w->round < FIRST_FOLLOW_ROUND; w->round++) {
    LAUNCH_FLAT(step, measure_runs, w, most_points(w));
    LAUNCH_FLAT(step, key_by_curve, w, most_points(w));
    swap_entries(w);
    sort_entries(step, w, steps_to((uint64_t)most_points(w) << FINE_BITS, DIGIT_BITS));
    LAUNCH_FLAT(step, gather_points, w, most_points(w));
  }
}

static void search_trees(Step *step, Work *w) {
  bound_trees(step, w);
  LAUNCH_FLAT(step, find_densities, w, most_points(w));
  for (w->height = 1; w->height <= most_height(w); w->height++)
    LAUNCH_FLAT(step, find_tops, w, most_places(step, w, w->height));
  LAUNCH_FLAT(step, find_nearest_higher, w, most_points(w));
}

static void follow_to_seeds(Step *step, Work *w) {
  w->round = FIRST_FOLLOW_ROUND;
  LAUNCH_FLAT(step, find_seeds, w, most_chunks(w) * CLUE_THREADS);
  LAUNCH_FLAT(step, sum_counts, w, CLUE_THREADS);
  Work next = *w;
  for (int r = 0; r < steps_to(most_points(w), HOP_BITS); r++, next.round++) {
    next.holds = r % 2 ? w->new_holds : w->holds;
    next.new_holds = r % 2 ? w->holds : w->new_holds;
    LAUNCH_FLAT(step, follow_links, &next, most_points(w));
  }
  LAUNCH_FLAT(step, number_clusters, w, most_points(w));
}

static void label_by_trees(Step *step, Work *w, ClueMemory *memory) {
  const uint32_t events = step_events(step);
  if (most_points(w) > CLUE_MAX_POINTS || events > MAX_EVENTS) {
    step_fail(step, "a batch may have %d points, in %d events", CLUE_MAX_POINTS, MAX_EVENTS);
    return;
  }
  Room room = {NULL, 0};
  lay_out(step, w, &room);
  const size_t rows = room.size / sizeof *memory->words / (events ? events : 1) + 1;
  reserve_rows(step, memory, &w->problem.points, (Capacity){0, 1, (uint32_t)rows});
  room = (Room){(uint8_t *)memory->words, 0};
  lay_out(step, w, &room);
  LAUNCH_FLAT(step, clear_rounds, w, ROUNDS);
  sort_by_layer(step, w, LAYER_ROUND);
  if (w->is_plane) sort_by_tile(step, w);
  sort_along_curves(step, w);
  search_trees(step, w);
  follow_to_seeds(step, w);
  compact_rows(step, memory);
}

/* The greatest measure whose distance, once rounded, is at most `distance`. */
static float measure_of(int metric, float distance) {
  if (metric != CLUE_EUCLIDEAN) return distance;
  uint32_t bits = float_bits(distance * distance);
  while (sqrtf(float_from_bits(bits)) > distance) bits--;
  while (sqrtf(float_from_bits(bits + 1)) <= distance) bits++;
  return float_from_bits(bits);
}

/* Further out, a share is below 1e-36: too small for the exponential of a float. */
static float reach_of_kernel(const ClueProblem *problem) {
  if (problem->kernel == CLUE_FLAT) return problem->density_distance;
  const float widths = problem->kernel == CLUE_GAUSSIAN ? 13 : 84;
  return min_float(problem->density_distance, widths * problem->kernel_width);
}

void clue_check_dimensions(Step *step, const MoreCoordinates *more, const LayerPoints *points,
                           int dimensions) {
  if (dimensions > 2 && more->rows < points->rows)
    step_fail(step, "in %d dimensions it needs the input `more`", dimensions);
}

void clue_label_points(Step *step, const ClueProblem *problem, ClueMemory *memory) {
  const float furthest = max_float(problem->cuts.seed_distance, problem->cuts.outlier_distance);
  Work w = {.problem = *problem,
            .is_plain = problem->metric == CLUE_EUCLIDEAN,
            .density_limit = measure_of(problem->metric, reach_of_kernel(problem)),
            .link_limit = measure_of(problem->metric, furthest)};
  for (int d = 0; d < problem->dimensions; d++) w.is_plain &= problem->period[d] == 0;
  w.is_plane = w.is_plain && problem->dimensions == 2 && problem->kernel == CLUE_FLAT;
  if (w.is_plane && !problem->large_layers) {
    reserve_rows(step, memory, &problem->points, (Capacity){0, 1, 0});
    LAUNCH(step, label_planes, &w);
  } else {
    label_by_trees(step, &w, memory);
  }
}

#endif

HOST void run(Step *step, Args *a) {
  clue_check_dimensions(step, &a->more, &a->points, a->dimensions);
  share_rows(step, &a->labels, &a->points);
  ClueProblem problem = CLUE_PROBLEM(a, a->points, a->more, a->labels);
  problem.kernel = a->kernel;
  problem.kernel_width = a->kernel_width;
  clue_label_points(step, &problem, &a->memory);
}
