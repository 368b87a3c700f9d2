/* Electron identification of long tracks, and recovery of their bremsstrahlung.
 *
 * An electron leaves all its momentum in a narrow shower, centred on its track. The cells around
 * the track are read directly, since a cluster would mix that shower with those beside it. What the
 * electron radiated before the magnet lies where its VELO track points. */
#include "device/calo/cells.h"
#include "device/model/features.h"
#include "device/model/flight.h"
#include "device/scifi/path.h"

/* The network's inputs, which `rossi train` reads. The shares are of the energy that
 * an electron would be seen to leave. `candidate` is 1 if the track hits the calorimeter. */
#define ELECTRON_INPUTS(COLUMN, ARRAY)                                       \
  COLUMN(float, log_p)                                                       \
  COLUMN(float, log_et) /* that an electron would leave */                   \
  COLUMN(float, cell_size)                                                   \
  COLUMN(float, centre_share) /* in the cells that the track all but hits */ \
  COLUMN(float, core_share)   /* in those that its shower reaches */         \
  COLUMN(float, halo_share)   /* in the other neighbours */                  \
  COLUMN(float, offset)       /* of the core from the track, in cells */     \
  COLUMN(float, off_centre)   /* of the track in its cell, in cells */
#define ELECTRON_FEATURES(COLUMN, ARRAY) COLUMN(uint8_t, candidate) ELECTRON_INPUTS(COLUMN, ARRAY)
TABLE(ElectronFeatures, ELECTRON_FEATURES, 1)
NETWORK(ElectronNetwork, 8, 8);

#define ALGORITHM electron_id
#define HELP "Compares long tracks with the calorimeter, and recovers bremsstrahlung."
#define SIGNATURE                                                                               \
  INPUT(LongTracks, tracks, "the tracks to identify")                                           \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                        \
  INPUT(EcalDigits, digits, "the ADC value of each cell")                                       \
  CONDITION(EcalGeometry, geometry)                                                             \
  SMALL_CONSTANTS(ElectronNetwork, network, "electron_network.txt", "the weights of the score") \
  SMALL_CONSTANTS(PathModel, path, "scifi_path.txt", "where the magnet takes a track")          \
  OUTPUT(ElectronIds, ids, "a row for each track")                                              \
  OUTPUT(ElectronFeatures, features, "the inputs of the score, for training")                   \
  PROPERTY(float, min_brem_et_mev, 75, 0, 1e6, "MeV", "less is taken for pile-up")              \
  PROPERTY(float, min_score, 0.75, 0, 1, "", "for is_electron")
#include "stream/declare.h"

#define CENTRE_RADIUS_MM 15.0f
#define CORE_RADIUS_MM 35.0f  /* the Moliere radius */
#define BREM_KICK_SHARE 0.01f /* of the magnet's kick, on average, where photons are radiated */
#define BREM_Z_MM 1500.0f
#define SEED_TY_ERROR 1.5e-3f /* r.m.s., with its tails */
#define STEADY_TY_ERROR 3e-4f
#define TY_SCATTERING_MEV 4.0f /* in the magnet and the tracker */
#define MAX_SHARE 2.5f
/* Hard hadrons are too rare to train on, so the network may not tell hard tracks apart. */
#define MAX_INPUT_P_MEV 60000.0f
#define MAX_INPUT_ET_MEV 2000.0f

/* The energy around a point. All zero outside the calorimeter. */
typedef struct {
  Deposit middle; /* the cell at the point */
  vfloat centre, core, all;
  vfloat moment_x, moment_y; /* of the core, about the point */
} Shower;

HOT vint cells_of_lanes(const EcalGeometry *ecal, vfloat x, vfloat y, vmask valid) {
  return viselect(valid, cells_at(ecal, x, y), visplat(ECAL_NO_CELL));
}

HOT Shower measure_shower(const EcalGeometry *ecal, const EcalDigits *digits, vfloat x, vfloat y,
                          vint cell) {
  Shower shower;
  memset(&shower, 0, sizeof shower);
  if (digits->rows == 0) return shower;
  Patch patch;
  load_patch(ecal, digits->adc, cell, &patch);
  for (int place = 0; place < PATCH_PLACES; place++) {
    const Deposit deposit = patch_deposit(ecal, &patch, place);
    const vfloat dx = deposit.x - x, dy = deposit.y - y;
    const vfloat gap = vmax(vabs(dx), vabs(dy)) - 0.5f * deposit.size;
    const vfloat in_core = vselect(vlt(gap, vsplat(CORE_RADIUS_MM)), deposit.energy, vsplat(0));
    if (place == 0) shower.middle = deposit;
    shower.centre += vselect(vlt(gap, vsplat(CENTRE_RADIUS_MM)), deposit.energy, vsplat(0));
    shower.core += in_core;
    shower.all += deposit.energy;
    shower.moment_x = vfma(in_core, dx, shower.moment_x);
    shower.moment_y = vfma(in_core, dy, shower.moment_y);
  }
  return shower;
}

