/* Compares two measurements of the same collisions, such as those of the VELO's two halves. A half
 * that is further along x than the geometry says sees every collision that much the other way. */
#include "device/model/pv.h"

/* The first vertex less the second, in mm. */
#define VERTEX_OFFSETS(COLUMN, ARRAY) \
  COLUMN(int32_t, first)              \
  COLUMN(int32_t, second)             \
  COLUMN(float, dx)                   \
  COLUMN(float, dy)                   \
  COLUMN(float, dz)
TABLE(VertexOffsets, VERTEX_OFFSETS, 1)

#define ALGORITHM pv_offsets
#define HELP "Pairs the primary vertices of two lists, and gives the distances between them."
#define SIGNATURE                                                          \
  INPUT(PrimaryVertices, first, "one list")                                \
  INPUT(PrimaryVertices, second, "the other")                              \
  HISTOGRAM(dx, 200, -1, 1, "x of the first vertex less the second's, mm") \
  HISTOGRAM(dy, 200, -1, 1, "y of the first vertex less the second's, mm") \
  HISTOGRAM(dz, 200, -2, 2, "z of the first vertex less the second's, mm") \
  OUTPUT(VertexOffsets, offsets, "a row for each pair")                    \
  ROW_NUMBERS(offsets.first, first)                                        \
  ROW_NUMBERS(offsets.second, second)                                      \
  PROPERTY(float, max_dz_mm, 2, 0, 100, "mm", "between the two")           \
  PROPERTY(int, min_tracks, 8, 0, 1000, "", "of each")
#include "stream/declare.h"

/* For each lane, the vertex of the second list that is nearest in z. Returns where there is one. */
HOT vmask find_partners(const Args *a, PrimaryVertices second, vfloat z, vint *partner) {
  vfloat least = vsplat(a->max_dz_mm);
  for (int v = 0; v < (int)second.rows; v++) {
    if (second.n_tracks[v] < a->min_tracks) continue;
    const vfloat distance = vabs(z - second.z[v]);
    *partner = viselect(vlt(distance, least), visplat(v), *partner);
    least = vmin(distance, least);
  }
  return vlt(least, vsplat(a->max_dz_mm));
}

HOT void add_offset(float *column, Histogram histogram, vfloat offset, Append at) {
  vappend(column, offset, at);
  histogram_add_lanes(histogram, offset, at.keep);
}

DEVICE void pair_up(const Args *a, Block *block) {
  const PrimaryVertices first = OF_EVENT(PrimaryVertices, a->first, block->event);
  const PrimaryVertices second = OF_EVENT(PrimaryVertices, a->second, block->event);
  const VertexOffsets out = OF_EVENT(VertexOffsets, a->offsets, block->event);
  int count = 0;
  FOR_LANES_TOGETHER(v, first.rows) {
    const vmask valid = vfirst((int)first.rows - v);
    const vmask large =
        vand(valid, vige(viload(first.n_tracks + v, valid), visplat(a->min_tracks)));
    const vfloat z = vload(first.z + v, valid);
    vint partner = visplat(0);
    const vmask paired = vand(large, find_partners(a, second, z, &partner));
    const Append at = block_append(paired, &count);
    viappend(out.first, viota(v), at);
    viappend(out.second, partner, at);
    add_offset(out.dx, a->dx, vload(first.x + v, valid) - vgather(second.x, partner, paired), at);
    add_offset(out.dy, a->dy, vload(first.y + v, valid) - vgather(second.y, partner, paired), at);
    add_offset(out.dz, a->dz, z - vgather(second.z, partner, paired), at);
  }
  if (thread_index() == 0) out.counts[0] = (uint32_t)count;
}
KERNEL(pair_up, 64, 0)

HOST void run(Step *step, Args *a) {
  const Capacity one_for_each = {1, 1, 0};
  reserve_rows(step, &a->offsets, &a->first, one_for_each);
  LAUNCH(step, pair_up, a);
  compact_rows(step, &a->offsets);
}
