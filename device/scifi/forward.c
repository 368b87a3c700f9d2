/* Forward tracking: follows VELO tracks through the magnet, to find their seeds (as Benayoun and
 * Callot, LHCb-2002-008, with a Hough transform in the deflection).
 *
 *      x                               ___..--o--o--o   road
 *      ^                      ___..--''          ^
 *      |             ___..--''                   | deflection
 *      | o-o-o-o----+ . . . . . . . . . . . . . .v.     the VELO track's straight line
 *      +-- VELO -- magnet ------------------- SciFi --> z
 *
 * 1. A deflection gives the road in all twelve layers (path.h), but for the scattering on the way.
 *    They vote for it, with windows that widen as it grows.
 * 2. Each peak is lined up with its hits: first in tx, from the x layers, then in y.
 * 3. The hits along the road are fitted, and clones removed (fit.h).
 *
 * Knowing y from the start, it finds tracks with too few hits in x for the seeding. The matching
 * makes long tracks of its seeds, which also lets other VELO tracks compete for them.
 * finder.h says how the kernels share the work. */
#include "device/scifi/fit.h"
#include "device/scifi/path.h"
#include "device/scifi/vote.h"

#define ALGORITHM scifi_forward
#define HELP "Follows VELO tracks into the SciFi tracker, to find the seeds that continue them."
#define SIGNATURE                                                                              \
  INPUT(SciFiHits, hits, "the hits")                                                           \
  INPUT(VeloStates, velo_states, "the VELO tracks")                                            \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits and VELO tracks are left out")     \
  OPTIONAL_INPUT(SciFiSeeds, known, "seeds whose hits are left out, if they are sure")         \
  OUTPUT(SciFiSeeds, seeds, "the new seeds")                                                   \
  ROW_NUMBERS(seeds.hits, hits)                                                                \
  CHAIN_MEMORY(memory)                                                                         \
  CONDITION(SciFiGeometry, geometry)                                                           \
  SMALL_CONSTANTS(PathModel, path, "scifi_path.txt", "where the magnet takes a track")         \
  PROPERTY(float, min_p_mev, 3150, 1200, 1e5, "MeV", "about the lowest momentum looked for")   \
  PROPERTY(float, min_pt_mev, 240, 1, 1e4, "MeV", "about the lowest transverse momentum")      \
  PROPERTY(float, max_error_scale, 3, 0, 1e9, "", "a VELO track with more kinks is too slow")  \
  PROPERTY(float, window, 1.5, 0.5, 4, "", "about a road, in units of the typical scattering") \
  PROPERTY(float, vote_window, 0.6, 0.1, 2, "", "the share of that in which a layer votes")    \
  PROPERTY(float, vote_margin_mm, 0.35, 0, 10, "mm", "added to it")                            \
  PROPERTY(float, bin_mm, 1.15, 1, 4, "mm",                                                    \
           "of deflection; wider is quicker, until false peaks cost more")                     \
  PROPERTY(float, strict_from, 1.2, 0, 1e3, "",                                                \
           "times the usual hits, from which a road needs more")                               \
  PROPERTY(int, max_peaks, 2000000, 1, 100000000, "", "an event with more to weigh is flagged")
#include "stream/declare.h"

#define DEFLECTION_MEV_MM 4.1e6f /* a track's deflection times its momentum */
#define MIN_SLOPE 0.013f         /* a track nearer the beam stays in its pipe */

/* Tuned on simulated events. */

#define HIT_MARGIN_MM 0.2f
#define X_RESIDUAL_WEIGHT 0.2f /* of a hit's own, since the road rests on others */
#define STEREO_RESIDUAL_WEIGHT 0.12f
#define SHIFT_WEIGHT 0.5f   /* of a Gaussian's, since scattering has tails */
#define OTHER_HALF_MM 10.0f /* a track this near y = 0 is looked for in both halves */
#define LENIENT_Y_MM 15.0f  /* and this near, it may have stereo hits in the other */
#define SLOT_MM 330.0f /* roads that differ by less in deflection mostly compete for one slot */
#define SURE_SEED_COST 17.0f
#define SURE_SEED_CROWDING 0.8f
#define MAX_ROAD_COST (MISS_COST * (SCIFI_LAYERS - MIN_SEED_HITS + 1))

