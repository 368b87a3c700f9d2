/* What is wrong with the simulated detector. A fault is written KIND[:PART][,KEY=VALUE]... */
#pragma once

#include "base/buffer.h"
#include "host/sim/random.h"

typedef enum {
  KIND_DEAD, /* this and the next are of channels */
  KIND_HOT,
  KIND_SILENT, /* this and the next three are of sources */
  KIND_NOISY,
  KIND_ERROR,
  KIND_STRAY,
  KIND_MOVE,
  KIND_CROSSING_ANGLE,
  KIND_OPEN_VELO,
  KIND_MAGNET_OFF,
  FAULT_KINDS
} FaultKind;

typedef enum {
  PART_VELO, /* the detectors are in the order of PlaneKind */
  PART_UT,
  PART_SCIFI,
  PART_ECAL,
  PART_MUON,
  PART_VELO_HALF,
  PART_VELO_MODULE,
  PART_SCIFI_HALF_LAYER,
  PART_SCIFI_QUARTER,
  PART_BEAM,
  FAULT_PARTS
} FaultPart;

typedef struct {
  uint32_t first, last;
} IdRange;

/* A channel, source or element that a fault has struck. */
typedef struct {
  uint32_t id;
  double shift[3]; /* mm */
} Struck;

enum { MAX_FAULT_RANGES = 64 };

typedef struct {
  const char *text;
  FaultKind kind;
  FaultPart part;

  /* It strikes these IDs; or `count` at random, picked by `seed`; or else all. */
  IdRange ids[MAX_FAULT_RANGES]; /* ascending */
  size_t n_ids;
  double count, seed;

  double share, from, until; /* it acts in this share of the events with these numbers */
  double occupancy;          /* the chance that a hot or noisy channel fires */
  double adc;                /* of an ECal cell that does */
  double type;               /* of an error bank; 0 for the usual one */
  double shift[3], spread;   /* mm, or microradians for a crossing angle */

  Buffer struck; /* Struck: all that moved, or were picked at random. simulation_open() fills it */
} Fault;

/* Zero-initialise it. */
typedef struct {
  Fault *items;
  size_t count;
} Faults;

/* Adds one fault, or those of a preset. The text must outlive them. */
bool faults_add(Faults *faults, const char *text, Error *error);
void faults_free(Faults *faults);

/* The generator for a fault's own picks, which are the same in every run. */
Random fault_random(const Fault *fault);

/* Things that a fault may strike: `count` of them, with consecutive IDs. */
typedef struct {
  uint32_t first_id, count;
  uint32_t first_channel; /* the readout's own number, if they are channels */
  uint16_t source;
} Targets;

/* Appends to `picked` those of `all` that the fault strikes, in the same order. Both hold Targets.
 * `what` names one of them in an error. */
bool fault_pick(Fault *fault, const Buffer *all, const char *what, Buffer *picked, Error *error);
