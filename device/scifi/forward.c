/* Forward tracking: follows VELO tracks through the magnet, to find their seeds.
 *
 * A VELO track pairs with the hits of an x layer in the middle station, as search.h outlines. A hit
 * gives the deflection, and path.h then the road in all layers, but for the scattering on the way.
 * So there are two shifts: first in tx, from the x layers, then in y, from the stereo layers.
 *
 * Knowing y from the start, it finds tracks with too few hits in x for the seeding. The matching
 * makes long tracks of its seeds, which also lets other VELO tracks compete for them. */
#include "device/scifi/harvest.h"
#include "device/scifi/velo_lines.h"

#define ALGORITHM scifi_forward
#define HELP "Follows VELO tracks into the SciFi tracker, to find the seeds that continue them."
#define SIGNATURE                                                                               \
  INPUT(SciFiHits, hits, "the hits")                                                            \
  INPUT(VeloStates, velo_states, "the VELO tracks")                                             \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits and VELO tracks are left out")      \
  OPTIONAL_INPUT(SciFiSeeds, known, "seeds whose hits are left out, if they are sure")          \
  OUTPUT(SciFiSeeds, seeds, "the new seeds")                                                    \
  ROW_NUMBERS(seeds.hits, hits)                                                                 \
  CONDITION(SciFiGeometry, geometry)                                                            \
  SMALL_CONSTANTS(PathModel, path, "scifi_path.txt", "where the magnet takes a track")          \
  PROPERTY(float, min_p_mev, 4000, 1200, 1e5, "MeV", "about the lowest momentum looked for")    \
  PROPERTY(float, min_pt_mev, 300, 1, 1e4, "MeV", "about the lowest transverse momentum")       \
  PROPERTY(float, max_error_scale, 1.6, 0, 1e9, "", "a VELO track with more kinks is too slow") \
  PROPERTY(float, window, 1.5, 0.5, 4, "", "about a road, in units of the typical scattering")
#include "stream/declare.h"

#define DEFLECTION_MEV_MM 4.1e6f /* a track's deflection times its momentum */
#define MIN_SLOPE 0.013f         /* a track nearer the beam stays in its pipe */
#define PIECE_MM 750.0f /* of deflection, which keeps a road within WIDE_SPAN in every layer */

/* Tuned on simulated events. */
#define SIEVE_MARGIN_MM 0.4f
#define HIT_MARGIN_MM 0.2f
#define X_RESIDUAL_WEIGHT 0.2f /* of a hit's own, since the road rests on others */
#define STEREO_RESIDUAL_WEIGHT 0.12f
#define SHIFT_WEIGHT 0.5f   /* of a Gaussian's, since scattering has tails */
#define OTHER_HALF_MM 10.0f /* a track this near y = 0 is looked for in both halves */
#define LENIENT_Y_MM 15.0f  /* and this near, it may have stereo hits in the other */
#define SURE_SEED_COST 17.0f

enum { OTHER_X_LAYERS = 5, STEREO_LAYERS = 6, ALL_WIDE = (1 << MAX_SIEVE_LAYERS) - 1 };

/* A side is a VELO track and a half of the detector: near y = 0 it has two. Its range of deflection
 * is cut into pieces, over each of which the road is nearly linear. An item is a piece of a side.
 */
typedef struct {
  const Args *args;
  Search *search;
  const Lines *lines;
  int32_t *sides; /* line * 2 + half */
  int n_sides, n_pieces;
  int pivot_layer;
  Mesh mesh;
} Forward;

/* The sides of one block of plans have their pieces in consecutive blocks. */
HOT int item_of(const Forward *f, int side, int piece) {
  return (side / PLAN_BLOCK * f->n_pieces + piece) * PLAN_BLOCK + side % PLAN_BLOCK;
}
HOT vint side_of(const Forward *f, vint item) {
  const vint block = vto_int((vto_float(item >> 4) + 0.5f) * (1 / (float)f->n_pieces));
  return block * (int)PLAN_BLOCK + (item & (PLAN_BLOCK - 1));
}

