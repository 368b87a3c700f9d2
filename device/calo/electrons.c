/* Electron identification of long tracks, and recovery of their bremsstrahlung.
 *
 * An electron leaves all its momentum in a narrow shower, centred on its track. The cells around
 * the track are read directly, since a cluster would mix that shower with those beside it. What the
 * electron radiated before the magnet lies where its VELO track points. */
#include "device/calo/cells.h"
#include "device/model/flight.h"
#include "device/model/network.h"

/* The network's inputs, which scripts/fit/particle_id.py reads. The shares are of the energy that
 * an electron would be seen to leave. `candidate` is 1 if the track hits the calorimeter. */
#define ELECTRON_INPUTS(COLUMN, ARRAY)                                       \
  COLUMN(float, log_p)                                                       \
  COLUMN(float, log_et) /* that an electron would leave */                   \
  COLUMN(float, cell_size)                                                   \
  COLUMN(float, centre_share) /* in the cells that the track all but hits */ \
  COLUMN(float, core_share)   /* in those that its shower reaches */         \
  COLUMN(float, halo_share)   /* in the other neighbours */                  \
  COLUMN(float, offset)       /* of the core from the track, in cells */     \
  COLUMN(float, off_centre)   /* of the track in its cell, in cells */       \
  COLUMN(float, brem_share)   /* of the momentum before radiation */
#define ELECTRON_FEATURES(COLUMN, ARRAY) COLUMN(uint8_t, candidate) ELECTRON_INPUTS(COLUMN, ARRAY)
TABLE(ElectronFeatures, ELECTRON_FEATURES, 1)
NETWORK(ElectronNetwork, 9, 16);

#define ALGORITHM electron_id
#define HELP "Compares long tracks with the calorimeter, and recovers bremsstrahlung."
#define SIGNATURE                                                                         \
  INPUT(LongTracks, tracks, "the tracks to identify")                                     \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                  \
  INPUT(EcalDigits, digits, "the ADC value of each cell")                                 \
  CONDITION(EcalGeometry, geometry)                                                       \
  CONSTANTS(ElectronNetwork, network, "electron_network.txt", "the weights of the score") \
  OUTPUT(ElectronIds, ids, "a row for each track")                                        \
  OUTPUT(ElectronFeatures, features, "the inputs of the score, for training")             \
  PROPERTY(float, min_brem_et_mev, 75, 0, 1e6, "MeV", "less is taken for pile-up")        \
  PROPERTY(float, min_score, 0.5, 0, 1, "", "for is_electron")
#include "stream/declare.h"

#define CENTRE_RADIUS_MM 8.0f
#define CORE_RADIUS_MM 35.0f  /* the Moliere radius */
#define BREM_KICK_SHARE 0.01f /* of the magnet's kick, on average, where photons are radiated */
#define BREM_Z_MM 1500.0f
#define MAX_SHARE 2.5f
/* Hard hadrons are too rare to train on, so the network may not tell hard tracks apart. */
#define MAX_INPUT_P_MEV 60000.0f
#define MAX_INPUT_ET_MEV 2000.0f

/* The energy around a point. All zero outside the calorimeter. */
#define SHOWER(COLUMN)                                                                         \
  COLUMN(cell_size)                                                                            \
  COLUMN(full_scale) /* of the cell at the point */                                            \
      COLUMN(cell_dx) COLUMN(cell_dy) COLUMN(centre) COLUMN(core) COLUMN(all) COLUMN(moment_x) \
          COLUMN(moment_y)
#define AS_VECTOR(name) vfloat name;
typedef struct {
  SHOWER(AS_VECTOR)
} Showers;

HOT void measure_shower(const EcalGeometry *ecal, const int16_t *adc, float x, float y,
                        Showers *showers, UNUSED int lane) {
  const uint32_t cell = ecal_cell_at(ecal, x, y, ecal->shower_z);
  if (cell == ECAL_NO_CELL) return;
  const float size = ecal->areas[ecal_area_of(ecal, cell)].cell_size;
  const Deposit own = cell_deposit(ecal, adc, cell, x, y);
  float centre = own.energy, core = own.energy, all = own.energy;
  float moment_x = own.energy * own.dx, moment_y = own.energy * own.dy;
  UNROLL for (int n = 0; n < ECAL_MAX_NEIGHBOURS; n++) {
    const Deposit deposit = cell_deposit(ecal, adc, ecal->neighbours[cell][n], x, y);
    const float gap = max_float(fabsf(deposit.dx), fabsf(deposit.dy)) - size / 2;
    const float in_core = (float)(gap < CORE_RADIUS_MM) * deposit.energy;
    centre += (float)(gap < CENTRE_RADIUS_MM) * deposit.energy;
    core += in_core;
    all += deposit.energy;
    moment_x = fmaf(in_core, deposit.dx, moment_x);
    moment_y = fmaf(in_core, deposit.dy, moment_y);
  }
  LANE(showers->cell_size, lane) = size;
  LANE(showers->full_scale, lane) = ecal->gain[cell] * ECAL_FULL_SCALE_ADC;
  LANE(showers->cell_dx, lane) = own.dx;
  LANE(showers->cell_dy, lane) = own.dy;
  LANE(showers->centre, lane) = centre;
  LANE(showers->core, lane) = core;
  LANE(showers->all, lane) = all;
  LANE(showers->moment_x, lane) = moment_x;
  LANE(showers->moment_y, lane) = moment_y;
}

