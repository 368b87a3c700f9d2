/* Where the conditions say that the beams are. */
#pragma once

#include "device/model/velo.h"
#include "device/portable/vector.h"

/* Upstream of this, collisions are with the gas in the storage cell. The value is Allen's. */
#define GAS_CELL_END_Z (-334.0f)

/* The beams cross at (x, y, z). Their collisions lie on the line between them, which is along z.
 * Those in the gas cell lie on beam 1, whose slopes are tx and ty. What a blob does not give is 0.
 */
typedef struct {
  float x, y, z;
  float tx, ty;
} Beamline;

HOT vfloat in_gas_cell_only(float slope, vfloat z) {
  return vselect(vlt(z, vsplat(GAS_CELL_END_Z)), vsplat(slope), vsplat(0));
}
HOT vfloat beam_x_at(const Beamline *beam, vfloat z) {
  return (z - beam->z) * in_gas_cell_only(beam->tx, z) + beam->x;
}
HOT vfloat beam_y_at(const Beamline *beam, vfloat z) {
  return (z - beam->z) * in_gas_cell_only(beam->ty, z) + beam->y;
}

HOT Beamline moved_beam(const Beamline *stated, float dx, float dy) {
  const Beamline beam = {stated->x + dx, stated->y + dy, stated->z, stated->tx, stated->ty};
  return beam;
}

/* The beam as `velo_fit` found it in the event of these states. */
HOT Beamline event_beam(const Beamline *stated, VeloStates states) {
  return states.rows ? moved_beam(stated, states.beam_dx[0], states.beam_dy[0]) : *stated;
}
