/* Primary vertices: the points of collision along the beam line.
 *
 * Each peak of the tracks' z at the beam (peaks.h) starts a vertex, and all are fitted together, a
 * vertex to a warp. A track counts less the further it is from a vertex, and is shared between
 * neighbouring vertices by how likely it is to come from each. A small vertex beside a large one
 * therefore survives only on tracks that the large one cannot explain. */
#include "device/model/beamline.h"
#include "device/model/pv.h"
#include "device/model/velo.h"

#define ALGORITHM pv_finder
#define HELP "Finds and fits the primary vertices, of beam-beam and of beam-gas collisions."
#define SIGNATURE                                                                                 \
  INPUT(VeloStates, states, "the VELO tracks' states")                                            \
  OPTIONAL_INPUT(Selection, among, "only these tracks are used")                                  \
  SMALL_CONDITION(Beamline, beamline)                                                             \
  HISTOGRAM(x, 100, -1, 1, "x of primary vertices, mm")                                           \
  HISTOGRAM(y, 100, -1, 1, "y of primary vertices, mm")                                           \
  HISTOGRAM(z, 100, -600, 400, "z of primary vertices, mm")                                       \
  OUTPUT(PrimaryVertices, pvs, "the vertices, in rising order of z")                              \
  SAME_ROWS(among, states)                                                                        \
  PROPERTY(float, min_z_mm, -545, -1000, 1000, "mm", "the default takes in the gas cell")         \
  PROPERTY(float, max_z_mm, 300, -1000, 1000, "mm", "the downstream end of the search")           \
  PROPERTY(float, beam_width_mm, 0.04f, 1e-3f, 10, "mm", "spread of the collisions in x and y")   \
  PROPERTY(float, found_beam_error_mm, 0.03f, 0, 10, "mm", "of a beam that velo_fit has moved")   \
  PROPERTY(float, beam_slope_error, 1e-4f, 0, 0.01f, "rad", "of beam 1 in the gas cell")          \
  PROPERTY(float, max_track_z_error_mm, 5, 0, 100, "mm", "worse tracks are not used")             \
  PROPERTY(float, max_chi2, 16, 1, 25, "", "among tracks, vertices and the beam line")            \
  PROPERTY(float, min_peak_height, 0.5f, 0.01f, 1e3f, "", "of a peak; a precise track adds 1")    \
  PROPERTY(float, max_dip_height, 0.8f, 0, 1, "", "between two peaks, relative to the lower one") \
  PROPERTY(float, min_tracks, 2.8f, 2, 1000, "", "a vertex's own share of tracks")                \
  PROPERTY(float, decay_reach_mm, 15, 0, 1000, "mm", "how far a beauty or charm hadron flies")    \
  PROPERTY(float, max_decay_tracks, 5.5f, 0, 1000, "", "within that reach, fewer make a decay")   \
  PROPERTY(int, iterations, 4, 1, 100, "", "of the fit")
#include "stream/declare.h"

#include "device/pv/beam_tracks.h"
#include "device/pv/peaks.h"

/* No track is taken to be more precise than this, in mm, across the beam or along it. That bounds
 * the terms of the fit's sums, which are in fixed point so that their order does not matter. */
#define BEST_ERROR 0.008f
#define SUM_RANGE 2.5e8f /* times the largest term, which is sqrt(max_chi2), it fits in 31 bits */

#define FREE_RANGE 10.0f     /* mm; a loose prior, for a vertex whose tracks do not fix it */
#define NEIGHBOUR_BINS 60.0f /* vertices further apart share no tracks */
#define AFFINITY_CHI2 12.0f  /* at which a vertex's hold on a track has fallen to a quarter */
#define MIN_SEPARATION2 9.0f /* in variances of z; closer vertices are one */

/* On either side. This keeps the time in proportion to the tracks, however many vertices there are.
 */
enum { MAX_NEIGHBOURS = 2 };

typedef struct {
  float x, y, z;
  float var_x, var_y, var_z, cov_xy, cov_xz, cov_yz;
  float n_tracks;
} Vertex;

/* The tracks in order of their nearest peak. Those of peak p start at first[p]. */
typedef struct {
  BeamTracks tracks;
  uint32_t *first;
  float *weight, *total_affinity; /* of each track, in the present pass */
} Groups;

