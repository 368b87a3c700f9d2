/* Straight tracks through the VELO, found in one sweep from the last station to the first.
 *
 * At each station the live tracks take their hits (following.h), and then the hits that are left
 * start new tracks (seeding.h). Both look only in windows of azimuth (windows.h). A track may skip
 * one station at a time, and any number of silent modules (silent.h). No hit is on two tracks.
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
  PROPERTY(int, max_work, 100000000, 0, 1000000000, "hits tried",                                  \
           "an event that needs more is flagged; a usual one needs 20,000")                        \
  PROPERTY(float, max_track_chance, 1.8e-3f, 0, 1, "", "raise it for short tracks and ghosts")     \
  PROPERTY(float, max_prompt_turn, 0.05f, 0, 1, "rad", "in azimuth, between a track's first hits") \
  PROPERTY(float, max_displaced_turn, 0.5f, 0, 1, "rad", "the same, past min_displaced_z_mm")      \
  PROPERTY(float, min_displaced_z_mm, 50, -1e3f, 1e3f, "mm",                                       \
           "lower it for decays in the gas cell")                                                  \
  PROPERTY(float, partners_per_hit, 3, 0.1f, 100, "", "narrows those turns where hits are many")   \
  PROPERTY(float, max_doublet_chance, 15, 0, 1e6f, "", "for a third hit to be sought")             \
  PROPERTY(float, max_seed_chance, 5e-3f, 0, 0.5f, "", "for three hits to be followed")            \
  PROPERTY(float, max_skip_chance, 4, 0, 100, "", "for two hits to be followed across a gap")      \
  PROPERTY(float, max_hit_chance, 0.1f, 0, 10, "", "for a hit to be added to a track")             \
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
  PROPERTY(float, max_kink, 70, 0, 1e4f, "", "a hit's squared distance over the usual one")        \
  PROPERTY(float, kink_memory, 0.3f, 0, 10, "", "how far earlier kinks raise max_kink")
#include "stream/declare.h"

#include "device/velo/seeding.h"

/* The doublets that fit in the list at one time, for each hit of the busiest station. */
enum { DOUBLETS_PER_HIT = 16 };

HOT int busiest_station(VeloHits hits) {
  int most = 0;
  for (int s = 0; s < VELO_STATIONS; s++) most = max_int(most, station_hits(hits, s));
  return most;
}

/* What stays the same throughout the sweep. */
typedef struct {
  VeloHits hits;
  uint64_t silent;
  int32_t *words; /* three a hit, which serve the sort, seeding and the output in turn */
  SortedHits sorted;
  SeedLists seed_lists;
  TrackMemory track_memory;
  Stage stage;
} Sweep;

enum { NEXT_TRACKS, FINISHED_TRACKS, TAKEN_HITS, DOUBLETS, TRIALS, CANDIDATES, WORK, N_COUNTS };

/* Each live track or seed ends at its own hit, no further back than the second whole station. A
 * middle hit may make a seed in each of two rounds. */
HOT TrackMemory new_track_memory(Block *block, VeloHits hits, uint64_t silent, int most_hits) {
  const int most = 3 * most_hits + 2 * count_hits_beside(silent, hits);
  const int room = (most / LANES + 2) * LANES; /* each field starts on a whole vector */
  const int list_size = TRACK_FIELDS * room;
  float *bids = SCRATCH(block, float, 4 * room);
  const TrackMemory memory = {
      SCRATCH(block, float, 2 * list_size),
      room,
      {(int32_t *)bids, (int32_t *)bids + room, bids + 2 * room, bids + 3 * room},
      LIST(block, int32_t, hits.rows / 3)};
  return memory;
}

HOT Tracks new_tracks(const Sweep *sweep, uint32_t *counts) {
  const Tracks tracks = {&sweep->track_memory,
                         0,
                         0,
                         new_count(counts + NEXT_TRACKS),
                         new_count(counts + FINISHED_TRACKS),
                         new_count(counts + TAKEN_HITS)};
  return tracks;
}

HOT FreeHits new_free_hits(Block *block, int capacity) {
  const FreeHits list = {LIST(block, int32_t, capacity), LIST(block, int32_t, capacity)};
  return list;
}