/* Where the tracks meet the plane of the showers' centres. */
typedef struct {
  float *x, *y, *p, *kick;
  float *sine; /* to the beam, before the magnet */
  int32_t *cell;
} Impacts;

/* The SciFi tracker measures ty with its stereo layers alone: to 1 mrad, and one wrong hit makes
 * that several, which is a large part of a cell at the calorimeter. The VELO's line and the track's
 * height in the tracker give it better. */
HOT Flight with_steady_ty(const Args *a, Flight flight, const LongTracks *tracks,
                          const VeloStates *velo, int t, vmask valid) {
  const float to_middle = SCIFI_MIDDLE_Z_MM - VELO_END_Z_MM,
              to_end = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM;
  const vint row = flight.velo_track;
  const vfloat tx = vclamp(vgather(velo->end_tx, row, valid), -PATH_MAX_TX, PATH_MAX_TX);
  const vfloat ty = vclamp(vgather(velo->end_ty, row, valid), -PATH_MAX_TY, PATH_MAX_TY);
  const VeloLine line = {vgather(velo->end_x, row, valid) + tx * to_middle,
                         vgather(velo->end_y, row, valid) + ty * to_middle, tx, ty};
  const vfloat deflection =
      vload(tracks->end_x + t, valid) - vload(tracks->end_tx + t, valid) * to_end - line.x;
  const vfloat y = flight.y - flight.ty * to_end;
  const vfloat scattered = y - line.y - series_at(series_of(a->path, PATH_Y, line), deflection);
  const vfloat expected = ty + series_at(series_of(a->path, PATH_TY, line), deflection) +
                          scattered * (1 / SCATTERING_ARM_MM);
  const vfloat doubt = vnorm2(vsplat(STEADY_TY_ERROR), TY_SCATTERING_MEV / flight.p);
  flight.ty = expected + (flight.ty - expected) * doubt / (doubt + square(SEED_TY_ERROR));
  flight.y = y + flight.ty * to_end;
  return flight;
}

/* The cells of all tracks are found first, so that a CPU can fetch them side by side. */
HOT Impacts find_impacts(const Args *a, const LongTracks *tracks, const VeloStates *velo,
                         Block *block) {
  const EcalGeometry *ecal = a->geometry;
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, block->event);
  const size_t n = tracks->rows;
  float *cells = SCRATCH(block, float, 5 * n);
  const Impacts impacts = {cells,         cells + n,     cells + 2 * n,
                           cells + 3 * n, cells + 4 * n, SCRATCH(block, int32_t, n)};
  FOR_LANES(t, n) {
    const vmask valid = vfirst((int)n - t);
    const Flight flight =
        with_steady_ty(a, load_flight(tracks, velo, t, valid), tracks, velo, t, valid);
    const vfloat x = flight_x(&flight, ecal->shower_z), y = flight_y(&flight, ecal->shower_z);
    const vint cell = cells_of_lanes(ecal, x, y, valid);
    vstore(impacts.x + t, x, valid);
    vstore(impacts.y + t, y, valid);
    vstore(impacts.p + t, flight.p, valid);
    vstore(impacts.kick + t, flight.kick, valid);
    const vfloat tx = vgather(velo->tx, flight.velo_track, valid);
    vstore(impacts.sine + t, sine_to_beam(tx, vgather(velo->ty, flight.velo_track, valid)), valid);
    vistore(impacts.cell + t, cell, valid);
    for (int lane = 0; lane < LANES; lane++)
      prefetch_patch(ecal, digits.rows ? digits.adc : NULL, LANE(cell, lane));
  }
  return impacts;
}

/* For the electrons in these rows. A stiff one lands on its own photons, whose energy cannot then
 * be told from its own. */
HOT void recover_brem(const Args *a, uint32_t event, const Impacts *impacts, vint row,
                      vmask valid) {
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, event);
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, event);
  const ElectronIds ids = OF_EVENT(ElectronIds, a->ids, event);
  const vint track = vigather(OF_EVENT(LongTracks, a->tracks, event).velo_track, row, valid);
  const vfloat tx = vgather(velo.tx, track, valid), ty = vgather(velo.ty, track, valid);
  const vfloat p = vgather(impacts->p, row, valid), sine = sine_to_beam(tx, ty);
  const float z = a->geometry->shower_z;
  const vfloat x = vgather(velo.end_x, track, valid) + tx * (z - VELO_END_Z_MM) +
                   BREM_KICK_SHARE * (z - BREM_Z_MM) * vgather(impacts->kick, row, valid);
  const vfloat y = vgather(velo.end_y, track, valid) + ty * (z - VELO_END_Z_MM);
  const Shower photon =
      measure_shower(a->geometry, &digits, x, y, cells_of_lanes(a->geometry, x, y, valid));
  const vmask apart =
      vgt(vabs(x - vgather(impacts->x, row, valid)), photon.middle.size + CORE_RADIUS_MM);
  const vmask seen = vand(valid, vgt(photon.centre * sine, vsplat(a->min_brem_et_mev)));
  const vfloat brem = vselect(apart, photon.core, vmax(photon.core - p, vsplat(0)));
  vscatter(ids.brem_energy, row, brem, seen);
  vscatter(ids.corrected_pt, row, (p + brem) * sine, seen);
}

