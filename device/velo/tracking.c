/* Straight tracks through the VELO, found in one sweep from the last station to the first.
 *
 * At each station the live tracks take their hits (following.h), and then the hits that are left
 * start new tracks (seeding.h). A track may skip one station at a time, and any number of silent
 * modules (silent.h). No hit is on two tracks.
 *
 * One figure ranks doublets, seeds and tracks: their chance, the number of equally good ones that
 * unrelated hits are expected to make. It is a product with a factor for each hit, and takes in the
 * local density of hits. So a slow or displaced particle is accepted where hits are sparse or its
 * track is long, and the cuts tighten by themselves in a busy event. */
#include "device/model/beamline.h"
#include "device/model/velo.h"
#include "device/model/velo_geometry.h"
#include "device/velo/beam.h"

#define ALGORITHM velo_tracking
#define HELP "Finds straight tracks of three or more VELO hits, forward and backward."
#define SIGNATURE                                                                                  \
  INPUT(VeloHits, hits, "the hits")                                                                \
  CONDITION(VeloGeometry, geometry)                                                                \
  SMALL_CONDITION(Beamline, beamline)                                                              \
  HISTOGRAM(occupancy, 100, 0, 10000, "VELO hits an event")                                        \
  OUTPUT(VeloTracks, tracks, "the tracks, with their hits in falling order of z")                  \
  ROW_NUMBERS(tracks.hits, hits)                                                                   \
  PROPERTY(int, max_station_hits, 2000, 1, 2048, "", "an event with more in a station is flagged") \
  PROPERTY(float, max_track_chance, 2e-3f, 0, 1, "", "raise it for more short tracks and ghosts")  \
  PROPERTY(float, max_prompt_turn, 0.05f, 0, 1, "rad", "in azimuth, between a track's first hits") \
  PROPERTY(float, max_displaced_turn, 0.5f, 0, 1, "rad", "the same, past min_displaced_z_mm")      \
  PROPERTY(float, min_displaced_z_mm, 50, -1e3f, 1e3f, "mm",                                       \
           "lower it for decays in the gas cell")                                                  \
  PROPERTY(float, partners_per_hit, 3, 0.1f, 100, "", "narrows those turns where hits are many")   \
  PROPERTY(float, max_doublet_chance, 20, 0, 1e6f, "", "for a third hit to be sought")             \
  PROPERTY(float, max_seed_chance, 5e-3f, 0, 0.5f, "", "for three hits to be followed")            \
  PROPERTY(float, max_skip_chance, 4, 0, 100, "", "for two hits to be followed across a gap")      \
  PROPERTY(float, max_hit_chance, 0.05f, 0, 10, "", "for a hit to be added to a track")            \
  PROPERTY(float, hit_trials, 10, 1, 1e3f, "", "factor on the chance of each hit after a seed's")  \
  PROPERTY(float, gap_penalty, 10, 1, 1e3f, "", "factor on the chance for a missing hit")          \
  PROPERTY(float, backward_penalty, 6, 1, 1e3f, "", "factor on a backward doublet's chance")       \
  PROPERTY(float, steep_penalty, 10, 0, 1e3f, "", "k in a doublet's factor 1 + k slope^2")         \
  PROPERTY(float, min_doublet_turn, 0.002f, 1e-4f, 1, "rad", "less azimuth counts as no better")   \
  PROPERTY(float, min_doublet_length_mm, 4, 0.01f, 100, "mm", "less length counts as no better")   \
  PROPERTY(float, min_distance_mm, 0.03f, 1e-3f, 1, "mm", "a nearer hit counts as no better")      \
  PROPERTY(float, hit_error_mm, 0.012f, 1e-3f, 1, "mm", "in x and in y; raise it if misaligned")   \
  PROPERTY(float, min_kink, 2e-4f, 0, 1, "rad", "usual scattering angle along the beam")           \
  PROPERTY(float, kink_per_slope, 4e-3f, 0, 1, "rad", "its growth with the track's slope")         \
  PROPERTY(float, max_seed_kink, 0.01f, 0, 1, "rad", "between a seed's two segments")              \
  PROPERTY(float, max_kink, 80, 0, 1e4f, "", "a hit's squared distance over the usual one")        \
  PROPERTY(float, kink_memory, 0.3f, 0, 10, "", "how far earlier kinks raise max_kink")
#include "stream/declare.h"

#include "device/velo/seeding.h"