/* `best` has room for three words a hit. */
HOT SeedLists new_seed_lists(Block *block, int n_hits, int most_hits, int32_t *best) {
  FOR_LANES(h, 3 * n_hits) vistore(best + h, visplat((int32_t)NO_BID), vall());
  SeedLists lists;
  lists.middles = new_free_hits(block, most_hits);
  lists.outers = new_free_hits(block, most_hits);
  lists.candidates = LIST(block, int32_t, 2 * most_hits);
  lists.capacity = DOUBLETS_PER_HIT * most_hits;
  lists.doublets = LIST(block, int32_t, lists.capacity);
  lists.trials.doublets = LIST(block, int32_t, lists.capacity);
  lists.trials.chances = LIST(block, int32_t, lists.capacity);
  lists.best_outer = (uint64_t *)best;
  lists.best_middle = (uint32_t *)best + 2 * n_hits;
  return lists;
}

HOT Seeding new_seeding(const Sweep *sweep, uint32_t *counts) {
  const Seeding seeding = {visplat(0),
                           &sweep->seed_lists,
                           new_count(counts + DOUBLETS),
                           new_count(counts + TRIALS),
                           new_count(counts + CANDIDATES),
                           new_count(counts + WORK),

                           {0, 0}};
  return seeding;
}

/* The first seeds are made among all hits. A round for the tracks from the beam line thins them
 * out, so that the others can be sought widely. */
HOT Round plan_round(const Args *a, const Sweep *sweep, const Station *inner, int n_taken,
                     bool only_prompt) {
  const bool seeks_decays = inner->z > a->min_displaced_z_mm && !only_prompt;
  const Round round = {&sweep->sorted, inner, (float)max_int(inner->count - n_taken, 1),
                       seeks_decays ? a->max_displaced_turn : a->max_prompt_turn,
                       only_prompt ? 0
                                   : a->max_skip_chance / station_gap_penalty(a, inner->number)};
  return round;
}

/* Backward tracks are seeded next to the beam, where their azimuth depends on its place. So before
 * the sweep reaches them, at z = 170 mm, the live tracks check that place, roughly. */
enum { BEAM_CHECK_STATION = 15 };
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
    store_chord(&chords, t, x, y, track.line.tx, track.line.ty, usual_distance2(a, track, step));
  }
  return chords;
}

HOT void check_beam(const Args *a, Block *block, const Tracks *tracks, BeamOffset *beam) {
  const TrackList live = live_tracks(tracks);
  const size_t mark = scratch_mark(block);
  const Chords chords = list_chords(a, block, &live);
  const BeamFit stated = count_on_stated_beam(&chords, ROUGH_BEAM_WIDTH);
  if (stated.n_tracks < SHARE_ON_BEAM * (float)live.count) {
    const BeamFit found = search_for_beam(&chords, ROUGH_BEAM_WIDTH, ROUGH_BEAM_SEARCH);
    if (found.n_tracks > stated.n_tracks + MIN_TRACKS_GAINED)
      beam->dx = found.dx, beam->dy = found.dy;
  }
  scratch_release(block, mark);
}

/* Returns whether the event is within its limit on work. */
HOT bool sweep_stations(const Args *a, Block *block, const Sweep *sweep, Station *parking,
                        Seeding *seeding, Tracks *tracks) {
  for (int s = VELO_STATIONS - 1; s >= 0; s--) {
    const Station opened =
        open_station(a, sweep->hits, &sweep->sorted, sweep->stage, sweep->silent, s);
    const Station *station = (const Station *)park(parking, &opened, sizeof opened);
    seeding->uncounted_work += follow_tracks(a, &sweep->sorted, station, tracks);
    for (int rounds = has_first_seeds(sweep->silent, s) ? 2 : 1; rounds > 0; rounds--) {
      const Round round = plan_round(a, sweep, station, count_read(&tracks->n_taken), rounds == 2);
      if (!seed_tracks(a, sweep->hits, sweep->silent, &round, seeding, tracks)) return false;
    }
    count_restart(&tracks->n_taken, count_read(&tracks->n_taken));
    settle_bids(a, station, tracks);
    close_station(station);
    advance_tracks(tracks);
    if (s == BEAM_CHECK_STATION) check_beam(a, block, tracks, &seeding->beam);
  }
  return true;
}