DEVICE void list_sides(Block *block, const VeloStates *states, Forward *f) {
  const int n = 2 * f->lines->count;
  f->sides = SCRATCH(block, int32_t, n);
  f->n_sides = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vfloat y = vgather(f->lines->y, viota(i) >> 1, live);
    const vfloat height = vselect(vieq(viota(i) & 1, visplat(0)), -y, y);
    const vfloat kinks =
        vgather(states->error_scale, vigather(f->lines->track, viota(i) >> 1, live), live);
    const vmask wanted =
        vand(vgt(height, vsplat(-OTHER_HALF_MM)), vlt(kinks, vsplat(f->args->max_error_scale)));
    viappend(f->sides, viota(i), block_append(vand(live, wanted), &f->n_sides));
  }
  block_sync();
}

/* The spread is the error in tx, and that in y is about SCATTERING_ARM_MM times as much. */
DEVICE Mesh mesh_of(const Forward *f) {
  const int order[MAX_SIEVE_LAYERS] = {0, 11, 3, 8, 1, 10, 2, 9, 5, 6, twin_of(f->pivot_layer)};
  Mesh mesh;
  UNROLL for (int k = 0; k < MAX_SIEVE_LAYERS; k++) {
    const Layer layer = f->search->layers[order[k]];
    const float dz = k < MAX_SIEVE_LAYERS - 1 ? layer.dz : 2 * layer.dz;
    mesh.layer[k] = order[k];
    if (k % 2 == 0) mesh.lever[k / 2] = sqrtf(square(dz) + square(layer.dx_dy * SCATTERING_ARM_MM));
  }
  mesh.margin = SIEVE_MARGIN_MM;
  mesh.min_hits = MIN_SEED_HITS - 1;
  return mesh;
}

/* The road of a VELO track that passes through `hit` in the pivot layer. */
HOT Segment road_through(const Paths *paths, Layer pivot, float dz_dy, vfloat hit,
                         vfloat *deflection) {
  const float arm = SCIFI_MIDDLE_Z_MM - MAGNET_Z_MM;
  *deflection =
      vfma(paths->line.tx, vsplat(-pivot.dz), hit - paths->line.x) * (arm / (arm + pivot.dz));
  Segment road = lean(path_segment(paths, *deflection), dz_dy);
  road.x += hit - segment_x(road, pivot);
  return road;
}

/* How far scattering may move a hit from the road, in a layer `dz` from the pivot. */
HOT vfloat forward_half_width(const Forward *f, vfloat deflection, float dz, float dx_dy) {
  const vfloat variance =
      vfma(tx_variance(deflection), vsplat(square(dz)), y_variance(deflection) * square(dx_dy));
  return vfma(vsqrt(variance), vsplat(f->args->window), vsplat(HIT_MARGIN_MM));
}

/* The bend is predicted and not fitted, which doubles what scattering adds to a hit's error. */
HOT vfloat road_weight(const Segment *road) { return hit_weight(road->bend * 2); }

HOT vfloat align_x(const Forward *f, vint half, vfloat deflection, Segment *road) {
  const int order[OTHER_X_LAYERS] = {0, 11, 3, 8, twin_of(f->pivot_layer)};
  const Layer pivot = f->search->layers[f->pivot_layer];
  NearHits near[OTHER_X_LAYERS];
  float lever[OTHER_X_LAYERS];
  UNROLL for (int i = 0; i < OTHER_X_LAYERS; i++) {
    const Layer layer = f->search->layers[order[i]];
    lever[i] = layer.dz - pivot.dz;
    aim_in_zone(&near[i], order[i], half, segment_x(*road, layer),
                forward_half_width(f, deflection, lever[i], 0));
  }
  find_near_hits(&f->search->map, near, OTHER_X_LAYERS);
  const Alignment best =
      best_shift(near, lever, OTHER_X_LAYERS, road_weight(road) * X_RESIDUAL_WEIGHT,
                 SHIFT_WEIGHT / tx_variance(deflection));
  road->tx += best.shift;
  road->x = vfma(best.shift, vsplat(-pivot.dz), road->x);
  return best.cost;
}

