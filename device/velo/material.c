/* Vertices of collisions with the VELO's own matter, which map its foil and modules.
 *
 * Only tracks that miss the beam are used. Two that cross give a point, and it is a vertex if
 * enough tracks pass through it. The two that are first in the list stand for it, so that it is
 * found once. Its position is that which all its tracks miss least. */
#include "device/fit/vertex.h"
#include "device/model/beamline.h"

/* In mm. `radius` is the distance from the z axis. */
#define MATERIAL_VERTICES(COLUMN, ARRAY) \
  COLUMN(float, x)                       \
  COLUMN(float, y)                       \
  COLUMN(float, z)                       \
  COLUMN(float, radius)                  \
  COLUMN(int32_t, n_tracks)
TABLE(MaterialVertices, MATERIAL_VERTICES, 1)

#define ALGORITHM material_vertices
#define HELP "Finds points that several VELO tracks leave, away from the beam."
#define SIGNATURE                                                                             \
  INPUT(VeloStates, states, "the tracks")                                                     \
  SMALL_CONDITION(Beamline, beamline)                                                         \
  HISTOGRAM_2D(z_by_radius, 155, -550, 1000, 50, 0, 50, "z and radius of the points, mm")     \
  OUTPUT(MaterialVertices, vertices, "the points")                                            \
  PROPERTY(float, min_beam_distance_mm, 3.5f, 0, 100, "mm", "of each track")                  \
  PROPERTY(float, max_doca_mm, 0.3f, 0, 10, "mm", "between two tracks, and from their point") \
  PROPERTY(float, min_opening, 0.02f, 1e-4f, 1, "rad", "between those two, to fix its z")     \
  PROPERTY(int, min_tracks, 3, 2, 100, "", "of a vertex")                                     \
  PROPERTY(int, max_tracks, 1000, 0, 5000, "", "an event with more off the beam is flagged")
#include "stream/declare.h"

/* Where they cross z = 0, and their slopes. */
typedef struct {
  float *x, *y, *tx, *ty;
  int count;
} Tracks;

HOT Tracks tracks_off_beam(const Args *a, Block *block) {
  const VeloStates states = OF_EVENT(VeloStates, a->states, block->event);
  const Beamline beam = event_beam(a->beamline, states);
  const size_t n = states.rows;
  float *cells = SCRATCH(block, float, 4 * n);
  Tracks tracks = {cells, cells + n, cells + 2 * n, cells + 3 * n, 0};
  FOR_LANES_TOGETHER(t, n) {
    const vmask valid = vfirst((int)n - t);
    const vfloat x = vload(states.x + t, valid), tx = vload(states.tx + t, valid);
    const vfloat y = vload(states.y + t, valid), ty = vload(states.ty + t, valid);
    const vfloat z = vload(states.z + t, valid);
    const vfloat miss2 = vnorm2(x - beam_x_at(&beam, z), y - beam_y_at(&beam, z));
    const vmask misses = vand(valid, vgt(miss2, vsplat(square(a->min_beam_distance_mm))));
    const Append at = block_append(misses, &tracks.count);
    vappend(tracks.x, x - tx * z, at);
    vappend(tracks.y, y - ty * z, at);
    vappend(tracks.tx, tx, at);
    vappend(tracks.ty, ty, at);
  }
  block_sync();
  return tracks;
}

/* A track at this z, with the same error for all. */
HOT Trajectory line_of(const Tracks *tracks, int t, vfloat z) {
  const vfloat zero = vsplat(0), one = vsplat(1);
  const Trajectory line = {
      z,
      {tracks->x[t] + tracks->tx[t] * z, vsplat(tracks->tx[t]), one, zero, zero},
      {tracks->y[t] + tracks->ty[t] * z, vsplat(tracks->ty[t]), one, zero, zero}};
  return line;
}

HOT vmask passes(const Args *a, const Tracks *tracks, int t, Vector point) {
  const Vector on = {vsplat(tracks->x[t]), vsplat(tracks->y[t]), vsplat(0)};
  const vfloat distance2 =
      distance2_to_line(point, on, vsplat(tracks->tx[t]), vsplat(tracks->ty[t]));
  return vlt(distance2, vsplat(square(a->max_doca_mm)));
}

