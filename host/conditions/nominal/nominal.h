/* The built-in detector: each function appends one blob, made from LHCb's design figures. */
#pragma once

#include "host/conditions/blob.h"

/* The detector stands level while the beam rises through it, so its planes lean by this dz/dy. */
#define CAVERN_TILT 0.003601
#define CAVERN_TILT_COS 0.999993516

/* The stereo angle of the UT and SciFi, 5 degrees. */
#define STEREO_SIN 0.08715574274765817
#define STEREO_COS 0.9961946980917455

/* The Run 3 cabling has the habits of LHCb's, and the forms of its newest blobs, so that whatever
 * takes order for granted fails on simulated events too. */
static inline __attribute__((unused)) bool is_tangled(const Geometry *geometry) {
  return geometry->run3_cabling && !geometry->in_order;
}

/* Where the cabling puts item `i` of `count`. The first stays first. */
static inline __attribute__((unused)) unsigned cabled_place(const Geometry *geometry, unsigned i,
                                                            unsigned count) {
  enum { STRIDE = 37 }; /* a prime that divides no count */
  return is_tangled(geometry) ? i * STRIDE % count : i;
}

void nominal_velo(const Geometry *geometry, Buffer *blob);
void nominal_scifi(const Geometry *geometry, Buffer *blob);
void nominal_ut_sectors(const Geometry *geometry, Buffer *blob);
void nominal_ut_boards(const Geometry *geometry, Buffer *blob);
void nominal_muon_tables(const Geometry *geometry, Buffer *blob);
void nominal_muon_cabling(const Geometry *geometry, Buffer *blob);
void nominal_ecal(const Geometry *geometry, Buffer *blob);
