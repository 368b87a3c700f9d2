/* The Kalman fit of each long track, from the SciFi tracker to the beam line.
 *
 * A filter goes over the VELO hits, towards the beam line. The track's first momentum sets the
 * scattering at each hit, and the slight bending in the fringe field. On the way it smooths the
 * state at the hit where it began, from which momentum.h goes on to the UT and the SciFi tracker.
 *
 * Their hits are not fed back to the state at the beam line. RICH 1 scatters too much for them to
 * add to it, and a kink there or a wrong match would give a prompt track an impact parameter. */
#include "device/fit/kinematics.h"
#include "device/fit/momentum.h"
#include "device/model/field.h"

#define ALGORITHM track_fit
#define HELP \
  "Fits long tracks, for their momenta, their states at the beam line and impact parameters."
#define SIGNATURE                                                                                 \
  INPUT(VeloHits, velo_hits, "the VELO hits")                                                     \
  INPUT(VeloTracks, velo_tracks, "the VELO tracks")                                               \
  INPUT(LongTracks, long_tracks, "the tracks to fit")                                             \
  OPTIONAL_INPUT(SciFiHits, scifi_hits, "without them, a track keeps the momentum that it has")   \
  OPTIONAL_INPUT(TrackStrips, ut_strips, "the tracks' UT hits")                                   \
  INPUT(PrimaryVertices, pvs, "the vertices that impact parameters refer to")                     \
  SMALL_CONDITION(Beamline, beamline)                                                             \
  CONDITION(MagneticField, field)                                                                 \
  CONDITION(SciFiGeometry, scifi)                                                                 \
  SMALL_CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                \
  HISTOGRAM(occupancy, 100, 0, 300, "long tracks an event")                                       \
  COUNTER(without_pv, "events with long tracks but no primary vertex")                            \
  OUTPUT(FittedTracks, tracks, "a row for each long track")                                       \
  OUTPUT(WholeFits, fits, "likewise")                                                             \
  SAME_ROWS(ut_strips, long_tracks)                                                               \
  ROW_NUMBERS(tracks.pv, pvs)                                                                     \
  PROPERTY(float, hit_error_mm, 0.0125f, 1e-3f, 1, "mm", "in x and in y")                         \
  PROPERTY(float, foil_kick_mev, 2.1f, 0, 100, "MeV", "scattering before the first hit, times p") \
  PROPERTY(float, energy_loss_mev, 21, 0, 1e3f, "MeV", "from the beam to the magnet's middle")    \
  PROPERTY(float, max_hit_chi2, 16, 1, 1e9f, "", "a UT or SciFi hit that adds more is left out")  \
  PROPERTY(float, max_ut_chi2, 25, 0, 1e9f, "", "all UT hits are, if together they add more")     \
  PROPERTY(float, max_velo_chi2, 30, 1, 1e9f, "", "one VELO hit that adds more is left out")      \
  PROPERTY(float, momentum_error, 0.006f, 0, 1, "",                                               \
           "relative, of a momentum that is not refitted")                                        \
  PROPERTY(float, curvature_error, 4e-8f, 0, 1, "1/MeV", "of its q/p, from the hits' resolution")
#include "stream/declare.h"

#define MIN_CURVATURE 1e-7f /* 1/MeV */
#define MAX_CHI2 1e6f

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

/* `link[i][j]` is the covariance of the outer state's position (0) or slope (1) with the inner's.
 */
typedef struct {
  State inner, outer;
  vfloat link[2][2];
  vfloat scattering, chi2;
  vmask has_outlier;
} VeloFit;

/* A line needs two hits, and an outlier is known only by three that agree. It adds the greatest
 * chi2 allowed, so that a cut on the chi2 still sees it. */
HOT void add_velo_hit(const Args *a, VeloFit *fit, Hit hit, vfloat q_over_p, int place,
                      vint n_hits) {
  enum { FIRST_JUDGED = 3 };
  const vmask has_hit = vilt(visplat(place), n_hits);
  const vfloat dz = vselect(has_hit, hit.z - fit->inner.z, vsplat(0));
  State next = follow(a, fit->inner, q_over_p, dz);
  const vfloat variance = next.var_position + square(a->hit_error_mm), full_weight = 1 / variance;
  const vfloat dx = hit.x - next.x, dy = hit.y - next.y;
  const vfloat chi2 = vnorm2(dx, dy) * full_weight, most = vsplat(a->max_velo_chi2);
  const vmask judged = place < FIRST_JUDGED ? vnot(vall()) : vand(has_hit, vnot(fit->has_outlier));
  const vmask outlier = vand(judged, vgt(vnorm2(dx, dy), most * variance));
  const vfloat weight = vselect(vand(has_hit, vnot(outlier)), full_weight, vsplat(0));
  vfloat with_hit[2];
  UNROLL for (int i = 0; i < 2; i++) {
    with_hit[i] = vfma(dz, fit->link[i][1], fit->link[i][0]);
    const vfloat gain = with_hit[i] * weight;
    fit->link[i][0] = vfma(-gain, next.var_position, with_hit[i]);
    fit->link[i][1] = vfma(-gain, next.covariance, fit->link[i][1]);
  }
  fit->outer = correct(fit->outer, with_hit[0], with_hit[1], weight, dx, dy);
  next = correct(next, next.var_position, next.covariance, weight, dx, dy);
  const vmask goes_on = vilt(visplat(place + 1), n_hits);
  const vfloat kick2 =
      vselect(goes_on, vsplat(square(MODULE_KICK)), vsplat(square(a->foil_kick_mev)));
  next.var_slope = vfma(fit->scattering, kick2, next.var_slope);
  fit->inner = select_state(has_hit, next, fit->inner);
  fit->chi2 = vselect(has_hit, fit->chi2 + vselect(outlier, most, chi2), fit->chi2);
  fit->has_outlier = vor(fit->has_outlier, outlier);
}