/* A counting sort. The order within a group is left to chance, since all sums are of integers. */
HOT Groups group_by_peak(Block *block, const BeamTracks *tracks, Peaks peaks) {
  const int n = tracks->count;
  Groups groups = {new_beam_tracks(block, n), SCRATCH(block, uint32_t, peaks.count + 1),
                   SCRATCH(block, float, n), SCRATCH(block, float, n)};
  const size_t mark = scratch_mark(block);
  float *border = SCRATCH(block, float, peaks.count);
  int32_t *peak = SCRATCH(block, int32_t, n), *place = SCRATCH(block, int32_t, n);
  FOR_ITEMS(p, peaks.count - 1) border[p] = 0.5f * (peaks.z[p] + peaks.z[p + 1]);
  FOR_ITEMS(p, peaks.count + 1) groups.first[p] = 0;
  block_sync();
  FOR_LANES(t, n) {
    const vmask valid = vfirst(n - t);
    vistore(peak + t, vlower_bound(border, peaks.count - 1, vload(tracks->z + t, valid)), valid);
  }
  block_sync();
  FOR_ITEMS(t, n) place[t] = (int32_t)atomic_add(groups.first + peak[t], 1);
  block_scan(groups.first, groups.first, peaks.count + 1);
  FOR_ITEMS(t, n) copy_beam_track(&groups.tracks, (int)groups.first[peak[t]] + place[t], tracks, t);
  groups.tracks.count = n;
  scratch_release(block, mark);
  return groups;
}

HOT Vertex vertex_at_peak(const Args *a, const Beam *beam, Peaks peaks, int p) {
  const vfloat z = vsplat(peaks.z[p]);
  Vertex vertex;
  memset(&vertex, 0, sizeof vertex);
  vertex.x = LANE(beam_x_at(&beam->line, z), 0);
  vertex.y = LANE(beam_y_at(&beam->line, z), 0);
  vertex.z = peaks.z[p];
  vertex.var_x = vertex.var_y = LANE(beam_variance(a, beam, z), 0);
  vertex.var_z = square(LANE(bin_width(z), 0) / 2);
  vertex.n_tracks = peaks.height[p];
  return vertex;
}

/* How a track passes a vertex. */
typedef struct {
  vfloat dx, dy, chi2;
} Miss;

HOT Miss track_miss(BeamTrack track, vfloat weight, const Vertex *vertex) {
  const vfloat dz = vertex->z - track.z;
  const vfloat dx = vfma(track.tx, dz, track.x - vertex->x);
  const vfloat dy = vfma(track.ty, dz, track.y - vertex->y);
  const Miss miss = {dx, dy, vnorm2(dx, dy) * weight};
  return miss;
}

/* How likely the vertex is to have made such a track: its tails are wide, as scattering's are. */
HOT vfloat affinity(Miss miss, const Vertex *vertex) {
  const vfloat base = vfma(vmin(miss.chi2, vsplat(1e4f)), vsplat(1 / AFFINITY_CHI2), vsplat(1));
  return (vertex->n_tracks + 0.01f) / vsquare(base);
}

/* The furthest peak, going by `step`, that may share tracks with peak p. If q is a neighbour of p,
 * then p is one of q. */
HOT int last_neighbour(Peaks peaks, int p, int step) {
  int last = p;
  for (int n = 0; n < MAX_NEIGHBOURS && last + step >= 0 && last + step < peaks.count;
       n++, last += step) {
    const float z = peaks.z[p], other = peaks.z[last + step];
    if (fabsf(other - z) >= NEIGHBOUR_BINS * LANE(bin_width(vsplat(max_float(z, other))), 0)) break;
  }
  return last;
}

/* Gives each track its weight, and the sum of its affinities to the vertices around it. */
HOT void weigh_tracks(const Groups *groups, Peaks peaks, bool is_first_pass,
                      const Vertex *vertices) {
  FOR_WARPS(p, peaks.count) {
    const int first_rival = last_neighbour(peaks, p, -1), last_rival = last_neighbour(peaks, p, 1);
    const int end = (int)groups->first[p + 1];
    FOR_CANDIDATES(t, groups->first[p], end) {
      const vmask valid = vfirst(end - t);
      const BeamTrack track = load_beam_track(&groups->tracks, t, valid);
      const vfloat slope2 = vnorm2(track.tx, track.ty);
      vfloat variance = vmax(track.variance, (slope2 + 1) * square(BEST_ERROR));
      if (is_first_pass) variance += slope2 * vertices[p].var_z + vertices[p].var_x;
      const vfloat weight = 1 / variance;
      vstore(groups->weight + t, weight, valid);
      if (first_rival == last_rival) continue;
      vfloat total = vsplat(0);
      for (int r = first_rival; r <= last_rival; r++)
        total += affinity(track_miss(track, weight, &vertices[r]), &vertices[r]);
      vstore(groups->total_affinity + t, total, valid);
    }
  }
  block_sync();
}

