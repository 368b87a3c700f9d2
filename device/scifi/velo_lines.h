/* The VELO tracks that may become long tracks, and how far scattering takes them from their paths.
 */
#pragma once

#include "device/model/long_tracks.h"
#include "device/portable/block.h"
#include "device/scifi/path.h"

/* The VELO tracks that point at the SciFi tracker and are on no long track yet. */
typedef struct {
  int32_t *track;
  float *x, *y, *tx, *ty;
  int count;
} Lines;

DEVICE Lines select_lines(Block *block, const VeloStates *states, const LongTracks *found) {
  const int n = (int)states->rows;
  Lines lines = {SCRATCH(block, int32_t, n), SCRATCH(block, float, n), SCRATCH(block, float, n),
                 SCRATCH(block, float, n),   SCRATCH(block, float, n), 0};
  int32_t *taken = SCRATCH(block, int32_t, n);
  FOR_LANES(i, n) vistore(taken + i, vload_u8(states->backward + i, vfirst(n - i)), vfirst(n - i));
  block_sync();
  FOR_ITEMS(t, found->rows) taken[found->velo_track[t]] = 1;
  block_sync();
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vfloat tx = vload(states->end_tx + i, live), ty = vload(states->end_ty + i, live);
    const vmask inside =
        vand(vlt(vabs(tx), vsplat(PATH_MAX_TX)), vlt(vabs(ty), vsplat(PATH_MAX_TY)));
    const vmask is_free = vand(live, vieq(viload(taken + i, live), visplat(0)));
    const Append at = block_append(vand(inside, is_free), &lines.count);
    const vfloat dz = vsplat(SCIFI_MIDDLE_Z_MM - VELO_END_Z_MM);
    viappend(lines.track, viota(i), at);
    vappend(lines.x, vfma(tx, dz, vload(states->end_x + i, live)), at);
    vappend(lines.y, vfma(ty, dz, vload(states->end_y + i, live)), at);
    vappend(lines.tx, tx, at);
    vappend(lines.ty, ty, at);
  }
  block_sync();
  return lines;
}

HOT Line gather_line(const Lines *lines, vint index, vmask live) {
  const Line line = {vgather(lines->x, index, live), vgather(lines->y, index, live),
                     vgather(lines->tx, index, live), vgather(lines->ty, index, live)};
  return line;
}

/* The errors of a segment about its path, as widths that hold two thirds of the tracks. */
#define TX_ERROR 3e-4f
#define TX_ERROR_PER_MM 2.7e-6f

/* The variance of what has an error of `floor` at infinite momentum, and from scattering an error
 * that grows with the deflection. */
HOT vfloat variance_at(vfloat deflection, float floor, float per_mm) {
  return vfma(deflection * deflection, vsplat(square(per_mm)), vsplat(square(floor)));
}
HOT vfloat tx_variance(vfloat deflection) {
  return variance_at(deflection, TX_ERROR, TX_ERROR_PER_MM);
}
HOT vfloat y_variance(vfloat deflection) { return variance_at(deflection, 1.8f, 0.013f); }
HOT vfloat ty_variance(vfloat deflection) { return variance_at(deflection, 1e-3f, 1e-6f); }
HOT vfloat bend_variance(vfloat deflection) { return variance_at(deflection, 1.6e-7f, 4.8e-10f); }

/* A track that scatters before the magnet is off in y by this much more than in ty. */
#define SCATTERING_ARM_MM 6000.0f
