/* Places and thicknesses follow LHCb's design reports. Those of the beam pipe's fittings, where
 * most secondaries are born, are set so that occupancies match LHCb's full simulation. */
#include "host/sim/material.h"

typedef struct {
  double radiation_grams, interaction_grams; /* the two lengths, in g/cm^2 */
} Substance;

typedef enum { BERYLLIUM, LIGHT, ALUMINIUM, IRON, LEAD } SubstanceName;
static const Substance SUBSTANCES[] = {[BERYLLIUM] = {65.2, 77.8},
                                       [LIGHT] = {41, 86}, /* air, gases, plastics, carbon fibre */
                                       [ALUMINIUM] = {23, 108}, /* and silicon */
                                       [IRON] = {13.8, 132},
                                       [LEAD] = {9.5, 150} /* with scintillator */};

#define WIDE 1e4 /* mm: an outer radius beyond the aperture */

typedef struct {
  double z, inner_radius, outer_radius;
  SubstanceName substance;
  double radiation_lengths;
} Ring;

static const Ring PASSIVE[] = {
    {862, 48, WIDE, ALUMINIUM, 0.030}, /* the VELO's exit window */
    {1200, 30, WIDE, LIGHT, 0.011},    /* RICH 1: gas */
    {1550, 39, WIDE, LIGHT, 0.011},
    {1900, 48, WIDE, LIGHT, 0.024}, /* gas and mirror */
    {2230, 26, WIDE, LIGHT, 0.016}, /* its exit window, and the UT's box */
    {2700, 28, WIDE, LIGHT, 0.008},
    {2790, 28, 48, IRON, 0.6}, /* flanges and bellows; two rings each let a shower grow */
    {2810, 28, 48, IRON, 0.6},
    {2900, 29, 40, IRON, 0.6},
    {2920, 29, 40, IRON, 0.6},
    {3080, 30, 34, IRON, 0.7},
    {3230, 32, 48, IRON, 0.4},
    {4040, 40, 75, BERYLLIUM, 0.04}, /* a collar that holds the pipe */
    {6900, 69, 90, ALUMINIUM, 0.60},
    {6970, 70, 90, ALUMINIUM, 0.60},
    {7060, 71, 90, ALUMINIUM, 0.60},
    {7150, 72, 110, LIGHT, 0.08},
    {3850, 39, WIDE, LIGHT, 0.006}, /* air in the magnet */
    {5400, 54, WIDE, LIGHT, 0.005},
    {7000, 70, WIDE, LIGHT, 0.006},
    {11000, 160, WIDE, ALUMINIUM, 0.15}, /* RICH 2 */
    {12250, 130, 2500, LIGHT, 0.25},     /* the shield against neutrons */
    {12750, 0, WIDE, LEAD, 25},          /* ECal */
    {14100, 0, WIDE, IRON, 70},          /* HCal */
    {15870, 0, WIDE, IRON, 45},          /* muon filters */
    {17070, 0, WIDE, IRON, 45},
    {18270, 0, WIDE, IRON, 45},
};

/* What goes with each plane of the readout. The VELO's includes its share of the RF foil. The
 * last two have no matter, and are wide so that no particle passes them by. */
static const Ring ACTIVE[] = {
    [PLANE_VELO] = {0, MODULE_INNER_MM, MODULE_OUTER_MM, ALUMINIUM, 0.014},
    [PLANE_UT] = {0, 34, WIDE, LIGHT, 0.012},
    [PLANE_SCIFI] = {0, 110, WIDE, LIGHT, 0.0125},
    [PLANE_ECAL] = {0, WIDE, WIDE, LIGHT, 0},
    [PLANE_MUON] = {0, WIDE, WIDE, LIGHT, 0}};

/* Each section begins where the one before ends. */
static const struct {
  double end_z, end_radius;
  SubstanceName substance;
  double radiation_lengths, min_angle;
} PIPE[] = {
    {-3000, 4.2, ALUMINIUM, 0, 1},        /* the world begins */
    {-400, 4.2, ALUMINIUM, 0.0022, 0.1},  /* the gas cell */
    {800, 4.2, ALUMINIUM, 0.0046, 0.14},  /* the RF foil */
    {861, 48, ALUMINIUM, 0.001, 0.1},     /* the wake-field suppressor */
    {990, 27, ALUMINIUM, 0.05, 0.1},      /* the neck of the exit window */
    {1080, 26, BERYLLIUM, 0.0035, 0.005}, /* a cone of 25 mrad follows */
    {2230, 58, BERYLLIUM, 0.004, 0.003},  {2260, 25, BERYLLIUM, 0.0028, 0.005},
    {2500, 24, BERYLLIUM, 0.0045, 0.003}, /* and cones of 10 mrad */
    {7000, 70, BERYLLIUM, 0.0028, 0.004}, {20000, 204, BERYLLIUM, 0.0068, 0.002},
};

