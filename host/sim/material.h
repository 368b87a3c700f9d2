/* The matter that particles cross, which is in no geometry blob: sheets across the beam, and the
 * wall of the beam pipe. */
#pragma once

#include "host/sim/kinematics.h"
#include "host/sim/readout.h"

/* An amount of matter. */
typedef struct {
  double radiation_lengths, interaction_lengths, grams_per_cm2;
  double scattering_mev2; /* variance of the projected angle, times (beta p)^2 */
} Slab;

SIM_INLINE Slab slab_scaled(Slab slab, double factor) {
  return (Slab){slab.radiation_lengths * factor, slab.interaction_lengths * factor,
                slab.grams_per_cm2 * factor, slab.scattering_mev2 * factor};
}

/* A cone, of radius `radius_at_zero + slope z`. */
typedef struct {
  double radius_at_zero, slope;
  double min_angle; /* a corrugated wall is never crossed at a smaller angle than this */
  Slab wall;        /* crossed at right angles */
} Pipe;

/* A ring of matter at one z, with or without a plane of the readout. */
typedef struct {
  double z, inner_radius, outer_radius;
  Slab slab; /* crossed at right angles */
  const Plane *plane;
  bool is_velo;
  double pipe_radius;
  Pipe pipe_before; /* between the sheet before and this one */
} Sheet;

enum { MAX_SHEETS = 128, Z_BINS = 2048 };

typedef struct {
  Sheet sheets[MAX_SHEETS]; /* in order of z */
  size_t count;
  double tracker_end_z;          /* just behind the last SciFi layer */
  const Sheet *velo_ends[2];     /* the first and the last module */
  uint8_t sheets_before[Z_BINS]; /* the start of each bin in z */
  const Sheet *ecal;
  double muon_z[4];
  double opening; /* of each VELO half */
} Material;

/* Fills a zeroed Material, which must then stay where it is. */
void material_build(Material *material, const Detector *detector);

/* The index of the first sheet whose z is above this one. */
size_t material_sheet_after(const Material *material, double z);

/* Whether a point is on a VELO module, or within `margin` of it. A module is an L about the beam.
 */
SIM_INLINE bool velo_module_covers(const Sheet *sheet, double x, double y, double margin) {
  x -= sheet->plane->x;
  const double turn = sheet->plane->number % 2 ? -M_SQRT1_2 : M_SQRT1_2;
  const double a = (x + y) * turn, b = (x - y) * turn, edge = sheet->inner_radius - margin;
  const double overlap = sheet->inner_radius + margin;
  return ((a < -edge && b > -overlap) || (b < -edge && a < overlap)) &&
         x * x + y * y < sim_square(sheet->outer_radius + margin);
}

SIM_INLINE bool sheet_covers(const Sheet *sheet, double x, double y) {
  if (sheet->is_velo) return velo_module_covers(sheet, x, y, 0);
  const double radius2 = x * x + y * y;
  return radius2 > sim_square(sheet->inner_radius) && radius2 < sim_square(sheet->outer_radius);
}

/* The opening that shields, magnet yoke and frames leave. It is wider than it is high. */
SIM_INLINE double aperture_half_height(double z) { return 150 + 0.28 * sim_max(z, 0); }
SIM_INLINE double aperture_half_width(double z) { return 150 + 0.45 * sim_max(z, 0); }

SIM_INLINE bool inside_aperture(double x, double y, double z) {
  return (fabs(x) < aperture_half_width(z)) & (fabs(y) < aperture_half_height(z));
}