/* The lanes hold the tracks from `t` on. Returns those that cross track `other`, and where. */
HOT vmask cross_track(const Args *a, const Tracks *tracks, int t, int other, vmask live,
                      Vector *point) {
  const vfloat x = vload(tracks->x + t, live), tx = vload(tracks->tx + t, live);
  const vfloat y = vload(tracks->y + t, live), ty = vload(tracks->ty + t, live);
  const float other_tx = tracks->tx[other], other_ty = tracks->ty[other];
  const Approach approach = closest_approach(vsplat(0), x - tracks->x[other], y - tracks->y[other],
                                             tx, ty, vsplat(other_tx), vsplat(other_ty));
  point->x = 0.5f * (x + tracks->x[other] + (tx + other_tx) * approach.z);
  point->y = 0.5f * (y + tracks->y[other] + (ty + other_ty) * approach.z);
  point->z = approach.z;
  const vmask open = vgt(vnorm2(tx - other_tx, ty - other_ty), vsplat(square(a->min_opening)));
  return vand(vand(live, open), vlt(approach.distance, vsplat(a->max_doca_mm)));
}

/* Gives each lane the first point on its track that enough tracks pass, and no earlier one. */
HOT vmask find_points(const Args *a, const Tracks *tracks, int t, Vector *found) {
  const vmask valid = vfirst(tracks->count - t);
  vmask has_point = vfirst(0);
  for (int other = t + 1; other < tracks->count; other++) {
    const vmask live = vand(vand(valid, vnot(has_point)), vilt(viota(t), visplat(other)));
    Vector point;
    vmask good = cross_track(a, tracks, t, other, live, &point);
    vint n_tracks = visplat(0);
    for (int k = 0; k < tracks->count && vany(good); k++) {
      const vmask near = passes(a, tracks, k, point);
      good = vand(good, vnot(vand(near, vilt(visplat(k), viota(t)))));
      n_tracks += viselect(near, visplat(1), visplat(0));
    }
    good = vand(good, vige(n_tracks, visplat(a->min_tracks)));
    found->x = vselect(good, point.x, found->x);
    found->y = vselect(good, point.y, found->y);
    found->z = vselect(good, point.z, found->z);
    has_point = vor(has_point, good);
  }
  return has_point;
}

HOT void store_fit(const Args *a, const Tracks *tracks, Vector point, MaterialVertices out,
                   Append at) {
  const vfloat zero = vsplat(0);
  VertexFit fit = {point, {zero, zero, zero}, {zero, zero, zero, zero, zero, zero}, zero, zero, 0};
  vint n_tracks = visplat(0);
  for (int k = 0; k < tracks->count; k++) {
    const vmask near = passes(a, tracks, k, point);
    Trajectory line = line_of(tracks, k, point.z);
    line.x.var_position = line.y.var_position = vselect(near, vsplat(1), vsplat(INFINITY));
    add_line(&fit, line);
    n_tracks += viselect(near, visplat(1), visplat(0));
  }
  const Vector shift = times(inverse(fit.weight), fit.pull);
  const vfloat x = point.x + shift.x, y = point.y + shift.y, z = point.z + shift.z;
  const vfloat radius = vsqrt(vnorm2(x, y));
  vappend(out.x, x, at);
  vappend(out.y, y, at);
  vappend(out.z, z, at);
  vappend(out.radius, radius, at);
  histogram_2d_add_lanes(a->z_by_radius, z, radius, at.keep);
  viappend(out.n_tracks, n_tracks, at);
}

DEVICE void find_vertices(const Args *a, Block *block) {
  const MaterialVertices out = OF_EVENT(MaterialVertices, a->vertices, block->event);
  const Tracks tracks = tracks_off_beam(a, block);
  if (tracks.count > a->max_tracks) flag_event(block, FLAG_OVERSIZED);
  if (tracks.count > a->max_tracks) return;
  int count = 0;
  FOR_LANES_TOGETHER(t, tracks.count) {
    Vector point = {vsplat(0), vsplat(0), vsplat(0)};
    const vmask found = find_points(a, &tracks, t, &point);
    const Append at = block_append(found, &count);
    if (vany(found)) store_fit(a, &tracks, point, out, at);
  }
  if (thread_index() == 0) out.counts[0] = (uint32_t)count;
}
KERNEL(find_vertices, 64, 8)

HOST void run(Step *step, Args *a) {
  const Capacity one_for_each_track = {1, 1, 0};
  reserve_rows(step, &a->vertices, &a->states, one_for_each_track);
  LAUNCH(step, find_vertices, a);
  compact_rows(step, &a->vertices);
}
