/* beamline.bin is either x and y alone, or a version, the luminous region's mean and spread and,
 * from version 2, the two angles between the beams. The forms differ in length. */
#include "device/model/beamline.h"

#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"

#include <math.h>

#define MAX_OFFSET 5.0f /* mm: farther out, the beam would be in the VELO's sensors */
#define MAX_Z 1000.0f   /* mm */
#define MAX_SLOPE 0.01f
#define SLOPE_PER_MICRORADIAN 0.5e-6f /* beam 1 takes half the angle between the beams */

static void parse_beamline(Blob *blob, void *table) {
  Beamline *beam = table;
  const bool long_form = blob->size > 2 * sizeof(float);
  if (long_form) blob_skip(blob, sizeof(uint32_t));
  beam->x = blob_float(blob);
  beam->y = blob_float(blob);
  if (long_form) {
    float spread[6];
    beam->z = blob_float(blob);
    blob_floats(blob, spread, COUNT_OF(spread));
  }
  if (blob_left(blob) > 0) {
    beam->tx = SLOPE_PER_MICRORADIAN * blob_float(blob);
    beam->ty = SLOPE_PER_MICRORADIAN * blob_float(blob);
  }
  blob_require(blob, fabsf(beam->x) < MAX_OFFSET && fabsf(beam->y) < MAX_OFFSET,
               "the beam at (%g, %g) mm is outside the VELO's aperture", (double)beam->x,
               (double)beam->y);
  blob_require(blob, fabsf(beam->z) < MAX_Z, "the luminous region at z = %g mm is outside the VELO",
               (double)beam->z);
  blob_require(blob, fabsf(beam->tx) < MAX_SLOPE && fabsf(beam->ty) < MAX_SLOPE,
               "the beam's slopes (%g, %g) are too steep", (double)beam->tx, (double)beam->ty);
}

static bool build_beamline(const Geometry *geometry, void *table, Error *error) {
  return blob_parse(geometry, BEAMLINE_BLOB, parse_beamline, table, error);
}

CONDITION_TYPE(Beamline, build_beamline);
