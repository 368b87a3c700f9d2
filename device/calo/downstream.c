/* The calorimeter's energy where each downstream track meets it. An electron leaves all of its
 * momentum there, and a hadron seldom does. */
#include "device/model/downstream.h"
#include "device/calo/cells.h"
#include "device/model/flight.h"
#include "device/portable/rows.h"

/* 0 for a track that misses the calorimeter. */
#define TRACK_ENERGIES(COLUMN, ARRAY) COLUMN(float, e_over_p)
TABLE(TrackEnergies, TRACK_ENERGIES, 1)

#define ALGORITHM downstream_energies
#define HELP "Compares downstream tracks with the energy in the calorimeter."
#define SIGNATURE                                         \
  INPUT(DownstreamTracks, tracks, "the tracks")           \
  INPUT(SciFiSeeds, seeds, "those they were made from")   \
  INPUT(EcalDigits, digits, "the ADC value of each cell") \
  CONDITION(EcalGeometry, geometry)                       \
  OUTPUT(TrackEnergies, energies, "a row for each track") \
  PROPERTY(float, radius_mm, 35, 0, 100, "mm", "cells that come this near count")
#include "stream/declare.h"

HOT vfloat energy_near(const Args *a, const int16_t *adc, vfloat x, vfloat y, vmask live) {
  Patch patch;
  load_patch(a->geometry, adc, viselect(live, cells_at(a->geometry, x, y), visplat(ECAL_NO_CELL)),
             &patch);
  vfloat energy = vsplat(0);
  UNROLL for (int place = 0; place < PATCH_PLACES; place++) {
    const Deposit deposit = patch_deposit(a->geometry, &patch, place);
    const vfloat gap = vmax(vabs(deposit.x - x), vabs(deposit.y - y)) - 0.5f * deposit.size;
    energy += vselect(vlt(gap, vsplat(a->radius_mm)), deposit.energy, vsplat(0));
  }
  return energy;
}

DEVICE void measure(const Args *a, Block *block) {
  FOR_ROWS(at, block, a->energies) {
    const DownstreamTracks tracks = OF_EVENT(DownstreamTracks, a->tracks, at.event);
    const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, at.event);
    const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, at.event);
    const vint seed = viload(tracks.seed + at.first, at.live);
    const float z = a->geometry->shower_z, to_end = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM;
    const float fall = SCIFI_FIELD_FALL_PER_MM * to_end;
    const vfloat tx = vgather(seeds.tx, seed, at.live);
    const vfloat turn = vgather(seeds.bend, seed, at.live) * to_end;
    const vfloat end_x = vgather(seeds.x, seed, at.live) + (tx + turn * (1 + fall)) * to_end;
    const vfloat end_tx = tx + turn * (2 + 3 * fall);
    const vfloat fringe = FRINGE_KICK_SHARE * (end_tx - vload(tracks.tx + at.first, at.live));
    const vfloat x = end_x + end_tx * (z - SCIFI_END_Z_MM) + fringe * (z - FRINGE_KICK_Z_MM);
    const vfloat y = vgather(seeds.y, seed, at.live) +
                     vgather(seeds.ty, seed, at.live) * (z - SCIFI_MIDDLE_Z_MM);
    const vfloat energy = digits.rows ? energy_near(a, digits.adc, x, y, at.live) : vsplat(0);
    vstore(OF_EVENT(TrackEnergies, a->energies, at.event).e_over_p + at.first,
           energy * vabs(vload(tracks.q_over_p + at.first, at.live)), at.live);
  }
}
KERNEL(measure, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->energies, &a->tracks);
  LAUNCH_ROWS(step, measure, a, &a->energies);
}