/* The sums of a least-squares fit, in units of BEST_ERROR. */
enum { WEIGHT, TX, TY, SLOPE2, DX, DY, DZ, TRACKS, SUMS };

HOT void add_tracks(const Args *a, const Groups *groups, int t, vmask valid, const Vertex *vertex,
                    bool has_rivals, float scale, vint sums[SUMS]) {
  const BeamTrack track = load_beam_track(&groups->tracks, t, valid);
  const vfloat weight = vload(groups->weight + t, valid);
  const Miss miss = track_miss(track, weight, vertex);
  const vmask is_near = vand(valid, vlt(miss.chi2, vsplat(a->max_chi2)));
  if (!vany(is_near)) return;

  vfloat share = vsplat(scale);
  if (has_rivals) share *= affinity(miss, vertex) / vload(groups->total_affinity + t, valid);
  share = vselect(is_near, share, vsplat(0));
  const vfloat damping = vsquare(vmax(1 - miss.chi2 * (1 / a->max_chi2), vsplat(0)));
  const vfloat w = share * damping * weight * square(BEST_ERROR), w_mm = w * (1 / BEST_ERROR);
  sums[WEIGHT] += vto_int(w);
  sums[TX] += vto_int(w * track.tx);
  sums[TY] += vto_int(w * track.ty);
  sums[SLOPE2] += vto_int(w * vnorm2(track.tx, track.ty));
  sums[DX] += vto_int(w_mm * miss.dx);
  sums[DY] += vto_int(w_mm * miss.dy);
  sums[DZ] += vto_int(w_mm * vfma(track.tx, miss.dx, track.ty * miss.dy));
  sums[TRACKS] += vto_int(share);
}

/* x and y follow the weighted mean of the tracks, which leaves one equation for z. */
HOT Vertex solve_vertex(Vertex vertex, const float sums[SUMS]) {
  const float prior = square(BEST_ERROR / FREE_RANGE), per_weight = 1 / (sums[WEIGHT] + prior);
  const float mean_tx = sums[TX] * per_weight, mean_ty = sums[TY] * per_weight;
  const float spread = sums[SLOPE2] - mean_tx * sums[TX] - mean_ty * sums[TY];
  const float per_spread = 1 / (max_float(spread, 0) + prior);
  const float step_z = (mean_tx * sums[DX] + mean_ty * sums[DY] - sums[DZ]) * per_spread;
  vertex.x += BEST_ERROR * (sums[DX] * per_weight + mean_tx * step_z);
  vertex.y += BEST_ERROR * (sums[DY] * per_weight + mean_ty * step_z);
  vertex.z += BEST_ERROR * step_z;
  vertex.var_z = square(BEST_ERROR) * per_spread;
  vertex.cov_xz = mean_tx * vertex.var_z;
  vertex.cov_yz = mean_ty * vertex.var_z;
  vertex.cov_xy = mean_tx * vertex.cov_yz;
  vertex.var_x = square(BEST_ERROR) * per_weight + mean_tx * vertex.cov_xz;
  vertex.var_y = square(BEST_ERROR) * per_weight + mean_ty * vertex.cov_yz;
  vertex.n_tracks = sums[TRACKS];
  return vertex;
}

HOT void refit_vertices(const Args *a, const Groups *groups, Peaks peaks, const Vertex *vertices,
                        Vertex *refitted) {
  FOR_WARPS(v, peaks.count) {
    const int first_rival = last_neighbour(peaks, v, -1);
    const int last_rival = last_neighbour(peaks, v, 1);
    const int start = (int)groups->first[first_rival], end = (int)groups->first[last_rival + 1];
    const float scale = SUM_RANGE / (float)(end - start + 1);
    vint lane_sums[SUMS];
    UNROLL for (int s = 0; s < SUMS; s++) lane_sums[s] = visplat(0);
    FOR_CANDIDATES(t, start, end)
      add_tracks(a, groups, t, vfirst(end - t), &vertices[v], first_rival < last_rival, scale,
                 lane_sums);
    float sums[SUMS];
    UNROLL for (int s = 0; s < SUMS; s++) sums[s] = (float)warp_sum(lane_sums[s]) * (1 / scale);
    if (warp_lane() == 0) refitted[v] = solve_vertex(vertices[v], sums);
  }
  block_sync();
}

