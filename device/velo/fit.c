/* A Kalman filter for each VELO track, with scattering at every hit.
 *
 * There is no field to measure the momentum by, so the scattering is that of an assumed transverse
 * momentum. x and y have the same errors and share one covariance. The filter runs once, from the
 * downstream end, and refines the state at that first hit as it goes (a fixed-point smoother). That
 * gives the best state at both ends for one reading of the hits. */
#include "device/model/beamline.h"
#include "device/model/velo.h"

#define ALGORITHM velo_fit
#define HELP "Fits VELO tracks, for their states nearest the beam line and at the end of the VELO."
#define SIGNATURE                                                         \
  INPUT(VeloHits, hits, "the hits")                                       \
  INPUT(VeloTracks, tracks, "the tracks")                                 \
  CONDITION(Beamline, beamline)                                           \
  OUTPUT(VeloStates, states, "a row for each track")                      \
  PROPERTY(float, hit_error_mm, 0.0125f, 1e-3f, 1, "mm", "in x and in y") \
  PROPERTY(float, assumed_pt_mev, 400, 50, 1e5f, "MeV", "transverse momentum, for the scattering")
#include "stream/declare.h"

/* The scattering angle in each projection is this over the momentum, in MeV: for a module with its
 * share of the foil, and for the way from the beam through the foil to the nearest hit. */
#define MODULE_KICK 1.36f
#define FOIL_KICK 1.7f

#define ASSUMPTION_WEIGHT 4.0f     /* of the assumed momentum, in degrees of freedom */
#define MIN_SLOPE2 1e-4f           /* tracks along the beam are not given a higher momentum */
#define FIRST_SLOPE_VARIANCE 1e-4f /* wide, but not so wide that floats lose the first update */
#define MAX_EXTRAPOLATION 2000.0f  /* mm from a track's middle to its point nearest the beam */
#define LAST_COLLISION_Z 250.0f    /* mm; no track flies backward from further downstream */

typedef struct {
  vfloat x, y, z;
} Hit;

typedef struct {
  vfloat x, y, z, tx, ty;
  vfloat var_position, covariance, var_slope;
} State;

/* `link[i][j]` is the covariance of the first state's position (0) or slope (1) with the last's. */
typedef struct {
  State first, last;
  vfloat link[2][2];
  vfloat chi2;
} Filter;

HOT Hit track_hit(VeloHits hits, VeloTracks tracks, int t, vint place, vmask mask) {
  const vint cell = viota(t) * (int)MAX_VELO_TRACK_HITS + place;
  const vint pair = vigather((const int32_t *)tracks.hits, cell >> 1, mask);
  const vint row = pair >> (cell & 1) * 16 & 0xFFFF;
  const Hit hit = {vgather(hits.x, row, mask), vgather(hits.y, row, mask),
                   vgather(hits.z, row, mask)};
  return hit;
}

HOT State transport(State state, vfloat dz) {
  const vfloat covariance = vfma(dz, state.var_slope, state.covariance);
  state.x = vfma(dz, state.tx, state.x);
  state.y = vfma(dz, state.ty, state.y);
  state.z += dz;
  state.var_position = vfma(dz, state.covariance + covariance, state.var_position);
  state.covariance = covariance;
  return state;
}

/* Corrects a state whose position and slope have these covariances with the measured position. */
HOT State correct(State state, vfloat with_position, vfloat with_slope, vfloat weight, vfloat dx,
                  vfloat dy) {
  const vfloat position_gain = with_position * weight, slope_gain = with_slope * weight;
  state.x = vfma(position_gain, dx, state.x);
  state.y = vfma(position_gain, dy, state.y);
  state.tx = vfma(slope_gain, dx, state.tx);
  state.ty = vfma(slope_gain, dy, state.ty);
  state.var_position = vfma(-position_gain, with_position, state.var_position);
  state.covariance = vfma(-position_gain, with_slope, state.covariance);
  state.var_slope = vfma(-slope_gain, with_slope, state.var_slope);
  return state;
}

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

