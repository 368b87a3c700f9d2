/* A Kalman filter over the VELO hits of each long track, towards the beam line.
 *
 * The momentum from the magnet sets the scattering at each hit, and the slight bending in the
 * fringe field. Hits behind the VELO add nothing to the state at the beam line: the material
 * between leaves them too uncertain. */
#include "device/fit/kinematics.h"
#include "device/model/field.h"
#include "device/model/long_tracks.h"
#include "device/velo/filter.h"

#define ALGORITHM track_fit
#define HELP "Fits long tracks, for their states at the beam line and their impact parameters."
#define SIGNATURE                                                                                 \
  INPUT(VeloHits, velo_hits, "the VELO hits")                                                     \
  INPUT(VeloTracks, velo_tracks, "the VELO tracks")                                               \
  INPUT(LongTracks, long_tracks, "the tracks to fit")                                             \
  INPUT(PrimaryVertices, pvs, "the vertices that impact parameters refer to")                     \
  SMALL_CONDITION(Beamline, beamline)                                                             \
  CONDITION(MagneticField, field)                                                                 \
  HISTOGRAM(occupancy, 100, 0, 300, "long tracks an event")                                       \
  COUNTER(without_pv, "events with long tracks but no primary vertex")                            \
  OUTPUT(FittedTracks, tracks, "a row for each long track")                                       \
  ROW_NUMBERS(tracks.pv, pvs)                                                                     \
  PROPERTY(float, hit_error_mm, 0.0125f, 1e-3f, 1, "mm", "in x and in y")                         \
  PROPERTY(float, foil_kick_mev, 2.1f, 0, 100, "MeV", "scattering before the first hit, times p") \
  PROPERTY(float, momentum_error, 0.006f, 0, 1, "", "relative, from scattering")                  \
  PROPERTY(float, curvature_error, 4e-8f, 0, 1, "1/MeV", "of q/p, from the hits' resolution")
#include "stream/declare.h"

#define MIN_CURVATURE 1e-7f /* 1/MeV */

/* The variance of the slope for a kick of 1 MeV, taking the particle as a pion. An inclined track
 * meets more material, and an angle changes its slope by more. */
HOT vfloat scattering_variance(State state, vfloat q_over_p) {
  const vfloat per_p2 = vsquare(vmax(vabs(q_over_p), vsplat(MIN_CURVATURE)));
  const vfloat per_beta2 = vfma(per_p2, vsplat(square(PION_MASS_MEV)), vsplat(1));
  return per_p2 * per_beta2 * vsquare(1 + vnorm2(state.tx, state.ty));
}

/* By on the axis, at the nearest plane of the field's grid. */
HOT vfloat fringe_field(const MagneticField *field, vfloat z) {
  const vfloat plane = vclamp((z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z) + 0.5f, 0, FIELD_PLANES - 1);
  const int floats_per_plane = sizeof field->node[0] / sizeof(float);
  return vgather((const float *)field->node + 1, vto_int(plane) * floats_per_plane, vall());
}

HOT State follow(const Args *a, State state, vfloat q_over_p, vfloat dz) {
  const vfloat by = fringe_field(a->field, vfma(dz, vsplat(0.5f), state.z));
  const vfloat bend = -MEV_PER_TESLA_MM * q_over_p * by * dz;
  state = transport(state, dz);
  state.x = vfma(0.5f * dz, bend, state.x);
  state.tx += bend;
  return state;
}

HOT State first_state(const Args *a, Hit first, Hit last, vmask valid) {
  const vfloat per_z = 1 / vselect(valid, last.z - first.z, vsplat(1));
  const State state = {first.x,
                       first.y,
                       first.z,
                       (last.x - first.x) * per_z,
                       (last.y - first.y) * per_z,
                       vsplat(square(a->hit_error_mm)),
                       vsplat(0),
                       vsplat(FIRST_SLOPE_VARIANCE)};
  return state;
}