HOT bool is_sound(const Args *a, const Beam *beam, const Vertex *vertex) {
  const vfloat z = vsplat(vertex->z),
               radius2 = beam_miss2(beam, vsplat(vertex->x), vsplat(vertex->y), z);
  const float max_radius2 = a->max_chi2 * (LANE(beam_variance(a, beam, z), 0) + vertex->var_x);
  return vertex->n_tracks >= a->min_tracks && LANE(radius2, 0) < max_radius2;
}

/* Of two vertices that have moved onto or past each other, the one with more tracks stays. */
HOT bool is_copy(const Vertex *vertices, int v, int other) {
  const float gap = (vertices[other].z - vertices[v].z) * (float)(other - v);
  const float variance = min_float(vertices[v].var_z, vertices[other].var_z);
  const float surplus = vertices[other].n_tracks - vertices[v].n_tracks;
  return (gap < 0 || square(gap) < MIN_SEPARATION2 * variance) &&
         (surplus > 0 || (surplus == 0 && other < v));
}

/* A decay that is taken for a collision would rob its own tracks of their impact parameters, so a
 * small vertex just downstream of a larger one is dropped. */
HOT bool may_be_decay(const Args *a, const Vertex *vertices, int v) {
  if (vertices[v].n_tracks > a->max_decay_tracks) return false;
  for (int u = v - 1; u >= 0 && vertices[v].z - vertices[u].z < a->decay_reach_mm; u--)
    if (vertices[u].n_tracks > a->max_decay_tracks) return true;
  return false;
}

HOT void write_vertices(const Args *a, Block *block, const Beam *beam, const Vertex *vertices,
                        int count) {
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, block->event);
  uint32_t *kept = SCRATCH(block, uint32_t, count), *row = SCRATCH(block, uint32_t, count);
  FOR_ITEMS(v, count) {
    kept[v] = is_sound(a, beam, &vertices[v]) && !may_be_decay(a, vertices, v) &&
              !(v > 0 && is_copy(vertices, v, v - 1)) &&
              !(v + 1 < count && is_copy(vertices, v, v + 1));
  }
  const uint32_t n_kept = block_scan(kept, row, count);
  if (n_kept > pvs.rows) flag_event(block, FLAG_OVERSIZED);
  if (n_kept > pvs.rows) return;
  FOR_ITEMS(v, count) {
    if (!kept[v]) continue;
    const Vertex vertex = vertices[v];
    const uint32_t r = row[v];
    histogram_add(a->x, vertex.x);
    histogram_add(a->y, vertex.y);
    histogram_add(a->z, vertex.z);
    pvs.x[r] = vertex.x;
    pvs.y[r] = vertex.y;
    pvs.z[r] = vertex.z;
    pvs.var_x[r] = vertex.var_x;
    pvs.var_y[r] = vertex.var_y;
    pvs.var_z[r] = vertex.var_z;
    pvs.cov_xy[r] = vertex.cov_xy;
    pvs.cov_xz[r] = vertex.cov_xz;
    pvs.cov_yz[r] = vertex.cov_yz;
    pvs.n_tracks[r] = (int32_t)(vertex.n_tracks + 0.5f);
  }
  if (thread_index() == 0) pvs.counts[0] = n_kept;
}

DEVICE void find_vertices(const Args *a, Block *block) {
  const VeloStates states = OF_EVENT(VeloStates, a->states, block->event);
  const Beam beam = open_beam(a, states);
  const BeamTracks selected = select_beam_tracks(a, block, states, &beam);
  if (selected.count == 0) return;
  const Peaks peaks = find_peaks(a, block, &selected);
  if (peaks.count == 0) return;
  Vertex *vertices = SCRATCH(block, Vertex, peaks.count);
  Vertex *spare = SCRATCH(block, Vertex, peaks.count);
  FOR_ITEMS(p, peaks.count) vertices[p] = vertex_at_peak(a, &beam, peaks, p);
  const Groups groups = group_by_peak(block, &selected, peaks);
  for (int pass = 0; pass < a->iterations; pass++) {
    Vertex *refitted = spare;
    weigh_tracks(&groups, peaks, pass == 0, vertices);
    refit_vertices(a, &groups, peaks, vertices, refitted);
    spare = vertices;
    vertices = refitted;
  }
  write_vertices(a, block, &beam, vertices, peaks.count);
}
KERNEL(find_vertices, 128, 24)

HOST void run(Step *step, Args *a) {
  const Capacity two_tracks_each = {1, 2, 1};
  reserve_rows(step, &a->pvs, &a->states, two_tracks_each);
  LAUNCH(step, find_vertices, a);
  compact_rows(step, &a->pvs);
}
