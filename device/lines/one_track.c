/* The one-track line, and the model of a line in C. A track from a heavy flavour decay is hard or
 * far from its primary vertex, and one can make up for the other: with x = pT - alpha in GeV,
 *
 *     x > x0   and   ln(IP chi2 / c) > 1 / (x - x0)^2 + 1.248 (1 - x / 26),
 *
 * where the right side is 0 from x = 26 on. */
#include "device/model/calo.h"
#include "device/model/fitted_tracks.h"

#define ALGORITHM one_track_line
#define HELP "Chooses tracks beyond a boundary in the plane of pT and IP chi2."
#define SIGNATURE                                                                         \
  INPUT(FittedTracks, tracks, "the tracks")                                               \
  INPUT(Selection, among, "those to consider")                                            \
  OPTIONAL_INPUT(ElectronIds, electrons, "if given, pT includes their bremsstrahlung")    \
  OUTPUT(Selection, chosen, "the candidates")                                             \
  OUTPUT(EventList, selected, "the events that have one")                                 \
  SAME_ROWS(among, tracks)                                                                \
  SAME_ROWS(electrons, tracks)                                                            \
  PROPERTY(float, alpha_mev, 0, -1e5f, 1e5f, "MeV", "shifts the boundary: sets the rate") \
  PROPERTY(float, x0_mev, 2000, 0, 1e5f, "MeV", "the least pT - alpha")                   \
  PROPERTY(float, min_ip_chi2, 7.4f, 1e-3f, 1e6f, "", "c, the boundary at high pT")
#include "stream/declare.h"

#define GEV_PER_MEV 1e-3f
#define FLAT_FROM_GEV 26.0f
#define BOUNDARY_SLOPE 1.248f

HOT vmask beyond_boundary(const Args *a, vfloat pt, vfloat ip_chi2) {
  const vfloat x = (pt - a->alpha_mev) * GEV_PER_MEV, excess = x - a->x0_mev * GEV_PER_MEV;
  const vmask hard = vgt(excess, vsplat(0));
  if (!vany(hard)) return hard;
  const vfloat curve = 1 / vsquare(excess) + BOUNDARY_SLOPE * (1 - x / FLAT_FROM_GEV);
  const vfloat boundary = vselect(vlt(x, vsplat(FLAT_FROM_GEV)), curve, vsplat(0));
  return vand(hard, vgt(vlog(ip_chi2 / a->min_ip_chi2), boundary));
}

DEVICE void choose_tracks(const Args *a, Block *block) {
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, block->event);
  const ElectronIds electrons = OF_EVENT(ElectronIds, a->electrons, block->event);
  const Selection among = OF_EVENT(Selection, a->among, block->event);
  const Selection out = OF_EVENT(Selection, a->chosen, block->event);
  const float *pt = electrons.rows ? electrons.corrected_pt : tracks.pt;
  vint counts = visplat(0);
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const vmask pass = beyond_boundary(a, vload(pt + t, valid), vload(tracks.ip_chi2 + t, valid));
    const vint chosen = viselect(pass, vload_u8(among.chosen + t, valid), visplat(0));
    vstore_u8(out.chosen + t, chosen, valid);
    counts += chosen;
  }
  const int count = block_sum(counts);
  if (thread_index() == 0) a->selected.passed[block->event] = (uint8_t)min_int(count, UINT8_MAX);
}
KERNEL(choose_tracks, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->chosen, &a->tracks);
  row_per_event(step, &a->selected);
  LAUNCH(step, choose_tracks, a);
}