/* The strips' scales are those of a track with these slopes, between these deflections either way.
 */
#define TYPICAL_SLOPE 0.05f
#define TYPICAL_DEFLECTION_MM 500.0f

enum { MIN_SEED_HITS = 8 };

/* The two x layers of the middle station are the pivots. */
enum { STRIPS = 2 + SCIFI_LAYERS, OUTER_X_LAYERS = 4, STEREO_LAYERS = 6, SLOTS_PER_ITEM = 4 };

/* What a block works with. It lies in a GPU's shared memory. */
typedef struct {
  HitMap map;
  Search search;
  VeloLines lines; /* the items */
  float *series;   /* of their Paths, coefficient by coefficient */
  Slot *slots;
} Forward;

/* Those that may be long tracks in the block's half. A track near y = 0 is tried in both. */
DEVICE VeloLines list_lines(const Args *a, Block *block) {
  const VeloStates states = OF_EVENT(VeloStates, a->velo_states, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  VeloLines lines = new_lines(block, (int)states.rows);
  const int32_t *unusable = mark_unusable(block, &states, &found);
  FOR_LANES_TOGETHER(i, states.rows) {
    vmask usable;
    const VeloLine line = line_of_tracks(&states, unusable, i, &usable);
    const vmask may_be_long =
        vand(vlt(vload(states.error_scale + i, usable), vsplat(a->max_error_scale)),
             vgt(vnorm2(line.tx, line.ty), vsplat(square(MIN_SLOPE))));
    const vmask in_half = vgt(height_in(block->half, line.y), vsplat(-OTHER_HALF_MM));
    append_lines(&lines, i, line, vand(vand(usable, may_be_long), in_half));
  }
  return lines;
}

enum { COEFFICIENTS = PATH_Q_OVER_P * PATH_ORDERS };

HOT float *coefficient(const Forward *f, int quantity, int order) {
  return f->series + (ptrdiff_t)(quantity * PATH_ORDERS + order) * (f->lines.count + LANES);
}

HOT VeloLine load_line(const VeloLines *lines, int i, vmask live) {
  const VeloLine line = {vload(lines->x + i, live), vload(lines->y + i, live),
                         vload(lines->tx + i, live), vload(lines->ty + i, live)};
  return line;
}

/* Each stretch needs them again. */
DEVICE void store_paths(const Args *a, const Forward *f) {
  FOR_LANES(i, f->lines.count) {
    const VeloLine line = load_line(&f->lines, i, vfirst(f->lines.count - i));
    for (int q = 0; q < PATH_Q_OVER_P; q++) {
      const Series series = series_of(READ_AFRESH(a, path), q, line);
      UNROLL for (int k = 0; k < PATH_ORDERS; k++)
          vstore(coefficient(f, q, k) + i, series.order[k], vall());
    }
  }
}

HOT Paths load_paths(const Forward *f, int i, vmask live) {
  Paths paths;
  paths.line = load_line(&f->lines, i, live);
  UNROLL for (int q = 0; q < PATH_Q_OVER_P; q++) {
    UNROLL for (int k = 0; k < PATH_ORDERS; k++) paths.series[q].order[k] =
        vload_padded(coefficient(f, q, k) + i, live);
  }
  return paths;
}

HOT Segment road_at(const Forward *f, const Paths *paths, vfloat deflection) {
  return lean(path_segment(paths, deflection), f->map.index.dz_dy);
}

/* How far scattering may move a hit from the road, in a layer `dz` from the pivot. */
HOT vfloat scattering_reach(const Args *a, vfloat deflection, vfloat dz, float dx_dy) {
  return vsqrt(vfma(tx_variance(deflection), dz * dz, y_variance(deflection) * square(dx_dy))) *
         a->window;
}

/* Voting */

/* The search widens in steps. Step 0 is a stretch about the straight line, and each later one has a
 * stretch to the left and one to the right. This is the deflection in the middle of the right one.
 */
HOT float stretch_middle(const Forward *f, int step) {
  return (float)(step * SHORT_STRETCH) * pivot_bin_mm(&f->search);
}

HOT float vote_reach(const Args *a, const Forward *f, int layer, float deflection) {
  const Layer own = f->map.index.layers[layer];
  const vfloat dz = vsplat(own.dz - f->map.index.layers[MIDDLE_X1].dz);
  const vfloat crowd = crowding(f->map.n_free[MIDDLE_X1], vsplat(0));
  const float margin = LANE(crowd, 0) > a->strict_from ? HIT_MARGIN_MM : a->vote_margin_mm;
  return margin + a->vote_window * LANE(scattering_reach(a, vsplat(deflection), dz, own.dx_dy), 0);
}

/* The pivots, their copies, and the other layers in order. */
HOT int layer_of_strip(int k) {
  if (k < 4) return k % 2 ? MIDDLE_X2 : MIDDLE_X1;
  const int other = k - 4;
  return other + (other >= MIDDLE_X1) + (other >= MIDDLE_X2 - 1);
}

DEVICE void describe_strips(const Args *a, Forward *f) {
  const VeloLine typical = {vsplat(0), vsplat(0), vsplat(TYPICAL_SLOPE), vsplat(TYPICAL_SLOPE)};
  const Paths paths = path_of(READ_AFRESH(a, path), typical);
  const Segment left = path_segment(&paths, vsplat(-TYPICAL_DEFLECTION_MM));
  const Segment right = path_segment(&paths, vsplat(TYPICAL_DEFLECTION_MM));
  FOR_ITEMS(k, STRIPS) {
    Strip *strip = &f->search.strips[k];
    strip->layer = layer_of_strip(k);
    const Layer layer = f->map.index.layers[strip->layer];
    const float moved = LANE(segment_x(right, layer) - segment_x(left, layer), 0);
    strip->bins_per_mm = 2 * TYPICAL_DEFLECTION_MM / (moved * a->bin_mm);
  }
}

/* Adds a step's stretches for each item that can be deflected so far, and returns their number. */
HOT int add_step(const Args *a, const Forward *f, int step) {
  const Roles roles = {2, STRIPS, STRIPS, SHORT_STRETCH, 1};
  const float bin_mm = pivot_bin_mm(&f->search);
  const int each_side = (f->lines.count + LANES - 1) / LANES * LANES;
  const int hits = f->map.n_free[MIDDLE_X1];
  int count = 0;
  FOR_LANES_TOGETHER(both, step ? 2 * each_side : each_side) {
    const int i = both < each_side ? both : both - each_side;
    const vmask live = vfirst(step || i == both ? f->lines.count - i : 0);
    const float middle = stretch_middle(f, i == both ? step : -step);
    const float start = middle - bin_mm * SHORT_STRETCH / 2;
    const Paths paths = load_paths(f, i, live);
    const VeloLine line = paths.line;
    const vfloat reach =
        DEFLECTION_MEV_MM *
        vmin(vsqrt(vnorm2(line.tx, line.ty)) * (1 / a->min_pt_mev), vsplat(1 / a->min_p_mev));
    const vfloat from = vmax(vsplat(start), -reach), to = vmin(vsplat(2 * middle - start), reach);
    const vint length = vto_int(vclamp((to - from) * (1 / bin_mm) + 1, 0, SHORT_STRETCH));
    const Segment road =
        road_at(f, &paths, vfma(vsplat(bin_mm), vsplat(SHORT_STRETCH / 2.0f), from));
    const vint lenient = viselect(vlt(vabs(line.y), vsplat(LENIENT_Y_MM)), length, visplat(0));
    const vfloat crowd = crowding(hits, road.x);
    const vint more = one_if_above(crowd, a->strict_from) + one_if_above(crowd, 2 * a->strict_from);
    const vint rules = stretch_rules(length, viselect(vieq(more, visplat(0)), lenient, visplat(0)),
                                     more + (int)MIN_SEED_HITS);
    add_stretches(&f->search, &f->map.index, roles, viota(i), road, SHORT_STRETCH / 2.0f, rules,
                  vand(live, vlt(from, to)), &count);
  }
  return count;
}

/* Weighing */

/* The road of a VELO track that passes through x in the first pivot's layer, or in the second's. */
HOT Segment road_through(const Args *a, const Forward *f, vint item, vfloat x, vmask is_first,
                         vfloat *deflection) {
  const float arm = SCIFI_MIDDLE_Z_MM - MAGNET_Z_MM;
  const Layer first = f->map.index.layers[MIDDLE_X1], second = f->map.index.layers[MIDDLE_X2];
  const vfloat dz = vselect(is_first, vsplat(first.dz), vsplat(second.dz));
  const Paths paths = path_of(READ_AFRESH(a, path), gather_line(&f->lines, item, vall()));
  *deflection = vfma(paths.line.tx, -dz, x - paths.line.x) * arm / (arm + dz);
  Segment road = road_at(f, &paths, *deflection);
  road.x += x - vselect(is_first, segment_x(road, first), segment_x(road, second));
  return road;
}

/* The bend is predicted and not fitted, which doubles what scattering adds to a hit's error. */
HOT vfloat road_weight(const Forward *f, const Segment *road) {
  return hit_weight(&f->map.index, road->bend * 2);
}

/* Moves the road onto the pivot's hit, whose row it sets, and turns it about that. Returns the
 * cost.
 */
HOT vfloat align_x(const Args *a, const Forward *f, vfloat deflection, Segment *road, vint *row) {
  const int order[OUTER_X_LAYERS + 2] = {0, 11, 3, 8, MIDDLE_X1, MIDDLE_X2};
  const Layer *layers = f->map.index.layers;
  NearHits near[OUTER_X_LAYERS + 2], *middle = near + OUTER_X_LAYERS;
  UNROLL for (int i = 0; i < OUTER_X_LAYERS + 2; i++) {
    const vfloat reach =
        scattering_reach(a, deflection, vsplat(layers[order[i]].dz - layers[MIDDLE_X1].dz), 0);
    aim_at(&near[i], order[i], segment_x(*road, layers[order[i]]),
           reach + (HIT_MARGIN_MM + 0.5f * pivot_bin_mm(&f->search)), own_half_only());
  }
  find_near_hits(&f->map.index, f->map.half, near, OUTER_X_LAYERS + 2);
  const PivotHit pivot = choose_pivot(&f->search, middle);
  const vfloat dz =
      vselect(pivot.is_first, vsplat(layers[MIDDLE_X1].dz), vsplat(layers[MIDDLE_X2].dz));
  const vfloat turn = pivot.residual / (dz + (SCIFI_MIDDLE_Z_MM - MAGNET_Z_MM));
  road->tx += turn;
  road->x += vfma(turn, -dz, pivot.residual);
  vfloat lever[OUTER_X_LAYERS + 2];
  UNROLL for (int i = 0; i < OUTER_X_LAYERS + 2; i++) {
    move_prediction(&near[i], segment_x(*road, layers[order[i]]));
    lever[i] = layers[order[i]].dz - dz;
  }
  /* The fifth layer is the pivot's twin. */
  lever[OUTER_X_LAYERS] += lever[OUTER_X_LAYERS + 1];
  UNROLL for (int k = 0; k < NEAR_HITS; k++) middle[0].residual[k] =
      vselect(pivot.is_first, middle[1].residual[k], middle[0].residual[k]);
  const Alignment best =
      best_shift(near, lever, OUTER_X_LAYERS + 1, road_weight(f, road) * X_RESIDUAL_WEIGHT,
                 SHIFT_WEIGHT / tx_variance(deflection));
  road->tx += best.shift;
  road->x = vfma(best.shift, -dz, road->x);
  *row = pivot.row;
  return vselect(vlt(vabs(pivot.residual), vsplat(2 * pivot_bin_mm(&f->search))), best.cost,
                 vsplat(MAX_ROAD_COST));
}

HOT void raise_road(Segment *road, vfloat shift) {
  road->y += shift;
  road->ty = vfma(shift, vsplat(1 / SCATTERING_ARM_MM), road->ty);
}

HOT vfloat align_y(const Args *a, const Forward *f, vfloat deflection, vmask live, Segment *road) {
  const int order[STEREO_LAYERS] = {5, 6, 1, 2, 9, 10};
  const vmask both = vand(live, vlt(height_in(f->map.half, road->y), vsplat(MID_LINE_MM)));
  const vfloat reach =
      scattering_reach(a, deflection, vsplat(0), f->map.index.layers[MIDDLE_U].dx_dy) +
      HIT_MARGIN_MM;
  NearHits near[STEREO_LAYERS];
  vfloat lever[STEREO_LAYERS];
  UNROLL for (int i = 0; i < STEREO_LAYERS; i++) {
    const Layer layer = f->map.index.layers[order[i]];
    lever[i] = vsplat(-layer.dx_dy * (1 + layer.dz / SCATTERING_ARM_MM));
    aim_at(&near[i], order[i], segment_fibre(*road, layer), reach, both);
  }
  find_near_hits(&f->map.index, f->map.half, near, STEREO_LAYERS);
  const Alignment best =
      best_shift(near, lever, STEREO_LAYERS, road_weight(f, road) * STEREO_RESIDUAL_WEIGHT,
                 SHIFT_WEIGHT / y_variance(deflection));
  raise_road(road, best.shift);
  return best.cost;
}

DEVICE void weigh_peaks(const Args *a, const Forward *f, int n) {
  FOR_LANES(c, n) {
    const vmask live = vfirst(n - c);
    const Peak peak = read_peak(&f->search, c, live);
    vfloat deflection;
    vint row;
    Segment road = road_through(a, f, peak.item, peak.x, vall(), &deflection);
    vfloat cost = align_x(a, f, deflection, &road, &row);
    forget_loads();
    cost += align_y(a, f, deflection, live, &road);
    const vint slot =
        vto_int(vfma(deflection, vsplat(1 / SLOT_MM), vsplat(64.5f))) & (SLOTS_PER_ITEM - 1);
    offer_road(f->slots, peak.item * (int)SLOTS_PER_ITEM + slot, key_of(cost, row),
               pack_pair(road.y, Y_STEP_MM, road.tx, 2 * SLOPE_STEP),
               vand(live, vlt(cost, vsplat(MAX_ROAD_COST))));
  }
  block_sync();
}

/* It stops early once the half alone is over the limit on work. */
DEVICE void search_roads(const Args *a, Forward *f) {
  const Roles roles = {2, STRIPS, STRIPS, SHORT_STRETCH, 1};
  store_paths(a, f);
  describe_strips(a, f);
  draw_strips(&f->search, &f->map, roles);
  const float half_stretch = pivot_bin_mm(&f->search) * SHORT_STRETCH / 2;
  const int last =
      (int)clamp_float(DEFLECTION_MEV_MM / a->min_p_mev / (2 * half_stretch) + 0.5f, 0, 8);
  Peaks peaks = new_peaks(&f->search);
  for (int step = 0; step <= last; step++) {
    const float deflection = stretch_middle(f, step) + half_stretch;
    FOR_WARPS(k, SCIFI_LAYERS) {
      Strip *strip = &f->search.strips[roles.n_pivots + k];
      widen_to(&f->search, strip, vote_reach(a, f, strip->layer, deflection));
    }
    block_sync();
    begin_votes(&f->search, roles, add_step(a, f, step), &peaks);
    for (bool full = true; full;) {
      full = fill_queue(&f->search, roles, &peaks);
      if (!full && step < last) break;
      weigh_peaks(a, f, take_peaks(&f->search, &peaks));
      if (f->search.n_peaks > (uint32_t)a->max_peaks) return;
    }
  }
}

/* Stores the winners if they fit, and returns their number. */
DEVICE int list_best_roads(const Args *a, const Forward *f, Roads roads) {
  int32_t *filled = f->search.starts; /* which have served */
  const int n = list_filled_slots(f->slots, SLOTS_PER_ITEM * f->lines.count, filled);
  const int second_pivot = f->map.index.first_row[zone_of(MIDDLE_X2, 0)];
  FOR_LANES(i, n <= roads.capacity ? n : 0) {
    const vmask live = vfirst(n - i);
    const Winner winner = read_winner(f->slots, filled, i, live);
    const vmask is_first = vilt(winner.row, visplat(second_pivot));
    vfloat deflection;
    Segment road =
        road_through(a, f, (vint)((vuint)winner.slot / SLOTS_PER_ITEM),
                     vgather(f->map.index.x_of_row, winner.row, live), is_first, &deflection);
    const vfloat turn = unpack_low(winner.word, 2 * SLOPE_STEP) - road.tx;
    road.tx += turn;
    road.x -= turn * vselect(is_first, vsplat(f->map.index.layers[MIDDLE_X1].dz),
                             vsplat(f->map.index.layers[MIDDLE_X2].dz));
    raise_road(&road, unpack_high(winner.word, Y_STEP_MM) - road.y);
    store_road(&roads, i, road, live);
  }
  return n;
}

/* A doubtful seed may be a ghost that holds the very hits that a VELO track needs. Where hits are
 * crowded, even one that fits well may be. */
DEVICE void take_known_hits(const Args *a, const HitIndex *index, uint32_t event) {
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->known, event);
  const int zone_hits = index->first_place[ZONES] / ZONES;
  FOR_LANES(i, seeds.rows) {
    const vmask live = vfirst((int)seeds.rows - i);
    const vfloat cost = seed_cost(vload_u8(seeds.n_hits + i, live), vload(seeds.chi2 + i, live));
    const vfloat crowd = crowding(zone_hits, vload(seeds.x + i, live));
    const vmask sure =
        vand(vlt(cost, vsplat(SURE_SEED_COST)), vlt(crowd, vsplat(SURE_SEED_CROWDING)));
    FOR_EACH_LANE_OF(lane, vand(live, sure))
    take_hits(index, seeds.hits[i + lane], seeds.n_hits[i + lane]);
  }
  const LongTracks found = OF_EVENT(LongTracks, a->found, event);
  take_long_track_hits(index, &found);
}

