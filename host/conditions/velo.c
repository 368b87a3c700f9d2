/* velo_geometry.bin: the modules' z, the columns' centres and steps, and a rotation and translation
 * for each sensor. Each array follows its 64-bit length. */
#include "device/model/velo_geometry.h"
#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"

#define AXIS_TOLERANCE 1e-3f
#define COLUMN_TOLERANCE 1e-4f   /* mm */
#define MIN_NORMAL_Z 0.9f        /* sensors face the beam */
#define MAX_SENSOR_DZ 5.0f       /* mm from the module's z */
#define MAX_CORNER_OFFSET 200.0f /* mm from the beam, with room for an open VELO */
#define MIN_MODULE_GAP 1.0f      /* mm */

static const Plausible MODULE_Z = {-1000, 1500};

static float dot(const float a[3], const float b[3]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static bool has_sound_axes(const VeloSensor *sensor) {
  const float *u = sensor->u_axis, *v = sensor->v_axis;
  return fabsf(dot(u, u) - 1) < AXIS_TOLERANCE && fabsf(dot(v, v) - 1) < AXIS_TOLERANCE &&
         fabsf(dot(u, v)) < AXIS_TOLERANCE && fabsf(u[0] * v[1] - u[1] * v[0]) > MIN_NORMAL_Z;
}

static void parse_sensor(Blob *blob, VeloGeometry *velo, unsigned number) {
  VeloSensor *sensor = &velo->sensors[number];
  for (int i = 0; i < 3; i++) { /* the rotation's columns are u, v and the normal */
    sensor->u_axis[i] = blob_float(blob);
    sensor->v_axis[i] = blob_float(blob);
    blob_float(blob);
  }
  blob_floats(blob, sensor->corner, 3);
  blob_require(blob, has_sound_axes(sensor), "sensor %u has no rotation that faces the beam",
               number);
  const float dz = sensor->corner[2] - velo->module_z[number / VELO_MODULE_SENSORS];
  const float offset = max_float(fabsf(sensor->corner[0]), fabsf(sensor->corner[1]));
  blob_require(blob, fabsf(dz) < MAX_SENSOR_DZ && offset < MAX_CORNER_OFFSET,
               "sensor %u is far from its module", number);
}

static void parse_columns(Blob *blob, VeloGeometry *velo) {
  blob_expect(blob, "the number of column centres", blob_u64(blob), VELO_COLUMNS);
  blob_floats(blob, velo->column_centre, VELO_COLUMNS);
  blob_expect(blob, "the number of column steps", blob_u64(blob), VELO_COLUMNS);
  blob_floats(blob, velo->column_step, VELO_COLUMNS);
  for (unsigned c = 0; c < VELO_COLUMNS; c++) { /* the decoder relies on the sensors' design */
    const float centre = velo_column_position((float)c);
    const float step = velo_column_position((float)c + 1) - centre;
    const float misfit =
        fabsf(velo->column_centre[c] - centre) + fabsf(velo->column_step[c] - step);
    blob_require(blob, misfit < COLUMN_TOLERANCE, "column %u has an impossible centre or step", c);
  }
}

/* The blob has the first station in the highest of 26 bits. */
static uint32_t parse_station_mask(Blob *blob) {
  const uint32_t stored = blob_u32(blob), n_stations = VELO_MODULES / 2;
  uint32_t mask = 0;
  for (uint32_t s = 0; s < n_stations; s++) mask |= (stored >> (n_stations - 1 - s) & 1) << s;
  return mask;
}

static void parse_velo(Blob *blob, void *table) {
  VeloGeometry *velo = table;
  blob_expect(blob, "the number of modules", blob_u64(blob), VELO_MODULES);
  blob_floats(blob, velo->module_z, VELO_MODULES);
  for (unsigned m = 0; m < VELO_MODULES; m++) {
    blob_require(blob, m == 0 || velo->module_z[m] > velo->module_z[m - 1] + MIN_MODULE_GAP,
                 "module %u is not downstream of module %u", m, m - 1);
    blob_within(blob, "the z of module", m, velo->module_z[m], MODULE_Z);
  }
  parse_columns(blob, velo);
  blob_expect(blob, "the number of sensors", blob_u64(blob), VELO_SENSORS);
  blob_expect(blob, "the length of a sensor's transform", blob_u64(blob), 12);
  for (unsigned s = 0; s < VELO_SENSORS; s++) parse_sensor(blob, velo, s);
  if (blob_left(blob) == sizeof(uint64_t)) blob->size -= sizeof(uint32_t); /* a struct's padding */
  if (blob_left(blob) == sizeof(uint32_t)) velo->incomplete_stations = parse_station_mask(blob);
}

static bool build_velo(const Geometry *geometry, void *table, Error *error) {
  return blob_parse(geometry, VELO_BLOB, parse_velo, table, error);
}

CONDITION_TYPE(VeloGeometry, build_velo);