/* Puts the labels in order of their last hits. `marks` is room for a word a hit. */
HOT void order_labels(int32_t *labels, int count, int32_t *marks, int n_hits) {
  FOR_LANES(h, n_hits) vistore(marks + h, visplat(0), vall());
  block_sync();
  FOR_ITEMS(t, count) marks[labels[t] >> LABEL_SLOT_SHIFT] = labels[t];
  block_sync();
  FOR_WARPS(once, 1) {
    int listed = 0;
    FOR_CANDIDATES(h, 0, n_hits) {
      const vint label = viload(marks + h, vfirst(n_hits - h));
      viappend_padded(labels, label, warp_append(vigt(label, visplat(0)), &listed));
    }
  }
  block_sync();
}

/* Follows the links back from each track's last hit. */
APART void write_hits(VeloTracks out, SortedHits sorted, const int32_t *labels, int count) {
  FOR_ITEMS(t, count) {
    const int n_hits = labels[t] & LABEL_HITS;
    int slot = labels[t] >> LABEL_SLOT_SHIFT;
    out.n_hits[t] = (uint8_t)n_hits;
    memset(out.hits[t], 0, sizeof out.hits[t]);
    for (int place = n_hits - 1; place >= 0; place--) {
      out.hits[t][place] = (uint16_t)sorted.origins[slot];
      slot = sorted.points[slot].tag & KEY_HIT_MASK;
    }
  }
}

/* Longest first, so that neighbouring lanes of a fit end together. */
HOT void write_tracks(Block *block, VeloTracks out, const Sweep *sweep, int count) {
  int32_t *labels = sweep->track_memory.finished;
  int32_t *words = sweep->words;
  int32_t *lacking = words, *ranks = words + count, *ordered = words + 2 * count;
  uint32_t *starts = SCRATCH(block, uint32_t, MAX_VELO_TRACK_HITS + 1);
  order_labels(labels, count, words, (int)sweep->hits.rows);
  FOR_ITEMS(t, count) lacking[t] = MAX_VELO_TRACK_HITS - (labels[t] & LABEL_HITS);
  block_rank_in_bins(block, lacking, count, 0, starts, MAX_VELO_TRACK_HITS, ranks);
  FOR_ITEMS(t, count) ordered[(int)starts[lacking[t]] + ranks[t]] = labels[t];
  block_sync();
  write_hits(out, sweep->sorted, ordered, count);
  if (thread_index() == 0) out.counts[0] = (uint32_t)count;
}

DEVICE void find_tracks(const Args *a, Block *block) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  const int n_hits = (int)hits.rows, most_hits = busiest_station(hits);
  histogram_add_once(a->occupancy, (float)n_hits);
  if (most_hits > a->max_station_hits) flag_event(block, FLAG_OVERSIZED);
  if (most_hits > a->max_station_hits || n_hits == 0) return;

  uint32_t *counts = SHARED(block, uint32_t, N_COUNTS);
  Sweep *parking = SHARED(block, Sweep, 1);
  Station *station_parking = SHARED(block, Station, 1);
  FOR_ITEMS(c, N_COUNTS) counts[c] = 0;

  Sweep plan;
  plan.hits = hits;
  plan.stage = take_stage(block, most_hits, sizeof(TaggedPoint));
  plan.words = LIST(block, int32_t, 3 * n_hits);
  plan.silent = find_silent_modules(a->geometry, hits);
  plan.sorted = sort_hits(a, block, hits, most_hits, plan.words, plan.words + n_hits);
  plan.seed_lists = new_seed_lists(block, n_hits, most_hits, plan.words);
  plan.track_memory = new_track_memory(block, hits, plan.silent, most_hits);
  const Sweep *sweep = (const Sweep *)park(parking, &plan, sizeof plan);

  Seeding seeding = new_seeding(sweep, counts);
  Tracks tracks = new_tracks(sweep, counts);
  if (sweep_stations(a, block, sweep, station_parking, &seeding, &tracks))
    write_tracks(block, OF_EVENT(VeloTracks, a->tracks, block->event), sweep,
                 count_read(&tracks.n_finished));
  else
    flag_event(block, FLAG_OVERSIZED);
}
LEAN_KERNEL(find_tracks, 64, 8, 640)

HOST void run(Step *step, Args *a) {
  const Capacity three_hits_each = {1, 3, 0};
  reserve_rows(step, &a->tracks, &a->hits, three_hits_each);
  LAUNCH(step, find_tracks, a);
  compact_rows(step, &a->tracks);
}
