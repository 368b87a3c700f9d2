/* Counts an event's VELO hits, tracks and tracks in vertices, and sums how the tracks of each half
 * miss its largest vertex. Both halves see the same collisions, so wherever the beam is, they miss
 * it alike unless one of them has moved. */
#include "device/model/velo.h"
#include "device/model/monitors.h"
#include "device/model/pv.h"

#define ALGORITHM velo_monitor
#define HELP "Watches VELO tracks and vertices for the alarms. The trigger adds it by itself."
#define SIGNATURE                                               \
  INPUT(VeloHits, hits, "the hits")                             \
  INPUT(VeloTracks, tracks, "the tracks")                       \
  OPTIONAL_INPUT(VeloStates, states, "their states")            \
  OPTIONAL_INPUT(PrimaryVertices, pvs, "the vertices of those") \
  OUTPUT(VeloSums, sums, "a row for each event")
#include "stream/declare.h"

#define CLEAR_COSINE 0.5f        /* nearer the vertical, a track may cross both halves */
#define FIRST_HIT_RADIUS_MM 7.5f /* typically; the sensors begin at 5.1 */
#define LEAST_LENGTH 1e-4f
#define STEEP_SLOPE 0.06f /* such a track gives z to better than a millimetre */
#define Z_REACH_MM 4.0f   /* a tenth of the luminous region's spread */

typedef struct {
  vint of[HALF_SUMS];
  vfloat cosine;
} Terms;

HOT vint in_microns(vfloat mm) { return vto_int(mm * MONITOR_UNITS_PER_MM); }

typedef struct {
  vfloat cosine, sine, per_length;
} Direction;

HOT Direction direction_of(vfloat x, vfloat y) {
  const vfloat per_length = 1 / vsqrt(vmax(vnorm2(x, y), vsplat(square(LEAST_LENGTH))));
  const Direction direction = {vclamp(x * per_length, -1, 1), vclamp(y * per_length, -1, 1),
                               per_length};
  return direction;
}

/* The azimuth is taken where the track is measured, at about its first hit. That of its slope has
 * an error that goes with its miss, which would look like a shift. */
HOT Terms terms_of(VeloStates states, int t, vmask valid, PrimaryVertices pvs, int pv) {
  const vmask backward = vine(vload_u8(states.backward + t, valid), visplat(0));
  const vfloat sign = vselect(backward, vsplat(-1), vsplat(1));
  const Direction own = direction_of(vload(states.tx + t, valid), vload(states.ty + t, valid));
  const vfloat dx = vload(states.x + t, valid) - pvs.x[pv];
  const vfloat dy = vload(states.y + t, valid) - pvs.y[pv];
  const Direction hit = direction_of(dx + sign * own.cosine * FIRST_HIT_RADIUS_MM,
                                     dy + sign * own.sine * FIRST_HIT_RADIUS_MM);
  const vfloat d = vclamp((dx * own.sine - dy * own.cosine) * sign, -VELO_CLIP_MM, VELO_CLIP_MM);
  const vfloat dz =
      vload(states.z + t, valid) - pvs.z[pv] - (dx * own.cosine + dy * own.sine) * own.per_length;
  const vmask steep =
      vand(vlt(own.per_length, vsplat(1 / STEEP_SLOPE)), vlt(vabs(dz), vsplat(Z_REACH_MM)));
  Terms terms;
  terms.cosine = hit.cosine;
  terms.of[HALF_TRACKS] = visplat(1);
  terms.of[HALF_SIN2] = vto_int(vsquare(hit.sine) * 1000);
  terms.of[HALF_D_SIN] = in_microns(d * hit.sine);
  terms.of[HALF_D_COS] = in_microns(d * hit.cosine);
  terms.of[HALF_STEEP_TRACKS] = viselect(steep, visplat(1), visplat(0));
  terms.of[HALF_DZ] =
      viselect(steep, in_microns(vclamp(dz, -VELO_Z_CLIP_MM, VELO_Z_CLIP_MM)), visplat(0));
  return terms;
}

DEVICE void sum_halves(const Args *a, uint32_t event, PrimaryVertices pvs, int pv) {
  const VeloStates states = OF_EVENT(VeloStates, a->states, event);
  vint sums[2 * HALF_SUMS];
  UNROLL for (int s = 0; s < 2 * HALF_SUMS; s++) sums[s] = visplat(0);
  FOR_LANES(t, states.rows) {
    const vmask valid = vfirst((int)states.rows - t);
    const Terms terms = terms_of(states, t, valid, pvs, pv);
    UNROLL for (int s = 0; s < 2 * HALF_SUMS; s++) {
      const vfloat cosine = s < HALF_SUMS ? -terms.cosine : terms.cosine;
      const vmask own = vand(valid, vgt(cosine, vsplat(CLEAR_COSINE)));
      sums[s] += viselect(own, terms.of[s % HALF_SUMS], visplat(0));
    }
  }
  UNROLL for (int s = 0; s < 2 * HALF_SUMS; s++) {
    const int32_t sum = block_sum(sums[s]);
    if (thread_index() == 0) a->sums.halves[event][s] = sum;
  }
}

DEVICE void sum_event(const Args *a, Block *block) {
  const uint32_t event = block->event;
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, event);
  int largest = 0, vertex_tracks = 0;
  for (int pv = 0; pv < (int)pvs.rows; pv++) {
    vertex_tracks += pvs.n_tracks[pv];
    if (pvs.n_tracks[pv] > pvs.n_tracks[largest]) largest = pv;
  }
  if (pvs.rows) sum_halves(a, event, pvs, largest);
  if (thread_index() != 0) return;
  a->sums.hits[event] = (int32_t)OF_EVENT(VeloHits, a->hits, event).rows;
  a->sums.tracks[event] = (int32_t)OF_EVENT(VeloTracks, a->tracks, event).rows;
  a->sums.vertex_tracks[event] = vertex_tracks;
}
KERNEL(sum_event, 64, 0)

HOST void run(Step *step, Args *a) {
  row_per_event(step, &a->sums);
  LAUNCH(step, sum_event, a);
}
