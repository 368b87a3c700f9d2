/* Opens the five detectors, and hands each crossing to the one that it belongs to. */
#include "host/conditions/conditions.h"
#include "host/sim/placement.h"
#include "host/sim/readout/damage.h"

#include <stdlib.h>

#define GATE_NS 25.0f /* a later signal falls into the next crossing */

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
  bool has_moved; /* any module or quarter, or the VELO is open */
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

static bool is_shifted(const double shift[3]) { return shift[0] || shift[1] || shift[2]; }

bool detector_break(Detector *detector, const Faults *faults, const Placement *placement,
                    Error *error) {
  detector->placement = *placement;
  for (Plane *plane = detector->planes; plane->kind == PLANE_VELO; plane++)
    plane->x = plane->number % 2 ? placement->opening : -placement->opening;
  detector->has_moved = placement->opening != 0;
  for (size_t i = 0; i < COUNT_OF(placement->modules); i++)
    detector->has_moved |= is_shifted(placement->modules[i]);
  for (size_t i = 0; i < COUNT_OF(placement->quarters); i++)
    detector->has_moved |= is_shifted(placement->quarters[i]);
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

Readout *readout_create(const Detector *detector, const SimKernels *kernels) {
  Readout *readout = allocate(1, sizeof *readout);
  readout->detector = detector;
  readout->kernels = kernels;
  return readout;
}

void readout_destroy(Readout *readout) {
  if (!readout) return;
  for (int kind = 0; kind < PLANE_KINDS; kind++) {
    buffer_free(&readout->crossings[kind]);
    deposits_free(&readout->deposits[kind]);
    buffer_free(&readout->ranks[kind]);
  }
  buffer_free(&readout->hit_of_signal);
  buffer_free(&readout->hits);
  buffer_free(&readout->touches);
  buffer_free(&readout->arrivals);
  buffer_free(&readout->links);
  buffer_free(&readout->signals);
  buffer_free(&readout->payload);
  buffer_free(&readout->scratch);
  buffer_free(&readout->active);
  free(readout);
}

void readout_begin_event(Readout *readout) {
  for (int kind = 0; kind < PLANE_KINDS; kind++)
    readout->crossings[kind].size = readout->deposits[kind].count = 0;
  readout->hit_of_signal.size = readout->hits.size = 0;
  readout->links.size = readout->touches.size = readout->arrivals.size = 0;
  add_hit(readout, NOT_SENT);
  readout->first_hit_of_bank = count_hits(readout);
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

/* Takes a crossing to where it would be if the element were in its place. */
static void undo_shift(const Detector *detector, PlaneKind kind, Crossing *at) {
  const double *shift = detector->placement.modules[at->plane];
  if (kind == PLANE_VELO) at->x -= (float)detector->planes[at->plane].x;
  if (kind == PLANE_SCIFI) {
    const SciFiGeometry *scifi = detector->tables[PLANE_SCIFI];
    const bool side_a = at->x > scifi->layer_dx_dy[at->plane] * at->y;
    shift = detector->placement.quarters[4 * at->plane + 2 * (at->y > 0) + side_a];
  }
  at->x += (float)(at->tx * shift[2] - shift[0]);
  at->y += (float)(at->ty * shift[2] - shift[1]);
}

/* Member by member: the processor stalls on a wide copy of what was written a moment ago. */
inline void readout_cross(Readout *readout, const Plane *plane, const Crossing *at) {
  const float max_momentum = 1e9f;
  if (!(fabsf(at->delay_ns) < GATE_NS && at->p < max_momentum)) return;
  *(Crossing *)buffer_push(&readout->crossings[plane->kind], sizeof *at) =
      (Crossing){at->x, at->y,        at->tx,       at->ty,  at->charge,   at->mass,
                 at->p, at->delay_ns, at->particle, at->pdg, plane->number};
}

/* A tracker takes as many numbers from `random` wherever its elements are, so a move changes
 * nothing in the other detectors. */
void readout_finish_event(Readout *readout, Random *random, Buffer *out) {
  for (int kind = 0; kind < PLANE_KINDS; kind++) {
    const void *layout = readout->detector->layouts[kind];
    const size_t count = readout->crossings[kind].size / sizeof(Crossing);
    Crossing *crossings = (Crossing *)buffer_reserve(&readout->crossings[kind], 0) - count;
    if (kind != PLANE_MUON) prefetch_table(layout, SUBDETECTORS[kind]->layout_size);
    if (readout->detector->has_moved && (kind == PLANE_VELO || kind == PLANE_SCIFI))
      for (size_t i = 0; i < count; i++) undo_shift(readout->detector, kind, &crossings[i]);
    SUBDETECTORS[kind]->cross(layout, readout, crossings, count, random);
    SUBDETECTORS[kind]->finish(layout, readout, random, out);
  }
}

const Touch *readout_touches(const Readout *readout, size_t *count) {
  *count = readout->touches.size / sizeof(Touch);
  return (const Touch *)readout->touches.data;
}

const Arrival *readout_arrivals(const Readout *readout, size_t *count) {
  *count = readout->arrivals.size / sizeof(Arrival);
  return (const Arrival *)readout->arrivals.data;
}