HOT Filter start_filter(Hit first, Hit last, float hit_variance, vmask valid) {
  const vfloat per_z = 1 / vselect(valid, last.z - first.z, vsplat(1)), zero = vsplat(0);
  const State state = {first.x,
                       first.y,
                       first.z,
                       (last.x - first.x) * per_z,
                       (last.y - first.y) * per_z,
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

/* How far along z the state is from its point nearest the beam line. */
HOT vfloat step_to_beam(const Beamline *beam, State state) {
  const vfloat x = state.x - beam_x_at(beam, state.z);
  const vfloat y = state.y - beam_y_at(beam, state.z);
  const vfloat tx = state.tx - beam->tx, ty = state.ty - beam->ty;
  return vclamp(-vfma(x, tx, y * ty) / vnorm2(tx, ty), -MAX_EXTRAPOLATION, MAX_EXTRAPOLATION);
}

HOT State select_state(vmask mask, State a, State b) {
  const State state = {vselect(mask, a.x, b.x),
                       vselect(mask, a.y, b.y),
                       vselect(mask, a.z, b.z),
                       vselect(mask, a.tx, b.tx),
                       vselect(mask, a.ty, b.ty),
                       vselect(mask, a.var_position, b.var_position),
                       vselect(mask, a.covariance, b.covariance),
                       vselect(mask, a.var_slope, b.var_slope)};
  return state;
}

HOT void store_states(const Args *a, VeloStates states, int t, const Filter *filter,
                      vfloat scattering, vmask valid) {
  const vfloat origin_z = filter->last.z + step_to_beam(a->beamline, filter->last);
  const vmask backward = vand(vgt(2 * origin_z, filter->first.z + filter->last.z),
                              vlt(filter->last.z, vsplat(LAST_COLLISION_Z)));
  State nearest = select_state(backward, filter->first, filter->last);
  nearest.var_slope = vfma(scattering, vsplat(square(FOIL_KICK)), nearest.var_slope);
  nearest = transport(nearest, step_to_beam(a->beamline, nearest));
  vstore(states.x + t, nearest.x, valid);
  vstore(states.y + t, nearest.y, valid);
  vstore(states.z + t, nearest.z, valid);
  vstore(states.tx + t, nearest.tx, valid);
  vstore(states.ty + t, nearest.ty, valid);
  vstore(states.var_position + t, nearest.var_position, valid);
  vstore(states.cov_position_slope + t, nearest.covariance, valid);
  vstore(states.var_slope + t, nearest.var_slope, valid);
  vstore_u8(states.backward + t, viselect(backward, visplat(1), visplat(0)), valid);

  const State end = transport(filter->first, VELO_END_Z_MM - filter->first.z);
  vstore(states.end_x + t, end.x, valid);
  vstore(states.end_y + t, end.y, valid);
  vstore(states.end_tx + t, end.tx, valid);
  vstore(states.end_ty + t, end.ty, valid);
}

DEVICE void fit_tracks(const Args *a, Block *block) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  const VeloTracks tracks = OF_EVENT(VeloTracks, a->tracks, block->event);
  const VeloStates states = OF_EVENT(VeloStates, a->states, block->event);
  const float hit_variance = square(a->hit_error_mm);
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const vint n_hits = vload_u8(tracks.n_hits + t, valid);
    Filter filter =
        start_filter(track_hit(hits, tracks, t, visplat(0), valid),
                     track_hit(hits, tracks, t, n_hits - 1, valid), hit_variance, valid);
    const vfloat scattering = scattering_variance(a, filter.first);
    for (int place = 1; vany(vilt(visplat(place), n_hits)); place++) {
      const vmask has_hit = vilt(visplat(place), n_hits);
      add_hit(&filter, track_hit(hits, tracks, t, visplat(place), has_hit), hit_variance, has_hit);
      const vmask goes_on = vilt(visplat(place + 1), n_hits);
      filter.last.var_slope += vselect(goes_on, scattering * square(MODULE_KICK), vsplat(0));
    }
    store_states(a, states, t, &filter, scattering, valid);
    vstore(states.error_scale + t, error_scale(filter.chi2, n_hits), valid);
  }
}
KERNEL(fit_tracks, 128, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->states, &a->tracks);
  LAUNCH(step, fit_tracks, a);
}
