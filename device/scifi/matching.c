/* Makes long tracks of SciFi seeds and VELO tracks.
 *
 * Each seed is compared with every VELO track, in its slope tx and its height y, and takes the two
 * that agree best. These pairs get a ghost score. A seed keeps its better pair, and a VELO track
 * the best of the seeds that chose it. */
#include "device/model/field.h"
#include "device/scifi/long_candidate.h"

#define ALGORITHM scifi_matching
#define HELP "Makes long tracks by matching SciFi seeds to VELO tracks."
#define SIGNATURE                                                                          \
  INPUT(VeloStates, velo_states, "the VELO tracks")                                        \
  INPUT(SciFiSeeds, seeds, "the seeds")                                                    \
  OPTIONAL_INPUT(LongTracks, found, "long tracks to keep, whose VELO tracks are left out") \
  OUTPUT(LongTracks, tracks, "those of `found`, then the new ones")                        \
  CONDITION(MagneticField, field)                                                          \
  CONSTANTS(PathModel, path, "scifi_path.txt", "where the magnet takes a track")           \
  PROPERTY(float, max_ghost_score, 0.13, 0, 1, "", "lower gives fewer ghosts, and fewer tracks")
#include "stream/declare.h"

#define MAX_MATCH_CHI2 200.0f

enum { CHOICES = 2 };

/* Each line's series for tx, then for y, order by order. */
DEVICE float *tabulate_series(const Args *a, Block *block, const Lines *lines) {
  const int n = lines->count;
  float *table = SCRATCH(block, float, 2 * PATH_ORDERS * n);
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const Line line = load_line(lines, i, live);
    const Series tx = series_of(a->path, PATH_TX, line), y = series_of(a->path, PATH_Y, line);
    UNROLL for (int k = 0; k < PATH_ORDERS; k++) {
      vstore(table + k * n + i, tx.order[k], live);
      vstore(table + (PATH_ORDERS + k) * n + i, y.order[k], live);
    }
  }
  block_sync();
  return table;
}

HOT Series load_series(const float *table, int n, int i, vmask live) {
  Series series;
  UNROLL for (int k = 0; k < PATH_ORDERS; k++) series.order[k] = vload(table + k * n + i, live);
  return series;
}

/* Gives each seed the keys of its two best lines: choices[seed] and choices[n_seeds + seed]. */
DEVICE void choose_lines(const SciFiSeeds *seeds, const Lines *lines, const float *table,
                         int32_t *choices) {
  const int n = lines->count;
  FOR_WARPS(s, seeds->rows) {
    vint best = visplat(NO_KEY), second = visplat(NO_KEY);
    FOR_CANDIDATES(c, 0, n) {
      const vmask live = vfirst(n - c);
      const Line line = load_line(lines, c, live);
      const vfloat deflection = seeds->x[s] - line.x;
      const vfloat tx = line.tx + series_at(load_series(table, n, c, live), deflection);
      const vfloat y =
          line.y + series_at(load_series(table + PATH_ORDERS * n, n, c, live), deflection);
      const vfloat chi2 = vsquare(seeds->tx[s] - tx) / tx_variance(deflection) +
                          vsquare(seeds->y[s] - y) / y_variance(deflection);
      const vint key = viselect(live, key_of(chi2, viota(c)), visplat(NO_KEY));
      second = vimin(second, vimax(best, key));
      best = vimin(best, key);
    }
    const int32_t first_choice = warp_min_int(best);
    const int32_t second_choice =
        warp_min_int(viselect(vieq(best, visplat(first_choice)), second, best));
    if (warp_lane() == 0) {
      choices[s] = first_choice;
      choices[seeds->rows + s] = second_choice;
    }
  }
  block_sync();
}

HOT Segment load_seed(const SciFiSeeds *seeds, int i, vmask live) {
  const Segment s = {vload(seeds->x + i, live), vload(seeds->tx + i, live),
                     vload(seeds->bend + i, live), vload(seeds->y + i, live),
                     vload(seeds->ty + i, live)};
  return s;
}

/* Each seed's verdict on its choices. */
typedef struct {
  int32_t *line; /* -1 if none is good enough */
  float *score, *q_over_p;
} Verdicts;

