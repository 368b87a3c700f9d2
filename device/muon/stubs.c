/* Stubs in the muon stations alone, for luminosity counters and tag-and-probe lines.
 *
 * Each hit in M5, the quietest station, starts a line back to the middle of the magnet in x and to
 * the collisions in y. The line takes the nearest hit in M4, M3 and M2 in turn, and is aimed anew
 * after each. Stubs that share their hits in M2 and M3 are one, and the straightest is kept. */
#include "device/model/muon.h"

#define ALGORITHM muon_stubs
#define HELP "Finds straight lines through all four muon stations."
#define SIGNATURE                                                                  \
  INPUT(MuonHits, hits, "the hits of the stations")                                \
  OUTPUT(MuonStubs, stubs, "the lines")                                            \
  ROW_NUMBERS(stubs.hits, hits)                                                    \
  PROPERTY(float, scattering_mm, 20, 1, 1000, "mm",                                \
           "from one station to the next; the default is that of a muon of 8 GeV") \
  PROPERTY(float, max_hit_chi2, 12, 0, 1000, "", "the window in a station")        \
  PROPERTY(float, max_chi2, 4, 0, 1000, "", "of a stub, for each degree of freedom")
#include "stream/declare.h"

#define MAGNET_Z_MM 5300.0f
#define SOURCE_SPREAD_X_MM 500.0f /* of where muons seem to come from */
#define SOURCE_SPREAD_Y_MM 400.0f

enum { LAST_STATION = MUON_STATIONS - 1, STUB_NDF = 2 * (MUON_STATIONS - 2) };

/* A weighted straight-line fit in x or in y, with z counted from the hit in M5. */
typedef struct {
  vfloat w, wz, wzz, wu, wzu;
} Sums;

typedef struct {
  vfloat position, slope;
} Line;

HOT void add_point(Sums *sums, vfloat z, vfloat u, vfloat variance) {
  const vfloat w = 1 / variance;
  sums->w += w;
  sums->wz += w * z;
  sums->wzz += w * z * z;
  sums->wu += w * u;
  sums->wzu += w * z * u;
}

HOT Line solve(const Sums *s) {
  const vfloat slope = (s->w * s->wzu - s->wz * s->wu) / (s->w * s->wzz - s->wz * s->wz);
  const Line line = {(s->wu - slope * s->wz) / s->w, slope};
  return line;
}

HOT vfloat hit_variance(const Args *a, vfloat half_size) {
  return vfma(half_size, half_size * (1.0f / 3), vsplat(square(a->scattering_mm)));
}

typedef struct {
  vint hits[MUON_STATIONS];
  vfloat z[MUON_STATIONS], u[2][MUON_STATIONS], variance[2][MUON_STATIONS]; /* u is x or y */
  vfloat last_z;
  Sums sums[2];
  vmask alive;
} Stubs;

HOT void take_hits(const Args *a, const MuonHits *hits, Stubs *stubs, int station, vint hit) {
  const float *const position[2] = {hits->x, hits->y}, *const half_size[2] = {hits->dx, hits->dy};
  stubs->hits[station] = hit;
  stubs->z[station] = vgather(hits->z, hit, stubs->alive) - stubs->last_z;
  UNROLL for (int axis = 0; axis < 2; axis++) {
    const vfloat u = stubs->u[axis][station] = vgather(position[axis], hit, stubs->alive);
    stubs->variance[axis][station] = hit_variance(a, vgather(half_size[axis], hit, stubs->alive));
    add_point(&stubs->sums[axis], stubs->z[station], u, stubs->variance[axis][station]);
  }
}

/* The line so far, with the source as one more, loose, point. */
HOT Line aim(const Stubs *stubs, int axis) {
  Sums sums = stubs->sums[axis];
  add_point(&sums, (axis ? 0 : MAGNET_Z_MM) - stubs->last_z, vsplat(0),
            vsplat(square(axis ? SOURCE_SPREAD_Y_MM : SOURCE_SPREAD_X_MM)));
  return solve(&sums);
}

HOT void extend(const Args *a, const MuonHits *hits, Stubs *stubs, int station) {
  const Line x = aim(stubs, 0), y = aim(stubs, 1);
  /* The prediction is about as uncertain as two of the latest hits. */
  const vfloat weight_x = 1 / (3 * stubs->variance[0][station + 1]);
  const vfloat weight_y = 1 / (3 * stubs->variance[1][station + 1]);
  vfloat least = vsplat(a->max_hit_chi2);
  vint best = visplat(0);
  for (int h = GROUP_START(*hits, station); h < GROUP_START(*hits, station + 1); h++) {
    const vfloat z = hits->z[h] - stubs->last_z;
    const vfloat chi2 = vfma(vsquare(vfma(x.slope, z, x.position) - hits->x[h]), weight_x,
                             vsquare(vfma(y.slope, z, y.position) - hits->y[h]) * weight_y);
    best = viselect(vlt(chi2, least), visplat(h), best);
    least = vmin(chi2, least);
  }
  stubs->alive = vand(stubs->alive, vlt(least, vsplat(a->max_hit_chi2)));
  take_hits(a, hits, stubs, station, best);
}