/* The doublets that fit in the list at one time, for each hit of the busiest station. */
enum { DOUBLETS_PER_HIT = 16 };

/* A list that is appended to needs room for a whole vector past its end. */
#define LIST(block, Type, capacity) SCRATCH(block, Type, (capacity) + LANES)

HOT int busiest_station(VeloHits hits) {
  int most = 0;
  for (int s = 0; s < VELO_STATIONS; s++)
    most = max_int(most, GROUP_START(hits, 2 * s + 2) - GROUP_START(hits, 2 * s));
  return most;
}

/* What is known of the event before its sweep. */
typedef struct {
  VeloHits hits;
  uint64_t silent;
  int station_hits; /* in the busiest one */
  int hits_beside_silent;
} Sweep;

HOT Sweep plan_sweep(const Args *a, VeloHits hits) {
  const uint64_t silent = find_silent_modules(a->geometry, hits);
  const Sweep sweep = {hits, silent, busiest_station(hits), count_hits_beside(silent, hits)};
  return sweep;
}

/* Each live track ends at its own hit, and no further back than the second whole station. */
HOT int max_live_tracks(const Sweep *sweep) {
  return 2 * sweep->station_hits + sweep->hits_beside_silent;
}

/* Whether a station has too many hits, or there could be more live tracks than a key can number. */
HOT bool is_oversized(const Args *a, const Sweep *sweep) {
  return sweep->station_hits > a->max_station_hits ||
         min_int(max_live_tracks(sweep), (int)sweep->hits.rows / 2) > KEY_INDEX_MASK + 1;
}

HOT TrackList new_track_list(Block *block, int capacity) {
  const int padded = (capacity / LANES + 2) * LANES; /* each field starts on a whole vector */
  const int size = padded * TRACK_FIELDS;
  const TrackList list = {SCRATCH(block, float, size), padded, 0};
  return list;
}

HOT FreeHits new_free_hits(Block *block, int capacity) {
  const FreeHits list = {{LIST(block, float, capacity), LIST(block, float, capacity),
                          LIST(block, float, capacity), LIST(block, int32_t, capacity), 0},
                         LIST(block, int32_t, capacity)};
  return list;
}

HOT Seeding new_seeding(const Args *a, Block *block, const Sweep *sweep) {
  const int station_hits = sweep->station_hits;
  const int pair_hits = station_hits + min_int(station_hits, sweep->hits_beside_silent);
  Seeding seeding;
  seeding.beam_x = a->beamline->x;
  seeding.beam_y = a->beamline->y;
  seeding.inner = new_free_hits(block, pair_hits);
  seeding.middle = new_free_hits(block, pair_hits);
  seeding.outer = new_free_hits(block, pair_hits);
  seeding.n_doublets = SCRATCH(block, uint32_t, 1);
  seeding.middle_key = SCRATCH(block, uint32_t, pair_hits);
  seeding.outer_key = SCRATCH(block, uint32_t, pair_hits);
  seeding.seed_capacity = 2 * station_hits;
  seeding.seeds = new_track_list(block, seeding.seed_capacity);
  seeding.doublet_capacity = DOUBLETS_PER_HIT * station_hits;
  seeding.doublets = LIST(block, int32_t, seeding.doublet_capacity);
  return seeding;
}

HOT Bids new_bids(Block *block, int n_tracks, int station_hits) {
  Bids bids;
  bids.hit = SCRATCH(block, int32_t, n_tracks);
  bids.key = SCRATCH(block, int32_t, n_tracks);
  bids.chance = SCRATCH(block, float, n_tracks);
  bids.kink = SCRATCH(block, float, n_tracks);
  bids.best_key = SCRATCH(block, uint32_t, station_hits);
  return bids;
}

/* Its rows start with those of `station`, the first that these modules can be in. */
HOT ModulePair module_pair(VeloHits hits, int station, int even, int odd) {
  const int last = max_int(even < VELO_MODULES ? even : 0, odd < VELO_MODULES ? odd : 0);
  const int first_row = GROUP_START(hits, 2 * min_int(station, VELO_STATIONS));
  const ModulePair pair = {
      {even, odd}, first_row, max_int(GROUP_START(hits, last + 1) - first_row, 0)};
  return pair;
}