/* The stated beam, moved to the mean place of the event's vertices. */
HOT Beamline beam_through(const Beamline *stated, PrimaryVertices pvs) {
  float dx = 0, dy = 0;
  for (uint32_t v = 0; v < pvs.rows; v++) {
    dx += pvs.x[v] - LANE(beam_x_at(stated, vsplat(pvs.z[v])), 0);
    dy += pvs.y[v] - LANE(beam_y_at(stated, vsplat(pvs.z[v])), 0);
  }
  const float count = (float)max_int((int)pvs.rows, 1);
  return moved_beam(stated, dx / count, dy / count);
}

DEVICE void fit_tracks(const Args *a, Block *block) {
  const VeloTracks velo = OF_EVENT(VeloTracks, a->velo_tracks, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->long_tracks, block->event);
  const PrimaryVertices pvs = OF_EVENT(PrimaryVertices, a->pvs, block->event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, block->event);
  histogram_add_once(a->occupancy, (float)found.rows);
  if (thread_index() == 0 && found.rows && !pvs.rows) counter_add(a->without_pv, 1);
  if (found.rows == 0) return;
  const PointColumns hits = hit_columns(block, OF_EVENT(VeloHits, a->velo_hits, block->event));
  int32_t *hit_counts = SCRATCH(block, int32_t, found.rows);
  FOR_ITEMS(t, found.rows) hit_counts[t] = velo.n_hits[found.velo_track[t]];
  block_sync();
  const Beamline beam = beam_through(a->beamline, pvs);

  FOR_LANES(t, found.rows) {
    const vmask valid = vfirst((int)found.rows - t);
    const vint row = viload(found.velo_track + t, valid), n_hits = viload(hit_counts + t, valid);
    const vfloat q_over_p = vload(found.q_over_p + t, valid);
    const PointIndices cells = hit_cells(row, visplat(0));
    const PointIndices last_cells = hit_cells(row, vimax(n_hits - 1, visplat(0)));
    State state = first_state(a, track_hit(hits, velo, cells, 0, valid),
                              track_hit(hits, velo, last_cells, 0, valid), valid);
    const vfloat scattering = scattering_variance(state, q_over_p);
    vfloat chi2 = vsplat(0);
    for (int place = 1; vany(vilt(visplat(place), n_hits)); place++) {
      const vmask has_hit = vilt(visplat(place), n_hits);
      const Hit hit = track_hit(hits, velo, cells, place, has_hit);
      State next = follow(a, state, q_over_p, hit.z - state.z);
      const vfloat weight = 1 / (next.var_position + square(a->hit_error_mm));
      const vfloat dx = hit.x - next.x, dy = hit.y - next.y;
      next = correct(next, next.var_position, next.covariance, weight, dx, dy);
      const vmask goes_on = vilt(visplat(place + 1), n_hits);
      const vfloat kick2 =
          vselect(goes_on, vsplat(square(MODULE_KICK)), vsplat(square(a->foil_kick_mev)));
      next.var_slope = vfma(scattering, kick2, next.var_slope);
      state = select_state(has_hit, next, state);
      chi2 = vselect(has_hit, vfma(vnorm2(dx, dy), weight, chi2), chi2);
    }
    state = follow(a, state, q_over_p, step_to_beam(&beam, state));

    const Trajectory line = {
        state.z,
        {state.x, state.tx, state.var_position, state.covariance, state.var_slope},
        {state.y, state.ty, state.var_position, state.covariance, state.var_slope}};
    store_track(tracks, t, line, q_over_p, pvs, valid);
    vstore(tracks.var_q_over_p + t,
           vnorm2(q_over_p * a->momentum_error, vsplat(a->curvature_error)), valid);
    vstore(tracks.chi2 + t, chi2, valid);
    vstore(tracks.ndf + t, vto_float(2 * n_hits - 4), valid);
    vstore(tracks.ghost_score + t, vload(found.ghost_score + t, valid), valid);
  }
}
KERNEL(fit_tracks, 128, 2)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->tracks, &a->long_tracks);
  LAUNCH(step, fit_tracks, a);
}