/* It ends with a block_sync(). */
DEVICE void open_forward(Forward *f, Block *block, VeloLines lines) {
  const int n_slots = SLOTS_PER_ITEM * lines.count;
  int32_t *words = SCRATCH(block, int32_t, search_words(2 * lines.count, STRIPS));
  Slot *slots = SCRATCH(block, Slot, n_slots + LANES);
  float *series = SCRATCH(block, float, (lines.count + LANES) * COEFFICIENTS);
  clear_slots(slots, n_slots);
  if (thread_index() == 0) {
    open_search(&f->search, words, 2 * lines.count, STRIPS);
    f->lines = lines;
    f->series = series;
    f->slots = slots;
  }
  block_sync();
}

/* The kernels */

DEVICE void index_event(const Args *a, Block *block) {
  Finder *finder = finder_of(&a->memory, block);
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  open_finder(finder, block, a->geometry, &hits);
  take_known_hits(a, &finder->index, block->event);
}
KERNEL(index_event, 256, 25)

DEVICE void follow_tracks(const Args *a, Block *block) {
  const Zones zones = {0, SCIFI_LAYERS};
  Forward *f = SHARED(block, Forward, 1);
  Finder *finder = finder_of(&a->memory, block);
  if (finder->is_done) return;
  Roads *roads = &finder->roads[block->half];
  if (thread_index() == 0) roads->min_hits = MIN_SEED_HITS;
  map_half(&f->map, block, &finder->index, zones);
  const VeloLines lines = list_lines(a, block);
  if (lines.count == 0 || SLOTS_PER_ITEM * lines.count > MAX_SLOTS) {
    hand_over(roads, 0, lines.count ? TOO_MUCH_WORK : 0);
    return;
  }
  open_forward(f, block, lines);
  search_roads(a, f);
  const int n_roads = list_best_roads(a, f, *roads);
  hand_over(roads, n_roads, f->search.n_peaks);
}
LEAN_KERNEL(follow_tracks, 320, 48, 640)

DEVICE void fit(const Args *a, Block *block) {
  make_seeds(finder_of(&a->memory, block), block, a->max_peaks, true, &a->seeds);
}
KERNEL(fit, FIT_THREADS, FIT_SHARED_KIB)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_OWN_HITS_FORWARD, 0};
  KernelChain chain = {FINDER_BYTES, FINDER_BYTES_PER_HIT, 0, {{NULL, 0}}};
  FOR_EVENT(&chain, index_event);
  FOR_EACH_HALF(&chain, follow_tracks);
  FOR_EVENT(&chain, fit);
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  launch_chain(step, &chain, &a->memory, &a->hits);
  compact_rows(step, &a->seeds);
}