HOT Stations open_stations(const Args *a, const Sweep *sweep, int32_t *indices, int s) {
  Stations at;
  at.inner = open_station(a, sweep->hits, indices, sweep->silent, s);
  int middle[2], outer[2];
  UNROLL for (int side = 0; side < 2; side++) {
    const bool seeds = !(at.inner.silent_sides >> side & 1);
    middle[side] = seeds ? next_working(sweep->silent, 2 * s + side) : VELO_MODULES;
    outer[side] = next_working(sweep->silent, middle[side]);
    at.middle_z[side] = station_z(a->geometry, middle[side] / 2);
    at.beyond_outer_z[side] = station_z(a->geometry, next_working(sweep->silent, outer[side]) / 2);
  }
  at.middle = module_pair(sweep->hits, s + 1, middle[0], middle[1]);
  at.outer = module_pair(sweep->hits, s + 2, outer[0], outer[1]);
  at.next_z = station_z(a->geometry, s - 1);
  at.beyond_outer_penalty = station_gap_penalty(a, s + 3);
  at.is_first_round = false;
  return at;
}

/* Whether a side makes its first seeds here: its outer module is the last that works. */
HOT bool has_first_seeds(const Sweep *sweep, const Stations *at) {
  bool first = false;
  UNROLL for (int side = 0; side < 2; side++) {
    const int outer = at->outer.module[side];
    first |= outer < VELO_MODULES && next_working(sweep->silent, outer) >= VELO_MODULES;
  }
  return first;
}

/* Backward tracks are seeded next to the beam, where their azimuth depends on its place. So before
 * the sweep reaches them, at z = 170 mm, the live tracks check that place, roughly. */
enum { BEAM_CHECK_STATION = 14 };
#define ROUGH_BEAM_WIDTH 0.08f /* mm; an error as small as this does no harm */
#define ROUGH_BEAM_SEARCH 0.7f /* mm */
#define SHARE_ON_BEAM 0.5f     /* of the tracks; with so many, the stated beam is right */
#define MIN_TRACKS_GAINED 2.0f

HOT Chords list_chords(const Args *a, Block *block, const TrackList *live) {
  const Chords chords = new_chords(block, live->count);
  FOR_LANES(t, live->count) {
    const Track track = load_track(live, t, vfirst(live->count - t));
    const vfloat x = track.line.x - a->beamline->x, y = track.line.y - a->beamline->y;
    const vfloat step = vsqrt(vnorm2(x, y) / vmax(slope2(track.line), vsplat(1e-8f)));
    store_chord(&chords, t, x, y, track.line.tx, track.line.ty,
                usual_distance2_after(a, track, step));
  }
  return chords;
}

HOT void check_beam(const Args *a, Block *block, const TrackList *live, Seeding *seeding) {
  const size_t mark = scratch_mark(block);
  const Chords chords = list_chords(a, block, live);
  const BeamFit stated = count_on_stated_beam(&chords, ROUGH_BEAM_WIDTH);
  if (stated.n_tracks < SHARE_ON_BEAM * (float)live->count) {
    const BeamFit found = search_for_beam(&chords, ROUGH_BEAM_WIDTH, ROUGH_BEAM_SEARCH);
    if (found.n_tracks > stated.n_tracks + MIN_TRACKS_GAINED) {
      seeding->beam_x += found.dx;
      seeding->beam_y += found.dy;
      find_azimuths(seeding, &seeding->inner);
      find_azimuths(seeding, &seeding->middle);
    }
  }
  scratch_release(block, mark);
}

HOT void sweep_stations(const Args *a, Block *block, const Sweep *sweep, Found *found) {
  const int station_hits = sweep->station_hits, three_stations = 0x3F;
  const Bids bids = new_bids(block, max_live_tracks(sweep), station_hits);
  int32_t *indices = SCRATCH(block, int32_t, station_hits);
  Seeding seeding = new_seeding(a, block, sweep);
  TrackList live = new_track_list(block, max_live_tracks(sweep));
  FOR_LANES(h, station_hits) vistore(indices + h, viota(h), vfirst(station_hits - h));

  for (int s = VELO_STATIONS - 1; s >= 0; s--) {
    Stations at = open_stations(a, sweep, indices, s);
    fill((int32_t *)bids.best_key, at.inner.hits.count, NO_KEY);
    block_sync();

    const TrackList bidders = live;
    live.count = 0;
    bid_for_hits(a, &bidders, &at.inner, station_gap_penalty(a, s + 1), bids);
    settle_bids(a, &bidders, bids, &at.inner, at.next_z, &live, found);

    if (s == BEAM_CHECK_STATION) check_beam(a, block, &live, &seeding);
    shift_free_hits(&seeding);
    if (sweep->silent >> 2 * s & three_stations) {
      list_free_hits_of(&seeding, &seeding.middle, sweep->hits, at.middle, found->owner);
      list_free_hits_of(&seeding, &seeding.outer, sweep->hits, at.outer, found->owner);
    }
    /* The first seeds are made among all hits. A round for the tracks from the beam line thins
     * them out, so that the others can be sought widely. */
    for (int rounds = has_first_seeds(sweep, &at) ? 2 : 1; rounds > 0; rounds--) {
      at.is_first_round = rounds == 2;
      seed_tracks(a, &seeding, &at, bids, &live, found);
    }
  }
}

