/* The steps of a Kalman filter over a track's VELO hits. x and y share one covariance. */
#pragma once

#include "device/model/beamline.h"
#include "device/model/velo.h"
#include "device/portable/points.h"

/* The scattering angle in each projection is this over the momentum, in MeV: for a module with its
 * share of the foil, and for the way from the beam through the foil to the nearest hit. */
#define MODULE_KICK 1.36f
#define FOIL_KICK 1.7f

#define FIRST_SLOPE_VARIANCE 1e-4f /* wide, but not so wide that floats lose the first update */
#define MAX_EXTRAPOLATION 2000.0f  /* mm from a track's middle to its point nearest the beam */

typedef struct {
  vfloat x, y, z;
} Hit;

typedef struct {
  vfloat x, y, z, tx, ty;
  vfloat var_position, covariance, var_slope;
} State;

HOT PointColumns hit_columns(Block *block, VeloHits hits) {
  return point_columns(block, hits.x, hits.y, hits.z, (int)hits.rows);
}

/* The cell of each track's hit number `place`. A lane with no track must name track 0. */
HOT PointIndices hit_cells(vint track, vint place) {
  return point_indices(track * (int)MAX_VELO_TRACK_HITS + place);
}

/* The hit that is `later` places after each cell. Lanes outside the mask get any hit, or 0. */
HOT Hit track_hit(PointColumns hits, VeloTracks tracks, PointIndices cells, int later, vmask mask) {
  const PointIndices rows = listed_indices((const uint16_t *)tracks.hits + later, cells, mask);
  const TaggedPoints point = vgather_columns(hits, rows, mask);
  const Hit hit = {point.x, point.y, point.z};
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

/* How far along z the state is from its point nearest the beam, as that runs at `z`. */
HOT vfloat step_to_beam_at(const Beamline *beam, State state, vfloat z) {
  const vfloat beam_tx = in_gas_cell_only(beam->tx, z), beam_ty = in_gas_cell_only(beam->ty, z);
  const vfloat x = state.x - ((state.z - beam->z) * beam_tx + beam->x);
  const vfloat y = state.y - ((state.z - beam->z) * beam_ty + beam->y);
  const vfloat tx = state.tx - beam_tx, ty = state.ty - beam_ty;
  return vclamp(-vfma(x, tx, y * ty) / vnorm2(tx, ty), -MAX_EXTRAPOLATION, MAX_EXTRAPOLATION);
}

/* The same, wherever that point is. */
HOT vfloat step_to_beam(const Beamline *beam, State state) {
  const vfloat step = step_to_beam_at(beam, state, vsplat(0));
  return beam->tx == 0 && beam->ty == 0 ? step : step_to_beam_at(beam, state, state.z + step);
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
