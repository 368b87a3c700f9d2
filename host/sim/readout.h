/* The detector's response: from particles that cross its planes to raw banks and LHCbIDs. */
#pragma once

#include "host/conditions/geometry.h"
#include "host/sim/faults.h"
#include "host/sim/kernels.h"

typedef enum { PLANE_VELO, PLANE_UT, PLANE_SCIFI, PLANE_ECAL, PLANE_MUON } PlaneKind;

/* A place where transport must stop: a VELO module, a UT or SciFi layer, the ECal's face or a muon
 * station. The readout takes a particle on in a straight line from there to each sensor. */
typedef struct {
  PlaneKind kind;
  uint32_t number; /* among those of its kind */
  double z;
  double x; /* of a module of an open VELO, from where the geometry has it */
} Plane;

#define NO_PARTICLE UINT32_MAX

/* Kernels read its floats four at a time, so their order matters. */
typedef struct {
  float x, y, tx, ty; /* at the plane's z */
  float charge, mass, p;
  float delay_ns;    /* behind light that left the origin at the crossing's time */
  uint32_t particle; /* the caller's number for it */
  int32_t pdg;
  uint32_t plane; /* its number, which the readout sets */
} Crossing;

/* A particle went through an active element of a tracker's plane. */
typedef struct {
  uint32_t particle;
  uint16_t kind, plane;
} Touch;

/* A particle has come to the face of one of the ECal's cells. */
typedef struct {
  uint32_t particle;
  float x, y, p;
} Arrival;

typedef struct {
  uint32_t particle, lhcbid;
} HitLink;

/* Bank versions to write. */
typedef struct {
  uint8_t velo_pixels, velo_clusters, ut, scifi, muon, ecal;
  bool run3_source_ids; /* set by detector_open(), from the geometry */
} BankVersions;

typedef struct Placement Placement;
typedef struct Detector Detector; /* read-only, shared by threads */
typedef struct Readout Readout;   /* one for each thread */

/* Versions that are 0 take the newest that this geometry's cabling can carry. */
Detector *detector_open(const Geometry *geometry, BankVersions versions, Error *error);
void detector_close(Detector *detector);

/* Gives it the faults of its channels and sources, and moves its elements. The faults must outlive
 * it. */
bool detector_break(Detector *detector, const Faults *faults, const Placement *placement,
                    Error *error);

/* The planes in order of z. */
const Plane *detector_planes(const Detector *detector, size_t *count);

Readout *readout_create(const Detector *detector, const SimKernels *kernels);
void readout_destroy(Readout *readout);
void readout_begin_event(Readout *readout);

/* Decides which faults act in the event with this number, which counts from 1. */
void readout_choose_faults(Readout *readout, uint32_t run, uint64_t number);

/* Notes a charged particle in a tracking or muon plane, or any particle at the ECal. */
void readout_cross(Readout *readout, const Plane *plane, const Crossing *at);

/* Works out the signals of all crossings, adds noise, digitises, and appends all detectors' banks
 * to the record being built in `out`. */
void readout_finish_event(Readout *readout, Random *random, Buffer *out);

/* After readout_finish_event(): which particle made which VELO, UT and SciFi hit, as a decoder
 * will name it. No pair occurs twice. */
const HitLink *readout_links(Readout *readout, size_t *count);

/* Likewise, but whether or not a hit came of it. */
const Touch *readout_touches(const Readout *readout, size_t *count);

/* Likewise for the ECal. */
const Arrival *readout_arrivals(const Readout *readout, size_t *count);
