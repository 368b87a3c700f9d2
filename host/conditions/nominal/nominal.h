/* The built-in detector: each function appends one blob, made from LHCb's design figures. */
#pragma once

#include "host/conditions/blob.h"

/* The detector stands level while the beam rises through it, so its planes lean by this dz/dy. */
#define CAVERN_TILT 0.003601
#define CAVERN_TILT_COS 0.999993516

/* The stereo angle of the UT and SciFi, 5 degrees. */
#define STEREO_SIN 0.08715574274765817
#define STEREO_COS 0.9961946980917455

void nominal_velo(const Geometry *geometry, Buffer *blob);
void nominal_scifi(const Geometry *geometry, Buffer *blob);
void nominal_ut_sectors(const Geometry *geometry, Buffer *blob);
void nominal_ut_boards(const Geometry *geometry, Buffer *blob);
void nominal_muon_tables(const Geometry *geometry, Buffer *blob);
void nominal_muon_cabling(const Geometry *geometry, Buffer *blob);
void nominal_ecal(const Geometry *geometry, Buffer *blob);
