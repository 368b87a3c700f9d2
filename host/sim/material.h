/* The matter that particles cross, which is in no geometry blob: sheets across the beam, and the
 * wall of the beam pipe. */
#pragma once

#include "host/sim/kinematics.h"
#include "host/sim/readout.h"

#define MODULE_INNER_MM 5.1f /* from the beam to a VELO module's edge */
#define MODULE_OUTER_MM 70.0f

/* Kernels read the floats of these three structs four at a time, so their order matters. */

/* An amount of matter. */
typedef struct {
  float radiation_lengths, interaction_lengths, grams_per_cm2;
  float scattering_mev2; /* variance of the projected angle, times (beta p)^2 */
} Slab;

/* A cone, of radius `radius_at_zero + slope z`. */
typedef struct {
  float radius_at_zero, slope;
  float min_angle; /* a corrugated wall is never crossed at a smaller angle than this */
  float cosine;    /* of the cone's half angle */
  Slab wall;       /* crossed at right angles */
} Pipe;

/* A ring of matter at one z, or a VELO module, with or without a plane of the readout. */
typedef struct {
  float z, pipe_radius, outer_radius;
  float side; /* of a module: 1 at x > 0, -1 at x < 0. It is 0 for a ring */
  float inner_radius;
  float has_plane;  /* 1 or 0 */
  Slab slab;        /* crossed at right angles */
  Pipe pipe_before; /* between the sheet before and this one */
  const Plane *plane;
} Sheet;

enum { MAX_SHEETS = 128, Z_BINS = 2048 };
#define Z_BIN_MM 10.0f

/* The first four numbers of the sheets as columns, in the order in which a particle meets them. */
typedef struct {
  float z[MAX_SHEETS], pipe_radius[MAX_SHEETS], outer_radius[MAX_SHEETS], side[MAX_SHEETS];
} Outlines;

typedef struct {
  Sheet sheets[MAX_SHEETS]; /* in order of z */
  size_t count;
  Outlines outlines[2];          /* backwards, forwards */
  float tracker_end_z;           /* just behind the last SciFi layer */
  int32_t sheets_before[Z_BINS]; /* the start of each bin in z */
  const Sheet *ecal;
  double muon_z[4];
  float opening; /* of each VELO half */
} Material;

/* Fills a zeroed Material, which must then stay where it is. */
void material_build(Material *material, const Detector *detector);

/* Works out the look-up tables of a Material that has its sheets. */
void material_index(Material *material);

/* The opening that shields, magnet yoke and frames leave: its half size up to z = 0, and how that
 * grows afterwards. */
#define APERTURE_MM 150.0f
#define APERTURE_SLOPE_X 0.45f
#define APERTURE_SLOPE_Y 0.28f

SIM_INLINE bool inside_aperture(double x, double y, double z) {
  return fabs(x) < APERTURE_MM + APERTURE_SLOPE_X * sim_max(z, 0) &&
         fabs(y) < APERTURE_MM + APERTURE_SLOPE_Y * sim_max(z, 0);
}
