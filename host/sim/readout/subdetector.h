/* What the readouts of the five detectors have in common.
 *
 * A crossing leaves deposits in channels. At the end of the event the deposits are sorted and
 * summed into signals, which the detector clusters and encodes. Each detector numbers its channels
 * in the order of its banks, so that one pass over the signals writes them all. */
#pragma once

#include "device/model/ecal_geometry.h"
#include "host/io/banks.h"
#include "host/sim/maths.h"
#include "host/sim/readout.h"

enum { PLANE_KINDS = PLANE_MUON + 1 };

typedef struct {
  uint32_t channel, particle;
  float amount; /* in the detector's own unit */
} Deposit;

typedef struct {
  uint32_t channel;
  float amount;
  const Deposit *first, *end;
} Signal;

typedef struct {
  const Signal *next, *end;
} Signals;

struct Readout {
  const Detector *detector;
  Buffer deposits[PLANE_KINDS];
  float cell_energy[ECAL_CELLS]; /* showers overlap so much that they are summed as they come */
  double shower_energy;          /* in all cells */
  Buffer named_hits;             /* Deposit, with an LHCbID for its channel */
  Buffer links;                  /* HitLink */
  Buffer signals, payload, scratch;
};

/* A layout is what a detector works out once from its geometry, and shares between threads. */
typedef struct {
  const char *table; /* the name of its geometry's type */
  size_t layout_size;
  unsigned n_planes;
  /* Fills the zeroed layout and the planes' z. The table outlives the layout. */
  bool (*prepare)(void *layout, const void *table, BankVersions versions, double *plane_z,
                  Error *error);
  unsigned (*cross)(const void *layout, Readout *readout, const Plane *plane,
                    const Crossing *crossing, Random *random);
  void (*finish)(const void *layout, Readout *readout, Random *random, Buffer *out);
} Subdetector;

extern const Subdetector VELO_READOUT, UT_READOUT, SCIFI_READOUT, ECAL_READOUT, MUON_READOUT;

/* Takes `fallback` for a version of 0, and fails if it is outside [lowest, highest]. */
bool choose_version(const char *detector, uint8_t asked, uint8_t fallback, uint8_t lowest,
                    uint8_t highest, uint8_t *version, Error *error);

static inline __attribute__((unused)) void add_deposit(Buffer *deposits, uint32_t channel,
                                                       uint32_t particle, double amount) {
  *(Deposit *)buffer_extend(deposits, sizeof(Deposit)) =
      (Deposit){channel, particle, (float)amount};
}

/* Energy loss in a thin layer, in units of a fast particle's most probable loss. */
double ionisation(const Crossing *crossing, Random *random);

/* The share of a signal that lies below `x`, if it is spread evenly over +-half_length, and each
 * part of it then evenly over +-blur. */
double share_below(double x, double half_length, double blur);

/* The sums of this detector's deposits that reach the threshold, in channel order. */
Signals collect_signals(Readout *readout, PlaneKind kind, double threshold);

/* Takes the signals below this channel off the front. */
Signals take_below(Signals *signals, uint32_t end_channel);

/* Takes the first run of adjacent channels, `max_length` at most, off the front. */
Signals take_run(Signals *signals, unsigned max_length);

/* Records that the particles behind these signals made the hit with this LHCbID. */
void name_hit(Readout *readout, Signals signals, uint32_t lhcbid);

/* Turns the named hits into links. */
void collect_links(Readout *readout);

/* Appends readout->payload to the record as a bank, and empties it. */
void flush_bank(Readout *readout, uint8_t type, uint8_t version, uint32_t source, Buffer *out);