HOT VeloFit fit_velo_hits(const Args *a, PointColumns hits, VeloTracks velo, vint row, vint n_hits,
                          vfloat q_over_p, vmask valid) {
  const PointIndices cells = hit_cells(row, visplat(0));
  const PointIndices last_cells = hit_cells(row, vimax(n_hits - 1, visplat(0)));
  const State start = first_state(a, track_hit(hits, velo, cells, 0, valid),
                                  track_hit(hits, velo, last_cells, 0, valid), valid);
  const vfloat zero = vsplat(0);
  VeloFit fit = {start,
                 start,
                 {{start.var_position, zero}, {zero, start.var_slope}},
                 scattering_variance(start, q_over_p),
                 zero,
                 vnot(vall())};
  for (int place = 1; vany(vilt(visplat(place), n_hits)); place++) {
    const Hit hit = track_hit(hits, velo, cells, place, vilt(visplat(place), n_hits));
    add_velo_hit(a, &fit, hit, q_over_p, place, n_hits);
  }
  return fit;
}

/* Returns q/p at the beam line, and stores its variance and how well the whole track fits. The
 * polynomials fail for the few tracks that curl far out, which keep their first value. */
HOT vfloat refit_momentum(const Args *a, const OuterHits *outer, uint32_t event, int t, vmask valid,
                          const VeloFit *velo, vfloat first, vfloat velo_ndf) {
  const float max_change = 0.15f, max_change_per_mev = 1e-6f, model_error = 1.5e-3f;
  const LongTracks found = OF_EVENT(LongTracks, a->long_tracks, event);
  const WholeFits fits = OF_EVENT(WholeFits, a->fits, event);
  vfloat q_over_p = first, variance = vnorm2(first * a->momentum_error, vsplat(a->curvature_error));
  vfloat chi2 = velo->chi2, ndf = velo_ndf,
         outliers = vselect(velo->has_outlier, vsplat(1), vsplat(0));
  if (outer->fibres) {
    const float sign = -a->field->polarity;
    const Momentum m =
        fit_momentum(outer, &found, t, valid, velo->outer, first * sign, velo->scattering);
    const vfloat refitted =
        m.curvature * sign / vfma(vabs(m.curvature), vsplat(a->energy_loss_mev), vsplat(1));
    const vmask sound = vlt(vabs(refitted - first), max_change * vabs(first) + max_change_per_mev);
    q_over_p = vselect(sound, refitted, first);
    variance = vselect(sound, m.variance + vsquare(model_error * refitted), variance);
    chi2 = vmin(chi2 + m.chi2, vsplat(MAX_CHI2));
    ndf += m.hits - 1;
    outliers += m.outliers;
  }
  vstore(OF_EVENT(FittedTracks, a->tracks, event).var_q_over_p + t, variance, valid);
  vstore(fits.whole_chi2 + t, chi2, valid);
  vstore(fits.whole_ndf + t, ndf, valid);
  vstore(fits.outliers + t, outliers, valid);
  return q_over_p;
}

HOT OuterHits outer_hits(const Args *a, Block *block, const LongTracks *found) {
  const SciFiHits scifi = OF_EVENT(SciFiHits, a->scifi_hits, block->event);
  const int room = ((int)found->rows + LANES - 1) / LANES * LANES;
  const OuterHits outer = {a->path,
                           a->scifi,
                           OF_EVENT(TrackStrips, a->ut_strips, block->event),
                           scifi.rows ? fibres_by_layer(block, found, &scifi, room) : NULL,
                           room,
                           a->max_hit_chi2,
                           a->max_ut_chi2};
  return outer;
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
  const OuterHits outer = outer_hits(a, block, &found);
  block_sync();
  const Beamline beam = beam_through(a->beamline, pvs);

  FOR_LANES(t, found.rows) {
    const vmask valid = vfirst((int)found.rows - t);
    const vint row = viload(found.velo_track + t, valid), n_hits = viload(hit_counts + t, valid);
    const vfloat first = vload(found.q_over_p + t, valid), ndf = vto_float(2 * n_hits - 4);
    const VeloFit fit = fit_velo_hits(a, hits, velo, row, n_hits, first, valid);
    const State state = follow(a, fit.inner, first, step_to_beam(&beam, fit.inner));
    const vfloat q_over_p = refit_momentum(a, &outer, block->event, t, valid, &fit, first, ndf);

    const Trajectory line = {
        state.z,
        {state.x, state.tx, state.var_position, state.covariance, state.var_slope},
        {state.y, state.ty, state.var_position, state.covariance, state.var_slope}};
    store_track(tracks, t, line, q_over_p, pvs, valid);
    vstore(tracks.chi2 + t, fit.chi2, valid);
    vstore(tracks.ndf + t, ndf, valid);
    vstore(tracks.ghost_score + t, vload(found.ghost_score + t, valid), valid);
  }
}
KERNEL(fit_tracks, 128, 8)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->tracks, &a->long_tracks);
  share_rows(step, &a->fits, &a->long_tracks);
  LAUNCH(step, fit_tracks, a);
}