typedef struct {
  ELECTRON_INPUTS(FEATURE_MEMBER, )
} Inputs;

HOT Inputs describe(const Shower *shower, vfloat x, vfloat y, vfloat p) {
  const vfloat one = vsplat(1), most = vsplat(MAX_SHARE);
  const vfloat full_scale = vmax(shower->middle.gain * (float)ECAL_FULL_SCALE_ADC, one);
  const vfloat per_expected = 1 / vmin(p, full_scale);
  const vfloat et = p / full_scale * (ECAL_FULL_SCALE_ADC * ECAL_ET_PER_ADC_MEV);
  const vfloat per_size = 1 / vmax(shower->middle.size, one);
  Inputs in;
  in.log_p = vlog(vmin(p, vsplat(MAX_INPUT_P_MEV)));
  in.log_et = vlog(vmin(et, vsplat(MAX_INPUT_ET_MEV)));
  in.cell_size = shower->middle.size;
  in.centre_share = vmin(shower->centre * per_expected, most);
  in.core_share = vmin(shower->core * per_expected, most);
  in.halo_share = vmin((shower->all - shower->core) * per_expected, most);
  in.offset =
      vsqrt(vnorm2(shower->moment_x, shower->moment_y)) / vmax(shower->core, one) * per_size;
  in.off_centre = vsqrt(vnorm2(shower->middle.x - x, shower->middle.y - y)) * per_size;
  return in;
}

/* Gives the tracks from `t` on their identities, but for bremsstrahlung. Returns the electrons. */
HOT vmask score_tracks(const Args *a, uint32_t event, const Impacts *impacts, int t, vmask valid) {
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, event);
  const vfloat x = vload(impacts->x + t, valid), y = vload(impacts->y + t, valid);
  const Shower shower =
      measure_shower(a->geometry, &digits, x, y, viload(impacts->cell + t, valid));
  forget_loads();
  const ElectronIds ids = OF_EVENT(ElectronIds, a->ids, event);
  const ElectronFeatures features = OF_EVENT(ElectronFeatures, a->features, event);
  const vfloat p = vload(impacts->p + t, valid);
  const vmask candidate = vand(valid, vgt(shower.middle.size, vsplat(0)));
  const Inputs in = describe(&shower, x, y, p);
  ELECTRON_INPUTS(STORE_FEATURE, )
  vstore_mask(features.candidate + t, candidate, valid);

  const vfloat inputs[ElectronNetwork_inputs] = {ELECTRON_INPUTS(LIST_FEATURE, )};
  const vfloat score =
      vselect(candidate, NETWORK_SCORE(ElectronNetwork, a->network, inputs), vsplat(0));
  const vmask is_electron = vand(candidate, vge(score, vsplat(a->min_score)));
  vstore_mask(ids.is_electron + t, is_electron, valid);
  vstore(ids.score + t, score, valid);
  vstore(ids.e_over_p + t, shower.core / p, valid);
  vstore(ids.brem_energy + t, vsplat(0), valid);
  vstore(ids.corrected_pt + t, p * vload(impacts->sine + t, valid), valid);
  return is_electron;
}

DEVICE void identify_electrons(const Args *a, Block *block) {
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  prefetch_steps(block, a->geometry);
  const Impacts impacts = find_impacts(a, &tracks, &velo, block);
  int32_t *electrons = SCRATCH(block, int32_t, tracks.rows + LANES);
  int n_electrons = 0;
  FOR_LANES_TOGETHER(t, tracks.rows) {
    const vmask found = score_tracks(a, block->event, &impacts, t, vfirst((int)tracks.rows - t));
    viappend_padded(electrons, viota(t), block_append(found, &n_electrons));
  }
  block_sync();
  FOR_LANES(e, n_electrons) {
    const vmask valid = vfirst(n_electrons - e);
    recover_brem(a, block->event, &impacts, viload(electrons + e, valid), valid);
  }
}
KERNEL(identify_electrons, 64, 4)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->ids, &a->tracks);
  share_rows(step, &a->features, &a->tracks);
  LAUNCH(step, identify_electrons, a);
}
