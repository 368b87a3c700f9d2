/* Opens the five detectors, and hands each crossing to the one that it belongs to. */
#include "host/conditions/conditions.h"
#include "host/sim/readout/subdetector.h"

#include <stdlib.h>

#define GATE_NS 25.0 /* a later signal falls into the next crossing */

enum { MAX_PLANES = 128 };

static const Subdetector *const SUBDETECTORS[PLANE_KINDS] = {
    [PLANE_VELO] = &VELO_READOUT, [PLANE_UT] = &UT_READOUT,     [PLANE_SCIFI] = &SCIFI_READOUT,
    [PLANE_ECAL] = &ECAL_READOUT, [PLANE_MUON] = &MUON_READOUT,
};

struct Detector {
  void *tables[PLANE_KINDS], *layouts[PLANE_KINDS];
  Plane planes[MAX_PLANES];
  size_t n_planes;
};

static bool open_subdetector(Detector *detector, PlaneKind kind, const Geometry *geometry,
                             BankVersions versions, Error *error) {
  const Subdetector *part = SUBDETECTORS[kind];
  detector->tables[kind] = condition_build(part->table, geometry, NULL, error);
  if (!detector->tables[kind]) return false;
  detector->layouts[kind] = allocate(1, part->layout_size);
  double z[MAX_PLANES];
  if (!part->prepare(detector->layouts[kind], detector->tables[kind], versions, z, error))
    return false;
  for (uint32_t number = 0; number < part->n_planes; number++) {
    if (detector->n_planes > 0 && z[number] <= detector->planes[detector->n_planes - 1].z)
      return FAIL(error, "%s has a plane at z = %g mm, which is out of order", part->table,
                  z[number]);
    detector->planes[detector->n_planes++] = (Plane){kind, number, z[number]};
  }
  return true;
}

Detector *detector_open(const Geometry *geometry, BankVersions versions, Error *error) {
  Detector *detector = allocate(1, sizeof *detector);
  versions.run3_source_ids = geometry->run3_cabling;
  for (PlaneKind kind = PLANE_VELO; kind <= PLANE_MUON; kind++) {
    if (open_subdetector(detector, kind, geometry, versions, error)) continue;
    detector_close(detector);
    return NULL;
  }
  return detector;
}

void detector_close(Detector *detector) {
  if (!detector) return;
  for (int kind = 0; kind < PLANE_KINDS; kind++) {
    free(detector->tables[kind]);
    free(detector->layouts[kind]);
  }
  free(detector);
}

const Plane *detector_planes(const Detector *detector, size_t *count) {
  *count = detector->n_planes;
  return detector->planes;
}

Readout *readout_create(const Detector *detector) {
  Readout *readout = allocate(1, sizeof *readout);
  readout->detector = detector;
  return readout;
}

void readout_destroy(Readout *readout) {
  if (!readout) return;
  for (int kind = 0; kind < PLANE_KINDS; kind++) buffer_free(&readout->deposits[kind]);
  buffer_free(&readout->links);
  buffer_free(&readout->signals);
  buffer_free(&readout->payload);
  buffer_free(&readout->scratch);
  free(readout);
}

void readout_begin_event(Readout *readout) {
  for (int kind = 0; kind < PLANE_KINDS; kind++) readout->deposits[kind].size = 0;
  memset(readout->cell_energy, 0, sizeof readout->cell_energy);
  readout->shower_energy = 0;
  readout->first_link_of_bank = readout->links.size = 0;
}

/* Whether the numbers are fit to be turned into channel numbers. Comparisons with NaN are false. */
static bool is_in_cavern(const Crossing *crossing) {
  const double max_offset = 1e4, max_slope = 1e3, max_momentum = 1e9;
  return fabs(crossing->x) < max_offset && fabs(crossing->y) < max_offset &&
         fabs(crossing->tx) < max_slope && fabs(crossing->ty) < max_slope && crossing->p > 0 &&
         crossing->p < max_momentum;
}

unsigned readout_cross(Readout *readout, const Plane *plane, const Crossing *crossing,
                       Random *random) {
  if (!is_in_cavern(crossing) || !(fabs(crossing->delay_ns) < GATE_NS)) return 0;
  if (crossing->charge == 0 && plane->kind != PLANE_ECAL) return 0;
  return SUBDETECTORS[plane->kind]->cross(readout->detector->layouts[plane->kind], readout, plane,
                                          crossing, random);
}

void readout_finish_event(Readout *readout, Random *random, Buffer *out) {
  for (int kind = 0; kind < PLANE_KINDS; kind++)
    SUBDETECTORS[kind]->finish(readout->detector->layouts[kind], readout, random, out);
}

const HitLink *readout_links(const Readout *readout, size_t *count) {
  *count = readout->links.size / sizeof(HitLink);
  return (const HitLink *)readout->links.data;
}