HOT vfloat line_chi2(const Stubs *stubs, int axis, Line line) {
  vfloat chi2 = vsplat(0);
  UNROLL for (int s = 0; s < MUON_STATIONS; s++) chi2 +=
      vsquare(vfma(line.slope, stubs->z[s], line.position) - stubs->u[axis][s]) /
      stubs->variance[axis][s];
  return chi2;
}

/* Stubs before their copies are removed. */
typedef struct {
  float *x, *y, *z, *tx, *ty, *chi2;
  int32_t *hits[MUON_STATIONS];
  int count;
} Candidates;

DEVICE Candidates allocate_candidates(Block *block, int room) {
  Candidates found;
  float **const columns[] = {&found.x, &found.y, &found.z, &found.tx, &found.ty, &found.chi2};
  UNROLL for (size_t c = 0; c < sizeof columns / sizeof *columns; c++) * columns[c] =
      SCRATCH(block, float, room);
  UNROLL for (int s = 0; s < MUON_STATIONS; s++) found.hits[s] = SCRATCH(block, int32_t, room);
  found.count = 0;
  return found;
}

HOT void add_candidates(const Args *a, const Stubs *stubs, Candidates *found) {
  const Line x = solve(&stubs->sums[0]), y = solve(&stubs->sums[1]);
  const vfloat chi2 = (line_chi2(stubs, 0, x) + line_chi2(stubs, 1, y)) / (float)STUB_NDF;
  const Append at = block_append(vand(stubs->alive, vlt(chi2, vsplat(a->max_chi2))), &found->count);
  vappend(found->x, x.position, at);
  vappend(found->y, y.position, at);
  vappend(found->z, stubs->last_z, at);
  vappend(found->tx, x.slope, at);
  vappend(found->ty, y.slope, at);
  vappend(found->chi2, chi2, at);
  UNROLL for (int s = 0; s < MUON_STATIONS; s++) viappend(found->hits[s], stubs->hits[s], at);
}

HOT bool is_copy(const Candidates *found, int c) {
  bool beaten = false;
  for (int other = 0; other < found->count; other++) {
    const bool better =
        found->chi2[other] < found->chi2[c] || (found->chi2[other] == found->chi2[c] && other < c);
    beaten |= better && found->hits[0][other] == found->hits[0][c] &&
              found->hits[1][other] == found->hits[1][c];
  }
  return beaten;
}

DEVICE void write_stubs(const Candidates *found, MuonStubs stubs, Block *block) {
  uint32_t *kept = SCRATCH(block, uint32_t, found->count);
  uint32_t *rows = SCRATCH(block, uint32_t, found->count);
  FOR_ITEMS(c, found->count) kept[c] = !is_copy(found, c);
  const uint32_t n_kept = block_scan(kept, rows, found->count);
  FOR_ITEMS(c, found->count) {
    if (!kept[c]) continue;
    const uint32_t row = rows[c];
    stubs.x[row] = found->x[c];
    stubs.y[row] = found->y[c];
    stubs.z[row] = found->z[c];
    stubs.tx[row] = found->tx[c];
    stubs.ty[row] = found->ty[c];
    stubs.chi2[row] = found->chi2[c];
    UNROLL for (int s = 0; s < MUON_STATIONS; s++) stubs.hits[row][s] = (uint16_t)found->hits[s][c];
  }
  if (thread_index() == 0) *stubs.counts = n_kept;
}

DEVICE void count_seeds(const Args *a, Block *block) {
  FOR_ITEMS(i, block->rows) {
    const uint32_t event = event_of_item(block, i);
    if (event == NO_EVENT) continue;
    const MuonHits hits = OF_EVENT(MuonHits, a->hits, event);
    *COUNTS(a->stubs, event) = hits.rows - GROUP_START(hits, LAST_STATION);
  }
}
KERNEL(count_seeds, 64, 0)

DEVICE void find_stubs(const Args *a, Block *block) {
  const MuonHits hits = OF_EVENT(MuonHits, a->hits, block->event);
  const int first = GROUP_START(hits, LAST_STATION), n_seeds = (int)hits.rows - first;
  Candidates found = allocate_candidates(block, n_seeds);
  FOR_LANES_TOGETHER(seed, n_seeds) {
    Stubs stubs;
    memset(stubs.sums, 0, sizeof stubs.sums);
    stubs.alive = vfirst(n_seeds - seed);
    stubs.last_z = vload(hits.z + first + seed, stubs.alive);
    take_hits(a, &hits, &stubs, LAST_STATION, viota(first + seed));
    UNROLL for (int s = LAST_STATION - 1; s >= 0; s--) extend(a, &hits, &stubs, s);
    add_candidates(a, &stubs, &found);
  }
  block_sync();
  write_stubs(&found, OF_EVENT(MuonStubs, a->stubs, block->event), block);
}
KERNEL(find_stubs, 32, 2)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->stubs);
  LAUNCH_FLAT(step, count_seeds, a, step_events(step));
  allocate_rows(step, &a->stubs);
  LAUNCH(step, find_stubs, a);
  compact_rows(step, &a->stubs);
}