HOT vfloat align_y(const Forward *f, vfloat deflection, vmask live, Segment *road) {
  const int order[STEREO_LAYERS] = {5, 6, 1, 2, 9, 10};
  const vmask both = vand(live, vlt(vabs(road->y), vsplat(MID_LINE_MM)));
  NearHits near[STEREO_LAYERS];
  float lever[STEREO_LAYERS];
  UNROLL for (int i = 0; i < STEREO_LAYERS; i++) {
    const Layer layer = f->search->layers[order[i]];
    lever[i] = -layer.dx_dy * (1 + layer.dz / SCATTERING_ARM_MM);
    aim_in_layer(&near[i], order[i], segment_fibre(*road, layer), road->y,
                 forward_half_width(f, deflection, 0, layer.dx_dy), both);
  }
  find_near_hits(&f->search->map, near, STEREO_LAYERS);
  const Alignment best =
      best_shift(near, lever, STEREO_LAYERS, road_weight(road) * STEREO_RESIDUAL_WEIGHT,
                 SHIFT_WEIGHT / y_variance(deflection));
  road->y += best.shift;
  road->ty = vfma(best.shift, vsplat(1 / SCATTERING_ARM_MM), road->ty);
  return best.cost;
}

DEVICE void weigh_pairs(const Forward *f, int n_pairs) {
  const Search *search = f->search;
  const float max_cost = MISS_COST * (SCIFI_LAYERS - MIN_SEED_HITS + 1);
  FOR_CANDIDATES(c, 0, n_pairs) {
    const vmask live = vfirst(n_pairs - c);
    const vint entry = viload(own_queue(&search->sieve) + c, live), item = pair_item(entry);
    const vint side = vigather(f->sides, side_of(f, item), live);
    const Paths paths = path_of(f->args->path, gather_line(f->lines, side >> 1, live));
    vfloat deflection;
    Segment road = road_through(&paths, search->layers[f->pivot_layer], search->dz_dy,
                                vgather(search->free_hits.x, pair_hit(entry), live), &deflection);
    vfloat cost = align_x(f, side & 1, deflection, &road);
    cost += align_y(f, deflection, live, &road);
    keep_best(&search->slots, item, key_of(cost, pair_hit(entry)), road,
              vand(live, vlt(cost, vsplat(max_cost))));
  }
}

HOT Limit limit_at(const Forward *f, const Paths *paths, vfloat deflection) {
  const Segment road = lean(path_segment(paths, deflection), f->search->dz_dy);
  const Limit limit = {segment_x(road, f->search->layers[f->pivot_layer]), deflection, road};
  return limit;
}

DEVICE int plan_pieces(const Forward *f) {
  const Search *search = f->search;
  const Args *a = f->args;
  int count = 0;
  FOR_LANES_TOGETHER(i, f->n_sides) {
    const vmask live = vfirst(f->n_sides - i);
    const vint side = viload(f->sides + i, live);
    const Paths paths = path_of(a->path, gather_line(f->lines, side >> 1, live));
    const vfloat slope = vsqrt(vnorm2(paths.line.tx, paths.line.ty));
    const vmask wanted = vand(live, vgt(slope, vsplat(MIN_SLOPE)));
    const vfloat reach =
        DEFLECTION_MEV_MM * vmin(slope * (1 / a->min_pt_mev), vsplat(1 / a->min_p_mev));
    Sweep sweep;
    sweep.pivot = f->pivot_layer;
    sweep.half = side & 1;
    sweep.spread_at_0 = vsplat(a->window * TX_ERROR / 2);
    sweep.spread_slope = vsplat(a->window * TX_ERROR_PER_MM);
    sweep.lenient_below = vselect(vlt(vabs(paths.line.y), vsplat(LENIENT_Y_MM)), reach, vsplat(0));
    for (int piece = 0; piece < f->n_pieces; piece++) {
      const float start = PIECE_MM * ((float)piece - (float)f->n_pieces / 2);
      const vfloat from = vmax(vsplat(start), -reach), to = vmin(vsplat(start + PIECE_MM), reach);
      sweep.from = limit_at(f, &paths, from);
      sweep.to = limit_at(f, &paths, to);
      plan_items(&search->sieve, &search->map, &search->free_hits, search->layers, &f->mesh,
                 MAX_SIEVE_LAYERS, item_of(f, i, piece), &sweep, vand(wanted, vlt(from + 1, to)),
                 &count);
    }
  }
  return count;
}

