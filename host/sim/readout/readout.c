/* Opens the five detectors, and hands each crossing to the one that it belongs to. */
#include "host/conditions/conditions.h"
#include "host/sim/placement.h"
#include "host/sim/readout/damage.h"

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
  Placement placement;
  Damage *damages;
  size_t n_damages;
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
    detector->planes[detector->n_planes++] = (Plane){kind, number, z[number], 0};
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
  for (size_t i = 0; i < detector->n_damages; i++) buffer_free(&detector->damages[i].targets);
  free(detector->damages);
  free(detector);
}

bool detector_break(Detector *detector, const Faults *faults, const Placement *placement,
                    Error *error) {
  detector->placement = *placement;
  for (Plane *plane = detector->planes; plane->kind == PLANE_VELO; plane++)
    plane->x = plane->number % 2 ? placement->opening : -placement->opening;
  detector->damages = allocate(faults->count, sizeof(Damage));
  bool ok = true;
  for (size_t i = 0; ok && i < faults->count; i++) {
    Fault *fault = &faults->items[i];
    if (fault->kind >= KIND_MOVE) continue;
    Damage *damage = &detector->damages[detector->n_damages++];
    damage->detector = fault->part < PART_VELO_HALF ? (PlaneKind)fault->part : PLANE_VELO;
    Buffer channels = {0};
    SUBDETECTORS[damage->detector]->list_channels(detector->layouts[damage->detector], &channels);
    ok = damage_locate(damage, fault, &channels, error);
    buffer_free(&channels);
  }
  return ok;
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
  buffer_free(&readout->active);
  free(readout);
}

void readout_begin_event(Readout *readout) {
  for (int kind = 0; kind < PLANE_KINDS; kind++) readout->deposits[kind].size = 0;
  memset(readout->cell_energy, 0, sizeof readout->cell_energy);
  readout->shower_energy = 0;
  readout->first_link_of_bank = readout->links.size = 0;
}

void readout_choose_faults(Readout *readout, uint32_t run, uint64_t number) {
  const uint64_t no_run = UINT64_C(1) << 32; /* so that no event has the same generator */
  const Detector *detector = readout->detector;
  readout->fault_random = random_seeded(no_run + run, number);
  readout->active.size = 0;
  for (size_t i = 0; i < detector->n_damages; i++) {
    const Fault *fault = detector->damages[i].fault;
    if (random_chance(&readout->fault_random, fault->share) && (double)number >= fault->from &&
        (double)number <= fault->until)
      buffer_append(&readout->active, &detector->damages[i], sizeof(Damage));
  }
}

/* How far the element that is crossed has moved; NULL if it has not. */
static const double *shift_of(const Detector *detector, const Plane *plane, const Crossing *at) {
  const double *shift = NULL;
  if (plane->kind == PLANE_VELO) shift = detector->placement.modules[plane->number];
  if (plane->kind == PLANE_SCIFI) {
    const SciFiGeometry *scifi = detector->tables[PLANE_SCIFI];
    const bool side_a = at->x > scifi->layer_dx_dy[plane->number] * at->y;
    shift = detector->placement.quarters[4 * plane->number + 2 * (at->y > 0) + side_a];
  }
  return shift && (shift[0] || shift[1] || shift[2]) ? shift : NULL;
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
  const Subdetector *part = SUBDETECTORS[plane->kind];
  const void *layout = readout->detector->layouts[plane->kind];
  const double *shift = shift_of(readout->detector, plane, crossing);
  Crossing seen = *crossing;
  seen.x -= plane->x;
  if (!shift) return part->cross(layout, readout, plane, &seen, random);

  /* The generator is used up as by an element in its place, so that the particles go on as they
   * would in a sound detector. */
  Random copy = *random;
  const size_t deposited = readout->deposits[plane->kind].size;
  part->cross(layout, readout, plane, &seen, random);
  readout->deposits[plane->kind].size = deposited;
  seen.x += seen.tx * shift[2] - shift[0];
  seen.y += seen.ty * shift[2] - shift[1];
  return part->cross(layout, readout, plane, &seen, &copy);
}

void readout_finish_event(Readout *readout, Random *random, Buffer *out) {
  for (int kind = 0; kind < PLANE_KINDS; kind++)
    SUBDETECTORS[kind]->finish(readout->detector->layouts[kind], readout, random, out);
}

const HitLink *readout_links(const Readout *readout, size_t *count) {
  *count = readout->links.size / sizeof(HitLink);
  return (const HitLink *)readout->links.data;
}
