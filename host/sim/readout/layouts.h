/* What the detectors work out once from their geometry, and share between threads. Kernels read the
 * floats of an element four at a time, so their order matters. An element's z is from its plane. */
#pragma once

#include "device/model/ecal_geometry.h"
#include "device/model/retina_shapes.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/conditions/ut_boards.h"
#include "host/sim/kernels.h"
#include "host/sim/readout/ruler.h"

enum { NOT_CABLED = UINT16_MAX };

/* A VELO channel is a pixel's LHCbID without its tag. */
enum { SENSOR_CHANNELS = 1 << 18 };

typedef struct {
  float u_axis[3], corner_x;
  float v_axis[3], corner_y;
  float normal[3], corner_z;
} Sensor;

/* The modules of one side, seen along the beam. The sensors are turned by 45 degrees, so each has a
 * range of x + y and one of x - y. */
typedef float OfSensors __attribute__((vector_size(VELO_MODULE_SENSORS * sizeof(float))));
typedef struct {
  OfSensors low[2], high[2];
  float depth; /* how far a sensor is from its module's z, at most */
} VeloSide;

/* A stretch across a sensor that is narrower than a column, so that it lies in two at most. */
enum { COLUMN_BINS = 1024 };
typedef struct {
  float edges[3], first_column;
} ColumnBin;

typedef struct {
  Sensor sensors[VELO_SENSORS];
  VeloSide sides[2];
  ColumnBin bins[COLUMN_BINS];
  float width; /* of a sensor */
  uint8_t pixel_version, cluster_version;
  uint8_t shape_codes[SHAPE_KINDS][SHAPE_QUARTERS][MAX_SHAPE_PIXELS + 1]; /* by a cluster's size */
} VeloLayout;

/* A UT channel is (board * 6 + lane) * 512 + strip. Where a sector has several lanes, charge is
 * kept under the first until it is read out. */
enum { STAVE_KINDS = 3 };
#define UT_NOISE_ADC 1.3f

/* As in UtSector. */
typedef struct {
  float x0, per_dx, dx_dy, z0;
  float dz, y0, dy, per_height;
  float per_pitch, reversed; /* 1 if the banks count its strips from the other side, else 0 */
  float cabled;              /* likewise */
  uint32_t slot;             /* board * 6 + lane: its first */
} Sector;

typedef struct {
  const UtGeometry *geometry;
  Sector sectors[UT_SECTORS];
  uint16_t slot_of_chip[UT_SECTORS][UT_SECTOR_CHIPS];
  Ruler staves_by_x0[UT_LAYERS], sectors_by_y[STAVE_KINDS];
  uint8_t version;
  bool run3_source_ids;
} UtLayout;

/* A SciFi channel is (bank row * 24 + link) * 128 + the channel in the SiPM. */
enum {
  MAT_SIPMS = 4,
  HALF_KINDS = 4
}; /* bottom and top of even and odd layers: their mats line up */

/* As in SciFiMat. A die is a row of 64 channels, two of which make a SiPM. */
typedef struct {
  float x0, du_dx, dx_dy, z0;
  float dz_du, dz_dy, y_mirror, dy_du;
  float height, sipm_pitch, pitch, second_die_u;
  uint16_t links[MAT_SIPMS]; /* bank row * 24 + link, or NOT_CABLED */
} Mat;

typedef struct {
  const SciFiGeometry *geometry;
  Mat mats[SCIFI_MAT_SLOTS];
  Ruler mats_by_x0[HALF_KINDS];
  uint8_t version;
} SciFiLayout;

/* Each area of the ECal has a whole grid, hole included, so that a shower adds to rows of it. */
enum { GRID_SIDE = 64, GRID_PLACES = ECAL_AREAS * GRID_SIDE * GRID_SIDE };
#define SHOWER_REACH 5.0f /* radii: where a shower is cut off */

struct EcalLayout {
  const EcalGeometry *geometry;
  uint16_t place_of_cell[ECAL_CELLS];
  float per_gain[ECAL_CELLS]; /* 0 without a gain */
  uint8_t version;
};

struct Shower {
  float x, y, radius, energy; /* in the grids' coordinates */
};
