/* Changes to a geometry, made to the bytes of its blobs so that each keeps its form. */
#pragma once

#include "base/outputs.h"
#include "device/model/scifi_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/conditions/geometry.h"

/* Shifts are in mm, as x, y and z. All zero changes nothing. */
struct Corrections {
  double beam[3]; /* z only if the blob has one */
  double modules[VELO_MODULES][3];
  double quarters[SCIFI_QUARTERS][3];
  uint64_t dead_modules, live_modules; /* a bit for each that is known to be so */
  Buffer masks;                        /* lines to add to masked_channels.txt */
  uint64_t calibrated_on; /* the geometry_id in the stamp of simulated events; else 0 */
};

/* A blob that is too short is left for its parser to refuse. */
void correct_blob(const Corrections *corrections, const char *name, Buffer *blob);

/* Adds to the outputs a whole folder, which gives this geometry with its corrections. */
bool geometry_write(const Geometry *geometry, const char *folder, Outputs *outputs, Error *error);