DEVICE void judge_choices(const Args *a, const SciFiSeeds *seeds, const Lines *lines,
                          const int32_t *choices, Verdicts verdicts) {
  const int n = (int)seeds->rows;
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const Segment seed = load_seed(seeds, i, live);
    vint best_line = visplat(-1);
    vfloat best_score = vsplat(a->max_ghost_score), best_q_over_p = vsplat(0);
    for (int choice = 0; choice < CHOICES; choice++) {
      const vint key = viload(choices + choice * n + i, live), index = key & 0xFFFF;
      const vmask close = vand(live, vlt(key_cost(key), vsplat(MAX_MATCH_CHI2)));
      const Line line = gather_line(lines, index, close);
      const Match match = match_of(a->path, line, seed);
      const vfloat score =
          ghost_score_of(&match, vload(seeds->chi2 + i, live), vload_u8(seeds->n_hits + i, live)) +
          vsquare(match.deflection) / vnorm2(line.tx, line.ty) * 1e-11f;
      const vmask better = vand(close, vlt(score, best_score));
      best_line = viselect(better, index, best_line);
      best_score = vselect(better, score, best_score);
      best_q_over_p =
          vselect(better, q_over_p_of(a->path, line, &match, a->field->polarity), best_q_over_p);
    }
    vistore(verdicts.line + i, best_line, live);
    vstore(verdicts.score + i, best_score, live);
    vstore(verdicts.q_over_p + i, best_q_over_p, live);
  }
  block_sync();
}

#define SCORE_TO_COST 250.0f

DEVICE void match_seeds(const Args *a, Block *block) {
  const VeloStates states = OF_EVENT(VeloStates, a->velo_states, block->event);
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const int n = (int)seeds.rows;
  const Lines lines = select_lines(block, &states, &found);
  int32_t *choices = SCRATCH(block, int32_t, CHOICES * n);
  choose_lines(&seeds, &lines, tabulate_series(a, block, &lines), choices);
  const Verdicts verdicts = {SCRATCH(block, int32_t, n), SCRATCH(block, float, n),
                             SCRATCH(block, float, n)};
  judge_choices(a, &seeds, &lines, choices, verdicts);

  int32_t *owner = SCRATCH(block, int32_t, lines.count);
  FOR_ITEMS(l, lines.count) owner[l] = NO_KEY;
  block_sync();
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const vint line = viload(verdicts.line + i, live);
    const vint key = key_of(vload(verdicts.score + i, live) * SCORE_TO_COST, viota(i));
    FOR_EACH_LANE_OF(lane, vand(live, vige(line, visplat(0)))) {
      atomic_min((uint32_t *)&owner[LANE(line, lane)], (uint32_t)LANE(key, lane));
    }
  }
  block_sync();
  copy_long_tracks(&found, &tracks);
  int count = (int)found.rows;
  int32_t *seed_of = SCRATCH(block, int32_t, tracks.rows);
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vint line = viload(verdicts.line + i, live);
    const vmask chose = vand(live, vige(line, visplat(0)));
    const vmask won = vand(chose, vieq(vigather(owner, line, chose) & 0xFFFF, viota(i)));
    const Append at = block_append(won, &count);
    append_long_track(&tracks, vigather(lines.track, line, won), vload(verdicts.q_over_p + i, live),
                      vload(verdicts.score + i, live), load_seed(&seeds, i, live), at);
    viappend(seed_of, viota(i), at);
  }
  block_sync();
  FOR_ITEMS(i, count - (int)found.rows) {
    const int t = (int)found.rows + i;
    tracks.n_hits[t] = seeds.n_hits[seed_of[t]];
    memcpy(tracks.hits[t], seeds.hits[seed_of[t]], sizeof *tracks.hits);
  }
  if (thread_index() == 0) tracks.counts[0] = (uint32_t)count;
}
KERNEL(match_seeds, 128, 24)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  reserve_rows(step, &a->tracks, &a->velo_states, one_each);
  LAUNCH(step, match_seeds, a);
  compact_rows(step, &a->tracks);
}