enum { READOUT_PLANES = 52 + 4 + 12 + 1 + 4 };
_Static_assert(READOUT_PLANES + COUNT_OF(PASSIVE) + COUNT_OF(PIPE) + WIDEST_VECTOR <= MAX_SHEETS,
               "too many sheets");

/* Highland's formula. Its logarithm is taken at no less than the thickness of a typical path. */
static Slab slab_of(SubstanceName name, double radiation_lengths) {
  const double grams = radiation_lengths * SUBSTANCES[name].radiation_grams;
  const double kick_mev = 13.6 * (1 + 0.038 * sim_log(sim_max(radiation_lengths, 0.02)));
  return (Slab){(float)radiation_lengths, (float)(grams / SUBSTANCES[name].interaction_grams),
                (float)grams, (float)(sim_square(kick_mev) * radiation_lengths)};
}

/* The gas cell and the RF foil open with the VELO. */
static double end_radius(size_t section, double opening) {
  enum { FOIL_SECTION = 2 };
  return PIPE[section].end_radius + (section <= FOIL_SECTION ? opening : 0);
}

static Pipe pipe_up_to(double z, double opening) {
  size_t i = 0;
  while (i + 1 < COUNT_OF(PIPE) && PIPE[i].end_z < z) i++;
  const double radius = end_radius(i, opening);
  const double slope =
      i ? (radius - end_radius(i - 1, opening)) / (PIPE[i].end_z - PIPE[i - 1].end_z) : 0;
  return (Pipe){(float)(radius - slope * PIPE[i].end_z), (float)slope, (float)PIPE[i].min_angle,
                (float)(1 / sqrt(1 + slope * slope)),
                slab_of(PIPE[i].substance, PIPE[i].radiation_lengths)};
}

static void add_sheet(Material *material, double z, const Ring *ring, const Plane *plane) {
  const Pipe pipe = pipe_up_to(z, material->opening);
  const bool is_module = plane && plane->kind == PLANE_VELO;
  const Sheet sheet = {.z = (float)z,
                       .pipe_radius = (float)(pipe.radius_at_zero + pipe.slope * z),
                       .outer_radius = (float)ring->outer_radius,
                       .side = is_module ? (plane->number % 2 ? 1.0f : -1.0f) : 0,
                       .inner_radius = (float)ring->inner_radius,
                       .has_plane = plane != NULL,
                       .slab = slab_of(ring->substance, ring->radiation_lengths),
                       .pipe_before = pipe,
                       .plane = plane};
  Sheet *sheets = material->sheets;
  size_t place = material->count++;
  for (; place > 0 && sheets[place - 1].z > z; place--) sheets[place] = sheets[place - 1];
  sheets[place] = sheet;
}

static void set_outline(Outlines *outlines, size_t place, const Sheet *sheet) {
  outlines->z[place] = sheet->z;
  outlines->pipe_radius[place] = sheet->pipe_radius;
  outlines->outer_radius[place] = sheet->outer_radius;
  outlines->side[place] = sheet->side;
}

/* No particle may pass an end of the world by, in the pipe or outside it. */
void material_index(Material *material) {
  const size_t last = material->count - 1;
  material->sheets[0].pipe_radius = 0;
  material->sheets[0].outer_radius = material->sheets[last].outer_radius = INFINITY;
  for (size_t i = 0; i <= last; i++) {
    set_outline(&material->outlines[true], i, &material->sheets[i]);
    set_outline(&material->outlines[false], last - i, &material->sheets[i]);
  }
  const Sheet *sheets = material->sheets;
  for (size_t bin = 0, place = 0; bin < Z_BINS; bin++) {
    while (place < material->count && sheets[place].z < sheets[0].z + (double)bin * Z_BIN_MM)
      place++;
    material->sheets_before[bin] = (int32_t)place;
  }
  for (const Sheet *sheet = sheets; sheet < sheets + material->count; sheet++)
    if (sheet->plane && sheet->plane->kind == PLANE_ECAL) material->ecal = sheet;
}

void material_build(Material *material, const Detector *detector) {
  size_t n_planes;
  const Plane *planes = detector_planes(detector, &n_planes);
  material->opening = (float)fabs(planes[0].x);
  for (const Plane *plane = planes; plane < planes + n_planes; plane++) {
    add_sheet(material, plane->z, &ACTIVE[plane->kind], plane);
    if (plane->kind == PLANE_SCIFI) material->tracker_end_z = (float)plane->z + 1;
    if (plane->kind == PLANE_MUON && plane->number < COUNT_OF(material->muon_z))
      material->muon_z[plane->number] = plane->z;
  }
  for (size_t i = 0; i < COUNT_OF(PASSIVE); i++)
    add_sheet(material, PASSIVE[i].z, &PASSIVE[i], NULL);
  /* An empty sheet at each joint keeps every step within one cone. */
  const Ring empty = {0};
  for (size_t i = 0; i < COUNT_OF(PIPE); i++) add_sheet(material, PIPE[i].end_z, &empty, NULL);
  material_index(material);
}
