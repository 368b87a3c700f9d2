/* A Kalman filter for each VELO track, with scattering at every hit.
 *
 * There is no field to measure the momentum by, so the scattering is that of an assumed transverse
 * momentum. x and y have the same errors and share one covariance. The filter runs once, from the
 * downstream end, and refines the state at that first hit as it goes (a fixed-point smoother). That
 * gives the best state at both ends for one reading of the hits.
 *
 * The tracks then say where the beam is (beam.h), and their states are moved to lie nearest it. */
#include "device/velo/beam.h"
#include "device/velo/filter.h"

#define ALGORITHM velo_fit
#define HELP "Fits VELO tracks, for their states nearest the beam line and at the end of the VELO."
#define SIGNATURE                                                                                  \
  INPUT(VeloHits, hits, "the hits")                                                                \
  INPUT(VeloTracks, tracks, "the tracks")                                                          \
  SMALL_CONDITION(Beamline, beamline)                                                              \
  HISTOGRAM(beam_dx, 200, -2, 2, "x of each event's beam less the stated one, mm")                 \
  HISTOGRAM(beam_dy, 200, -2, 2, "y of each event's beam less the stated one, mm")                 \
  OUTPUT(VeloStates, states, "a row for each track")                                               \
  PROPERTY(float, hit_error_mm, 0.0125f, 1e-3f, 1, "mm", "in x and in y")                          \
  PROPERTY(float, assumed_pt_mev, 400, 50, 1e5f, "MeV", "transverse momentum, for the scattering") \
  PROPERTY(float, beam_search_mm, 0.7f, 0, 3, "mm",                                                \
           "the beam is found up to about twice as far off")                                       \
  PROPERTY(float, beam_width_mm, 0.04f, 1e-3f, 10, "mm", "spread of the collisions in x and y")    \
  PROPERTY(float, min_beam_offset_mm, 0.05f, 0, 100, "mm",                                         \
           "nearer than this, the stated beam stands")                                             \
  PROPERTY(float, min_beam_gain, 1.25f, 0, 1e5f, "", "tracks that a moved beam must gain")
#include "stream/declare.h"

#define ASSUMPTION_WEIGHT 4.0f  /* of the assumed momentum, in degrees of freedom */
#define MIN_SLOPE2 1e-4f        /* tracks along the beam are not given a higher momentum */
#define MIN_SHOWN_TRACKS 5      /* on the beam, for an event to enter the histograms */
#define LAST_COLLISION_Z 250.0f /* mm; no track flies backward from further downstream */

/* `link[i][j]` is the covariance of the first state's position (0) or slope (1) with the last's. */
typedef struct {
  State first, last;
  vfloat link[2][2];
  vfloat chi2;
} Filter;

/* Lanes outside the mask stay as they are. */
HOT void add_hit(Filter *filter, Hit hit, float hit_variance, vmask mask) {
  const vfloat dz = vselect(mask, hit.z - filter->last.z, vsplat(0));
  const State predicted = transport(filter->last, dz);
  const vfloat weight = vselect(mask, 1 / (predicted.var_position + hit_variance), vsplat(0));
  const vfloat dx = hit.x - predicted.x, dy = hit.y - predicted.y;
  vfloat with_hit[2];
  UNROLL for (int i = 0; i < 2; i++) {
    with_hit[i] = vfma(dz, filter->link[i][1], filter->link[i][0]);
    const vfloat gain = with_hit[i] * weight;
    filter->link[i][0] = vfma(-gain, predicted.var_position, with_hit[i]);
    filter->link[i][1] = vfma(-gain, predicted.covariance, filter->link[i][1]);
  }
  filter->first = correct(filter->first, with_hit[0], with_hit[1], weight, dx, dy);
  filter->last = correct(predicted, predicted.var_position, predicted.covariance, weight, dx, dy);
  filter->chi2 = vfma(vnorm2(dx, dy), weight, filter->chi2);
}

/* Adding zero turns a slope of -0 into +0. A step outside the mask would do so too, and the number
 * of those steps depends on the tracks in the other lanes. */
HOT Filter start_filter(Hit first, Hit second, float hit_variance, vmask valid) {
  const vfloat per_z = 1 / vselect(valid, second.z - first.z, vsplat(1)), zero = vsplat(0);
  const State state = {first.x,
                       first.y,
                       first.z,
                       vfma(second.x - first.x, per_z, zero),
                       vfma(second.y - first.y, per_z, zero),
                       vsplat(hit_variance),
                       zero,
                       vsplat(FIRST_SLOPE_VARIANCE)};
  const Filter filter = {state, state, {{state.var_position, zero}, {zero, state.var_slope}}, zero};
  return filter;
}

/* The variance of the slope, for a kick of 1 MeV. */
HOT vfloat scattering_variance(const Args *a, State state) {
  const vfloat slope2 = vmax(vnorm2(state.tx, state.ty), vsplat(MIN_SLOPE2));
  return slope2 * (1 + slope2) * (1 / square(a->assumed_pt_mev));
}

/* A track's own kinks say whether it scatters more or less than was assumed. They are weighed
 * against the assumption by their number. */
HOT vfloat error_scale(vfloat chi2, vint n_hits) {
  return (chi2 + ASSUMPTION_WEIGHT) / (vto_float(2 * n_hits - 4) + ASSUMPTION_WEIGHT);
}

