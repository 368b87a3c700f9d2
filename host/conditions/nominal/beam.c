/* The beam is on the axis, and the field points down. */
#include "device/portable/compiler.h"
#include "host/conditions/nominal/nominal.h"

void nominal_beamline(UNUSED const Geometry *geometry, Buffer *blob) {
  put_float(blob, 0);
  put_float(blob, 0);
}

void nominal_polarity(UNUSED const Geometry *geometry, Buffer *blob) { put_float(blob, -1); }