/* Longest first, in steps of two hits, so that neighbouring lanes of a fit end together. */
HOT const int32_t *order_by_length(Block *block, const int32_t *tags, int count) {
  int32_t *ordered = LIST(block, int32_t, count);
  int n_ordered = 0;
  for (int pairs = MAX_VELO_TRACK_HITS / 2; n_ordered < count; pairs--) {
    FOR_LANES_TOGETHER(t, count) {
      const vint tag = viload(tags + t, vfirst(count - t));
      const vmask is_next = vieq(((tag & (int)TAG_HITS) + 1) >> 1, visplat(pairs));
      viappend_padded(ordered, tag, block_append(is_next, &n_ordered));
    }
  }
  block_sync();
  return ordered;
}

/* Each hit knows its track's name and its own place on it, and so writes itself. */
HOT void write_tracks(Block *block, VeloTracks tracks, const Found *found, int n_hits) {
  const int n_tracks = found->n_finished;
  const int32_t *tags = order_by_length(block, found->finished_tags, n_tracks);
  int32_t *row_of_name = SCRATCH(block, int32_t, n_hits);
  int32_t *cells = LIST(block, int32_t, n_hits), *cell_hits = LIST(block, int32_t, n_hits);
  fill(row_of_name, n_hits, -1);
  fill((int32_t *)tracks.hits, n_tracks * (MAX_VELO_TRACK_HITS / 2), 0);
  block_sync();
  FOR_LANES(t, n_tracks) {
    const vmask valid = vfirst(n_tracks - t);
    const vint tag = viload(tags + t, valid);
    viscatter(row_of_name, tag >> (int)TAG_NAME_SHIFT, viota(t), valid);
    vstore_u8(tracks.n_hits + t, tag & (int)TAG_HITS, valid);
  }
  block_sync();
  int n_cells = 0;
  FOR_LANES_TOGETHER(h, n_hits) {
    const vmask valid = vfirst(n_hits - h);
    const vint tag = viload(found->owner + h, valid);
    const vmask owned = vand(valid, vine(tag, visplat(FREE)));
    const vint row = vigather(row_of_name, tag >> (int)TAG_NAME_SHIFT, owned);
    const Append at = block_append(vand(owned, vige(row, visplat(0))), &n_cells);
    viappend_padded(cells, row * (int)MAX_VELO_TRACK_HITS + (tag & (int)TAG_HITS), at);
    viappend_padded(cell_hits, viota(h), at);
  }
  block_sync();
  FOR_ITEMS(c, n_cells) ((uint16_t *)tracks.hits)[cells[c]] = (uint16_t)cell_hits[c];
  if (thread_index() == 0) tracks.counts[0] = n_tracks;
}

DEVICE void find_tracks(const Args *a, Block *block) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  const int n_hits = (int)hits.rows;
  const Sweep sweep = plan_sweep(a, hits);
  histogram_add_once(a->occupancy, (float)n_hits);
  if (is_oversized(a, &sweep)) flag_event(block, FLAG_OVERSIZED);
  if (is_oversized(a, &sweep) || n_hits == 0) return;

  Found found = {SCRATCH(block, int32_t, n_hits), LIST(block, int32_t, n_hits / 3), 0};
  fill(found.owner, n_hits, FREE);
  const size_t mark = scratch_mark(block);
  sweep_stations(a, block, &sweep, &found);
  scratch_release(block, mark);
  write_tracks(block, OF_EVENT(VeloTracks, a->tracks, block->event), &found, n_hits);
}
KERNEL(find_tracks, 64, 12)

HOST void run(Step *step, Args *a) {
  const Capacity three_hits_each = {1, 3, 0};
  reserve_rows(step, &a->tracks, &a->hits, three_hits_each);
  LAUNCH(step, find_tracks, a);
  compact_rows(step, &a->tracks);
}
