/* Finds collisions with residual gas anywhere along the beam line, for imaging the beams. They are
 * too far out and have too few tracks for the vertex finder, so tracks are only counted, in a
 * histogram of where they pass the beam. A stretch is two neighbouring bins. */
#include "device/model/beamline.h"
#include "device/model/crossings.h"
#include "device/model/velo.h"

#define ALGORITHM beam_activity
#define HELP "Counts the most VELO tracks that leave one stretch of the beam line."
#define SIGNATURE                                                                            \
  INPUT(VeloStates, states, "the tracks")                                                    \
  SMALL_CONDITION(Beamline, beamline)                                                        \
  OUTPUT(BeamActivity, activity, "a row for each event")                                     \
  PROPERTY(float, max_distance_mm, 3, 0, 100, "mm", "of a track from the beam")              \
  PROPERTY(float, max_z_mm, 3000, 1, 1e4f, "mm", "on either side; a stretch is 1/256 of it") \
  PROPERTY(float, centre_mm, 250, 0, 1e4f, "mm", "the half length of the central region")
#include "stream/declare.h"

enum { BINS = 1024 };

DEVICE void fill_histogram(const Args *a, VeloStates states, uint32_t *counts) {
  FOR_ITEMS(bin, BINS + 1) counts[bin] = 0;
  block_sync();
  const Beamline beam = event_beam(a->beamline, states);
  FOR_LANES(t, states.rows) {
    const vmask valid = vfirst((int)states.rows - t);
    const vfloat z = vload(states.z + t, valid);
    const vfloat distance2 = vnorm2(vload(states.x + t, valid) - beam_x_at(&beam, z),
                                    vload(states.y + t, valid) - beam_y_at(&beam, z));
    const vmask close = vand(vlt(distance2, vsplat(square(a->max_distance_mm))),
                             vand(valid, vlt(vabs(z), vsplat(a->max_z_mm))));
    const vint bins =
        vicompress(vto_int(vclamp((z / a->max_z_mm + 1) * (0.5f * BINS), 0, BINS - 1)), close);
    for (int lane = 0; lane < vcount(close); lane++) atomic_add(counts + LANE(bins, lane), 1);
  }
  block_sync();
}

DEVICE int busiest_stretch(const uint32_t *counts, int first_bin, int end_bin) {
  vint most = visplat(0);
  FOR_LANES(i, end_bin - first_bin) {
    const vmask valid = vfirst(end_bin - first_bin - i);
    const int32_t *bins = (const int32_t *)counts + first_bin + i;
    most = vimax(most, viload(bins, valid) + viload(bins + 1, valid));
  }
  return -block_min_int(-most);
}

DEVICE void count_tracks(const Args *a, Block *block) {
  uint32_t *counts = SCRATCH(block, uint32_t, BINS + 1);
  fill_histogram(a, OF_EVENT(VeloStates, a->states, block->event), counts);
  const int half = (int)(min_float(a->centre_mm / a->max_z_mm, 1) * (0.5f * BINS));
  /* A stretch that straddles an edge of the centre belongs to the centre. */
  const int centre_first = max_int(BINS / 2 - half - 1, 0), centre_end = BINS / 2 + half;
  const int upstream = busiest_stretch(counts, 0, centre_first);
  const int centre = busiest_stretch(counts, centre_first, centre_end);
  const int downstream = busiest_stretch(counts, centre_end, BINS);
  if (thread_index() != 0) return;
  a->activity.upstream[block->event] = upstream;
  a->activity.centre[block->event] = centre;
  a->activity.downstream[block->event] = downstream;
}
KERNEL(count_tracks, 128, 5)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->activity);
  LAUNCH(step, count_tracks, a);
}