DEVICE Showers measure_showers(const EcalGeometry *ecal, const int16_t *adc, vfloat x, vfloat y,
                               vmask valid) {
  Showers showers;
  memset(&showers, 0, sizeof showers);
  for (int lane = 0; lane < vcount(valid); lane++)
    measure_shower(ecal, adc, LANE(x, lane), LANE(y, lane), &showers, lane);
  return showers;
}

/* A stiff electron lands on its own photons, whose energy cannot then be told from its own. */
HOT vfloat recover_brem(const Args *a, const int16_t *adc, const VeloStates *velo,
                        const Flight *flight, vfloat tx, vfloat ty, vmask valid) {
  const float z = a->geometry->shower_z;
  const vfloat x = vgather(velo->end_x, flight->velo_track, valid) + tx * (z - VELO_END_Z_MM) +
                   BREM_KICK_SHARE * (z - BREM_Z_MM) * flight->kick;
  const vfloat y = vgather(velo->end_y, flight->velo_track, valid) + ty * (z - VELO_END_Z_MM);
  const Showers photon = measure_showers(a->geometry, adc, x, y, valid);
  const vmask apart = vgt(vabs(x - flight_x(flight, z)), photon.cell_size + CORE_RADIUS_MM);
  const vmask seen = vgt(photon.centre * sine_to_beam(tx, ty), vsplat(a->min_brem_et_mev));
  return vselect(seen, vselect(apart, photon.core, vmax(photon.core - flight->p, vsplat(0))),
                 vsplat(0));
}

#define AS_MEMBER(type, name) vfloat name;
typedef struct {
  ELECTRON_INPUTS(AS_MEMBER, )
} Inputs;

HOT Inputs describe(const Showers *shower, vfloat p, vfloat brem) {
  const vfloat one = vsplat(1), most = vsplat(MAX_SHARE);
  const vfloat full_scale = vmax(shower->full_scale, one);
  const vfloat per_expected = 1 / vmin(p, full_scale);
  const vfloat et = p / full_scale * (ECAL_FULL_SCALE_ADC * ECAL_ET_PER_ADC_MEV);
  const vfloat per_size = 1 / vmax(shower->cell_size, one);
  Inputs in;
  in.log_p = vlog(vmin(p, vsplat(MAX_INPUT_P_MEV)));
  in.log_et = vlog(vmin(et, vsplat(MAX_INPUT_ET_MEV)));
  in.cell_size = shower->cell_size;
  in.centre_share = vmin(shower->centre * per_expected, most);
  in.core_share = vmin(shower->core * per_expected, most);
  in.halo_share = vmin((shower->all - shower->core) * per_expected, most);
  in.offset =
      vsqrt(vnorm2(shower->moment_x, shower->moment_y)) / vmax(shower->core, one) * per_size;
  in.off_centre = vsqrt(vnorm2(shower->cell_dx, shower->cell_dy)) * per_size;
  in.brem_share = brem / (brem + p);
  return in;
}

DEVICE void identify(const Args *a, Block *block) {
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, block->event);
  const ElectronIds ids = OF_EVENT(ElectronIds, a->ids, block->event);
  const ElectronFeatures features = OF_EVENT(ElectronFeatures, a->features, block->event);
  const float z = a->geometry->shower_z;
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst(tracks.rows - t);
    const vmask readable = vand(valid, vfirst(digits.rows));
    const Flight flight = load_flight(&tracks, &velo, t, valid);
    const vfloat tx = vgather(velo.end_tx, flight.velo_track, valid);
    const vfloat ty = vgather(velo.end_ty, flight.velo_track, valid);
    const Showers shower = measure_showers(a->geometry, digits.adc, flight_x(&flight, z),
                                           flight_y(&flight, z), readable);
    const vfloat brem = recover_brem(a, digits.adc, &velo, &flight, tx, ty, readable);
    const vmask candidate = vgt(shower.cell_size, vsplat(0));
    const Inputs in = describe(&shower, flight.p, brem);
#define STORE(type, name) vstore(features.name + t, in.name, valid);
    ELECTRON_INPUTS(STORE, )
    vstore_u8(features.candidate + t, viselect(candidate, visplat(1), visplat(0)), valid);

#define LISTED(type, name) in.name,
    const vfloat inputs[ElectronNetwork_inputs] = {ELECTRON_INPUTS(LISTED, )};
    const vfloat score =
        vselect(candidate, NETWORK_SCORE(ElectronNetwork, a->network, inputs), vsplat(0));
    const vmask is_electron = vand(candidate, vge(score, vsplat(a->min_score)));
    vstore_u8(ids.is_electron + t, viselect(is_electron, visplat(1), visplat(0)), valid);
    vstore(ids.score + t, score, valid);
    vstore(ids.e_over_p + t, shower.core / flight.p, valid);
    vstore(ids.brem_energy + t, brem, valid);
    vstore(ids.corrected_pt + t, (flight.p + brem) * sine_to_beam(tx, ty), valid);
  }
}
KERNEL(identify, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->ids, &a->tracks);
  share_rows(step, &a->features, &a->tracks);
  LAUNCH(step, identify, a);
}