DEVICE void search_pivot(const Forward *f) {
  const Search *search = f->search;
  Walk walk = walk_start(&search->sieve, plan_pieces(f));
  while (walk_goes_on(&walk)) {
    sift(&search->sieve, &search->map, &search->free_hits, &f->mesh, MAX_SIEVE_LAYERS, ALL_WIDE,
         &walk);
    weigh_pairs(f, walk.n_pairs);
  }
  block_sync();
}

/* A doubtful seed may be a ghost that holds the very hits that a VELO track needs. */
DEVICE void take_sure_hits(const Harvest *harvest, const HitMap *map, const SciFiSeeds *seeds) {
  FOR_LANES(i, seeds->rows) {
    const vmask live = vfirst((int)seeds->rows - i);
    const vfloat cost = seed_cost(vload_u8(seeds->n_hits + i, live), vload(seeds->chi2 + i, live));
    FOR_EACH_LANE_OF(lane, vand(live, vlt(cost, vsplat(SURE_SEED_COST)))) {
      take_hits(harvest, map, seeds->hits[i + lane], seeds->n_hits[i + lane]);
    }
  }
}

DEVICE void follow_tracks(const Args *a, Block *block) {
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const VeloStates states = OF_EVENT(VeloStates, a->velo_states, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const SciFiSeeds known = OF_EVENT(SciFiSeeds, a->known, block->event);
  Forward f;
  f.args = a;
  Lines *lines = SCRATCH(block, Lines, 1); /* like a Search, out of the registers */
  const Lines selected = select_lines(block, &states, &found);
  if (thread_index() == 0) *lines = selected;
  block_sync();
  f.lines = lines;
  list_sides(block, &states, &f);
  f.n_pieces = 2 * (int)(DEFLECTION_MEV_MM / PIECE_MM / a->min_p_mev + 0.5f) + 1;
  const int n_slots = (f.n_sides + PLAN_BLOCK - 1) / PLAN_BLOCK * PLAN_BLOCK * f.n_pieces;
  if (!slots_suffice(block, n_slots)) return;
  f.search = search_allocate(block, a->geometry, (int)hits.rows, n_slots, MAX_SIEVE_LAYERS);
  const Harvest *harvest = harvest_allocate(block, (int)hits.rows, n_slots);
  hit_map_build(&f.search->map, &hits);
  take_sure_hits(harvest, &f.search->map, &known);
  take_long_track_hits(harvest, &f.search->map, &found);
  open_layers(f.search, harvest->owner, MIDDLE_X1, MIDDLE_X2);
  roads_clear(&f.search->slots, n_slots);
  for (int turn = 0; turn < 2; turn++) {
    f.pivot_layer = turn == 0 ? MIDDLE_X1 : MIDDLE_X2;
    f.mesh = mesh_of(&f);
    search_pivot(&f);
  }
  const int n_roads = roads_compact(&f.search->slots, n_slots, &f.search->roads);
  harvest_roads(harvest, f.search, 0, n_roads, MIN_SEED_HITS, &a->seeds, block->event);
}
KERNEL(follow_tracks, 128, 4)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_SEED_HITS, 0};
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  LAUNCH_IN_HALVES(step, follow_tracks, a);
  compact_rows(step, &a->seeds);
}
