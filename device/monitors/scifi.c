/* Counts an event's long tracks, and sums the residuals of a few of them in each quarter of a SciFi
 * layer. A track loses its hit in a layer that has moved far, so where it has none, the nearest hit
 * stands in. */
#include "device/model/long_tracks.h"
#include "device/model/monitors.h"
#include "device/model/velo.h"
#include "device/portable/bits.h"

#define ALGORITHM scifi_monitor
#define HELP \
  "Watches long tracks and their residuals for the alarms. The trigger adds it by itself."
#define SIGNATURE                                                 \
  INPUT(SciFiHits, hits, "the hits")                              \
  INPUT(VeloTracks, velo_tracks, "the tracks that were extended") \
  INPUT(LongTracks, tracks, "the long tracks")                    \
  CONDITION(SciFiGeometry, geometry)                              \
  OUTPUT(SciFiSums, sums, "a row for each event")
#include "stream/declare.h"

enum { SAMPLED_TRACKS = 8, NO_ROW = -1 };
#define STRAIGHT_MEV 1e5f /* few particles are faster, but all seem to be without a field */
#define REACH_MM 2.5f     /* for a stand-in: about half the hits' spacing where they are densest */

HOT int quarter_of(int32_t lhcbid) {
  return (int)scifi_mat_slot((uint32_t)lhcbid - SCIFI_LHCBID_TAG) / SCIFI_QUARTER_SLOTS;
}

/* Where the sampled tracks cross each layer: the x at y = 0 of the fibre, as in a hit, and y. */
typedef struct {
  float x[SCIFI_LAYERS][SAMPLED_TRACKS], y[SCIFI_LAYERS][SAMPLED_TRACKS];
  int32_t track[SAMPLED_TRACKS];
} Sample;

/* Tracks may be in order of position, so the sample is spread over them all. They follow the curve
 * of device/model/scifi.h, here expanded about its end. */
HOT void take_sample(const SciFiGeometry *geometry, LongTracks tracks, int n_sampled,
                     Sample *sample) {
  const float fall = SCIFI_FIELD_FALL_PER_MM, end = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM;
  FOR_LANES(i, n_sampled) {
    const vmask valid = vfirst(n_sampled - i);
    const vint t = vto_int((vto_float(viota(i)) + 0.5f) * ((float)tracks.rows / (float)n_sampled));
    const vfloat x = vgather(tracks.end_x, t, valid), tx = vgather(tracks.end_tx, t, valid);
    const vfloat y = vgather(tracks.end_y, t, valid), ty = vgather(tracks.end_ty, t, valid);
    const vfloat bend = vgather(tracks.bend, t, valid);
    vistore(sample->track + i, t, valid);
    for (int layer = 0; layer < SCIFI_LAYERS; layer++) {
      const float upright = geometry->layer_z[layer] - SCIFI_END_Z_MM;
      const vfloat dz = (y + ty * upright) * geometry->layer_dz_dy[layer] + upright;
      const vfloat at_x = x + (tx + bend * ((dz + 3 * end) * fall + 1) * dz) * dz,
                   at_y = y + ty * dz;
      vstore(sample->x[layer] + i, at_x - at_y * geometry->layer_dx_dy[layer], valid);
      vstore(sample->y[layer] + i, at_y, valid);
    }
  }
}

HOT int nearest_hit(SciFiHits hits, int layer, float x, float y) {
  const int group = 2 * layer + (y > 0);
  const int first = GROUP_START(hits, group), end = GROUP_START(hits, group + 1);
  if (first == end) return NO_ROW;
  int row = min_int(first + lower_bound(hits.x + first, end - first, x), end - 1);
  row -= row > first && x - hits.x[row - 1] < hits.x[row] - x;
  return fabsf(hits.x[row] - x) < REACH_MM ? row : (int)NO_ROW;
}

/* A quarter's word has the number of hits in its low byte, and their sum above. Returns the layer.
 */
HOT int add_hit(SciFiHits hits, int row, const Sample *sample, int i, uint32_t *quarters) {
  const int quarter = quarter_of(hits.lhcbid[row]),
            layer = quarter / (SCIFI_QUARTERS / SCIFI_LAYERS);
  const float residual =
      clamp_float(hits.x[row] - sample->x[layer][i], -SCIFI_CLIP_MM, SCIFI_CLIP_MM);
  atomic_add(quarters + quarter, (uint32_t)(int32_t)(residual * MONITOR_UNITS_PER_MM) << 8 | 1);
  return layer;
}

/* They have left a CPU's caches, and it would wait for each in turn. */
HOT void prefetch_hits(SciFiHits hits, const uint16_t *rows) {
  UNROLL for (int h = 0; h < MAX_SCIFI_TRACK_HITS; h++) prefetch(hits.lhcbid + rows[h]),
      prefetch(hits.x + rows[h]);
}

HOT void add_track(SciFiHits hits, LongTracks tracks, const Sample *sample, int i,
                   uint32_t *quarters) {
  const int t = sample->track[i], n_hits = tracks.n_hits[t];
  uint32_t missing = (1U << SCIFI_LAYERS) - 1;
  for (int h = 0; h < n_hits; h++)
    missing &= ~(1U << add_hit(hits, tracks.hits[t][h], sample, i, quarters));
  for (; missing; missing &= missing - 1) {
    const int layer = lowest_bit(missing);
    const int row = nearest_hit(hits, layer, sample->x[layer][i], sample->y[layer][i]);
    if (row != NO_ROW) add_hit(hits, row, sample, i, quarters);
  }
}

DEVICE void sum_event(const Args *a, Block *block) {
  const uint32_t event = block->event;
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, event);
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, event);
  const int n_tracks = (int)tracks.rows, n_sampled = min_int(n_tracks, SAMPLED_TRACKS);
  Sample *sample = SCRATCH(block, Sample, 1);
  uint32_t *quarters = SCRATCH(block, uint32_t, SCIFI_QUARTERS);
  FOR_ITEMS(q, SCIFI_QUARTERS) quarters[q] = 0;
  take_sample(a->geometry, tracks, n_sampled, sample);
  block_sync();
  FOR_ITEMS(i, n_sampled) prefetch_hits(hits, tracks.hits[sample->track[i]]);
  FOR_ITEMS(i, n_sampled) add_track(hits, tracks, sample, i, quarters);
  block_sync();
  FOR_LANES(q, SCIFI_QUARTERS) {
    const vmask valid = vfirst(SCIFI_QUARTERS - q);
    const vint word = viload((const int32_t *)quarters + q, valid);
    vstore_u8(a->sums.sampled[event] + q, word & 0xFF, valid);
    vstore_u16((uint16_t *)a->sums.residuals[event] + q, word >> 8 & 0xFFFF, valid);
  }
  vint bent = visplat(0);
  FOR_LANES(t, n_tracks) {
    const vfloat curvature = vabs(vload(tracks.q_over_p + t, vfirst(n_tracks - t)));
    bent += viselect(vgt(curvature, vsplat(1 / STRAIGHT_MEV)), visplat(1), visplat(0));
  }
  const int32_t n_bent = block_sum(bent);
  if (thread_index() != 0) return;
  a->sums.hits[event] = (int32_t)hits.rows;
  a->sums.velo_tracks[event] = (int32_t)OF_EVENT(VeloTracks, a->velo_tracks, event).rows;
  a->sums.long_tracks[event] = n_tracks;
  a->sums.bent_tracks[event] = n_bent;
}
KERNEL(sum_event, 32, 2)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->sums);
  LAUNCH(step, sum_event, a);
}