HOT void store_nearest(VeloStates states, int t, State nearest, vmask valid) {
  vstore(states.x + t, nearest.x, valid);
  vstore(states.y + t, nearest.y, valid);
  vstore(states.z + t, nearest.z, valid);
  vstore(states.tx + t, nearest.tx, valid);
  vstore(states.ty + t, nearest.ty, valid);
  vstore(states.var_position + t, nearest.var_position, valid);
  vstore(states.cov_position_slope + t, nearest.covariance, valid);
  vstore(states.var_slope + t, nearest.var_slope, valid);
}

HOT void store_states(const Args *a, VeloStates states, int t, const Filter *filter,
                      vfloat scattering, vmask valid) {
  const vfloat origin_z = filter->last.z + step_to_beam(a->beamline, filter->last);
  const vmask backward = vand(vgt(2 * origin_z, filter->first.z + filter->last.z),
                              vlt(filter->last.z, vsplat(LAST_COLLISION_Z)));
  State nearest = select_state(backward, filter->first, filter->last);
  nearest.var_slope = vfma(scattering, vsplat(square(FOIL_KICK)), nearest.var_slope);
  store_nearest(states, t, transport(nearest, step_to_beam(a->beamline, nearest)), valid);
  vstore_u8(states.backward + t, viselect(backward, visplat(1), visplat(0)), valid);

  const State end = transport(filter->first, VELO_END_Z_MM - filter->first.z);
  vstore(states.end_x + t, end.x, valid);
  vstore(states.end_y + t, end.y, valid);
  vstore(states.end_tx + t, end.tx, valid);
  vstore(states.end_ty + t, end.ty, valid);
}

/* The stated beam stands unless the event's tracks clearly prefer another. */
HOT BeamFit find_beam(const Args *a, Block *block, VeloStates states) {
  const Chords chords = new_chords(block, (int)states.rows);
  FOR_LANES(t, chords.count) {
    const vmask valid = vfirst(chords.count - t);
    const vfloat z = vload(states.z + t, valid);
    store_chord(&chords, t, vload(states.x + t, valid) - beam_x_at(a->beamline, z),
                vload(states.y + t, valid) - beam_y_at(a->beamline, z), vload(states.tx + t, valid),
                vload(states.ty + t, valid),
                vload(states.var_position + t, valid) * vload(states.error_scale + t, valid));
  }
  const BeamFit stated = count_on_stated_beam(&chords, a->beam_width_mm);
  const BeamFit found = search_for_beam(&chords, a->beam_width_mm, a->beam_search_mm);
  if (found.n_tracks >= MIN_SHOWN_TRACKS) {
    histogram_add_once(a->beam_dx, found.dx);
    histogram_add_once(a->beam_dy, found.dy);
  }
  const bool is_better = found.n_tracks > stated.n_tracks + a->min_beam_gain &&
                         square(found.dx) + square(found.dy) > square(a->min_beam_offset_mm);
  return is_better ? found : stated;
}

HOT void move_to_beam(const Args *a, VeloStates states, BeamFit found) {
  const Beamline beam = moved_beam(a->beamline, found.dx, found.dy);
  FOR_LANES(t, states.rows) {
    const vmask valid = vfirst((int)states.rows - t);
    vstore(states.beam_dx + t, vsplat(found.dx), valid);
    vstore(states.beam_dy + t, vsplat(found.dy), valid);
    if (found.dx == 0 && found.dy == 0) continue;
    const State state = {vload(states.x + t, valid),
                         vload(states.y + t, valid),
                         vload(states.z + t, valid),
                         vload(states.tx + t, valid),
                         vload(states.ty + t, valid),
                         vload(states.var_position + t, valid),
                         vload(states.cov_position_slope + t, valid),
                         vload(states.var_slope + t, valid)};
    store_nearest(states, t, transport(state, step_to_beam(&beam, state)), valid);
  }
}

DEVICE void fit_tracks(const Args *a, Block *block) {
  const PointColumns hits = hit_columns(block, OF_EVENT(VeloHits, a->hits, block->event));
  const VeloTracks tracks = OF_EVENT(VeloTracks, a->tracks, block->event);
  const VeloStates states = OF_EVENT(VeloStates, a->states, block->event);
  const float hit_variance = square(a->hit_error_mm);
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const vint n_hits = vload_u8(tracks.n_hits + t, valid);
    const PointIndices cells = hit_cells(viselect(valid, viota(t), visplat(0)), visplat(0));
    const Hit second = track_hit(hits, tracks, cells, 1, valid);
    Filter filter =
        start_filter(track_hit(hits, tracks, cells, 0, valid), second, hit_variance, valid);
    add_hit(&filter, second, hit_variance, valid);
    const vfloat scattering = scattering_variance(a, filter.first);
    for (int place = 2; vany(vilt(visplat(place), n_hits)); place++) {
      const vmask has_hit = vilt(visplat(place), n_hits);
      filter.last.var_slope += vselect(has_hit, scattering * square(MODULE_KICK), vsplat(0));
      add_hit(&filter, track_hit(hits, tracks, cells, place, has_hit), hit_variance, has_hit);
    }
    store_states(a, states, t, &filter, scattering, valid);
    vstore(states.error_scale + t, error_scale(filter.chi2, n_hits), valid);
  }
  if (tracks.rows) move_to_beam(a, states, find_beam(a, block, states));
}
KERNEL(fit_tracks, 256, 8)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->states, &a->tracks);
  LAUNCH(step, fit_tracks, a);
}
