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

typedef struct Damage Damage;

struct Readout {
  const Detector *detector;
  Buffer deposits[PLANE_KINDS];
  float cell_energy[ECAL_CELLS]; /* showers overlap so much that they are summed as they come */
  double shower_energy;          /* in all cells */
  Buffer links;                  /* HitLink */
  size_t first_link_of_bank;     /* of the bank being written */
  Buffer signals, payload, scratch;
  Buffer active; /* Damage: those that act in this event */
  Random fault_random;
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
  /* Appends the Targets of all channels that are cabled, in order. */
  void (*list_channels)(const void *layout, Buffer *list);
} Subdetector;

extern const Subdetector VELO_READOUT, UT_READOUT, SCIFI_READOUT, ECAL_READOUT, MUON_READOUT;

/* Takes `fallback` for a version of 0, and fails if it is outside [lowest, highest]. */
bool choose_version(const char *detector, uint8_t asked, uint8_t fallback, uint8_t lowest,
                    uint8_t highest, uint8_t *version, Error *error);

static inline UNUSED void add_deposit(Buffer *deposits, uint32_t channel, uint32_t particle,
                                      double amount) {
  *(Deposit *)buffer_extend(deposits, sizeof(Deposit)) =
      (Deposit){channel, particle, (float)amount};
}

static inline UNUSED void add_channels(Buffer *list, Targets channels) {
  buffer_append(list, &channels, sizeof channels);
}

/* The centre of a cluster, as the front ends round it: halves go upwards. */
static inline UNUSED uint32_t rounded_ratio(uint32_t moment, uint32_t weight) {
  return weight ? (2 * moment + weight) / (2 * weight) : 0;
}

/* Energy loss in a thin layer, in units of a fast particle's most probable loss. */
double ionisation(const Crossing *crossing, Random *random);

/* Mean 0 and width 1, and bell-shaped out to its ends at 3.5: the sum of four uniform numbers. It
 * serves for the noise of each channel, where a true Gaussian would take most of the time. */
static inline UNUSED double quick_noise(Random *random) {
  const uint64_t bits = random_bits(random);
  const int sum =
      (int)((bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48));
  const double sqrt_3 = 1.7320508075688772;
  return (sum - 2 * 0xFFFF) * (sqrt_3 / 0x10000);
}

/* A signal spread evenly over +-half_length, and each part of it then evenly over +-blur. */
typedef struct {
  double outer, inner, scale; /* the trapezium's half widths at its foot and top */
} Spread;

static inline UNUSED Spread spread_of(double half_length, double blur) {
  const double length = sim_max(half_length, blur / 1000);
  return (Spread){length + blur, fabs(length - blur), 1 / (8 * length * blur)};
}

/* The share of it that lies between its middle and `x`, with the sign of `x`. */
static inline UNUSED double share_up_to(Spread spread, double x) {
  const double beyond = sim_square(sim_max(spread.outer - fabs(x), 0)) -
                        sim_square(sim_max(spread.inner - fabs(x), 0));
  return copysign(0.5 - beyond * spread.scale, x);
}

/* The sums of this detector's deposits that reach the threshold, in channel order, with hot and
 * noisy channels and without dead ones. */
Signals collect_signals(Readout *readout, PlaneKind kind, double threshold);

/* Takes the signals below this channel off the front. */
Signals take_below(Signals *signals, uint32_t end_channel);

/* With the channels in groups of `size`, takes the first signal's group off the front. */
static inline UNUSED Signals take_group(Signals *signals, uint32_t size) {
  return take_below(signals, (signals->next->channel / size + 1) * size);
}

/* Takes the first run of adjacent channels, `max_length` at most, off the front. */
Signals take_run(Signals *signals, unsigned max_length);

/* Records that the particles behind these signals made the hit with this LHCbID. */
void name_hit(Readout *readout, Signals signals, uint32_t lhcbid);

/* Appends readout->payload to the record as a bank, unless a fault prevents it, and empties it. */
void flush_bank(Readout *readout, uint8_t type, uint8_t version, uint32_t source, Buffer *out);
