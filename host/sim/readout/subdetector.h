/* What the readouts of the five detectors have in common.
 *
 * At the end of the event each crossing leaves deposits in channels. These are summed into signals,
 * which the detector clusters and encodes. Each detector numbers its channels in the order of its
 * banks, so that one pass over the signals writes them all. */
#pragma once

#include "base/push.h"
#include "host/io/banks.h"
#include "host/sim/readout/deposits.h"
#include "host/sim/readout/layouts.h"

enum { PLANE_KINDS = PLANE_MUON + 1 };

typedef struct {
  uint32_t channel;
  float amount;
  uint32_t number; /* among the event's channels with a deposit */
} Signal;

/* This many more can be read after the last signal. They are of no channel. */
enum { SIGNAL_PADDING = 4 };

typedef struct {
  const Signal *next, *end;
} Signals;

typedef struct Damage Damage;

enum { NOT_SENT = 0 };
typedef struct {
  uint32_t lhcbid;   /* or NOT_SENT */
  uint32_t particle; /* the first that is found to have made it */
  uint32_t others;   /* the start of a chain of the rest, from 1; or 0 */
} NamedHit;

struct Readout {
  const Detector *detector;
  const SimKernels *kernels;
  Buffer crossings[PLANE_KINDS];
  Deposits deposits[PLANE_KINDS];
  float
      grids[GRID_PLACES + WIDEST_VECTOR]; /* showers overlap so much that they are summed at once */
  double shower_energy;                   /* in all cells */
  Buffer signals, payload, scratch;

  /* A deposit's signal has the number first_signal + rank. */
  Buffer ranks[PLANE_KINDS];
  uint32_t first_signal[PLANE_KINDS];
  Buffer hit_of_signal;     /* an index into `hits`, whose first stands for none */
  Buffer hits;              /* NamedHit */
  size_t first_hit_of_bank; /* of the bank being written */
  Buffer links, touches, arrivals;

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
  void (*cross)(const void *layout, Readout *readout, const Crossing *crossings, size_t count,
                Random *random);
  void (*finish)(const void *layout, Readout *readout, Random *random, Buffer *out);
  /* Appends the Targets of all channels that are cabled, in order. */
  void (*list_channels)(const void *layout, Buffer *list);
} Subdetector;

extern const Subdetector VELO_READOUT, UT_READOUT, SCIFI_READOUT, ECAL_READOUT, MUON_READOUT;

/* Takes `fallback` for a version of 0, and fails if it is outside [lowest, highest]. */
bool choose_version(const char *detector, uint8_t asked, uint8_t fallback, uint8_t lowest,
                    uint8_t highest, uint8_t *version, Error *error);

/* Hands a tracker's crossings to its kernel, a batch at a time. */
typedef struct {
  Readout *readout;
  PlaneKind kind;
  Response *response;
  const void *layout;
  Passages passages;
} Trials;

Trials trials_begin(Readout *readout, PlaneKind kind, Response *response, const void *layout,
                    Random *random);
void trials_flush(Trials *trials);

/* Bit i of `near` is the element `first` + i. There are seldom more than two, and those are added
 * without a branch. */
static inline UNUSED void try_elements(Trials *trials, const Crossing *crossing, uint32_t first,
                                       uint64_t near) {
  Passages *passages = &trials->passages;
  int count = passages->count;
  do {
    UNROLL for (int i = 0; i < 2; i++) {
      const int found = near != 0;
      passages->crossing[count] = (int32_t)(crossing - passages->crossings);
      passages->element[count] =
          ((int32_t)first + __builtin_ctzll(near | UINT64_C(1) << 63)) * found;
      count += found;
      near &= near - 1;
    }
  } while (near);
  passages->count = count;
  if (count >= ENOUGH_PASSAGES) trials_flush(trials);
}

static inline UNUSED void add_channels(Buffer *list, Targets channels) {
  buffer_append(list, &channels, sizeof channels);
}

/* The centre of a cluster, as the front ends round it: halves go upwards. */
static inline UNUSED uint32_t rounded_ratio(uint32_t moment, uint32_t weight) {
  return weight ? (2 * moment + weight) / (2 * weight) : 0;
}

/* The sums of this detector's deposits that reach the threshold, in channel order, with hot and
 * noisy channels and without dead ones. */
Signals collect_signals(Readout *readout, PlaneKind kind, float threshold);

/* Takes the signals below this channel off the front. */
Signals take_below(Signals *signals, uint32_t end_channel);

/* With the channels in groups of `size`, takes the first signal's group off the front. */
static inline UNUSED Signals take_group(Signals *signals, uint32_t size) {
  return take_below(signals, (signals->next->channel / size + 1) * size);
}

/* Takes the first run of adjacent channels, `max_length` at most, off the front. Channels rise, so
 * the length of a short run is found without a branch. */
static inline UNUSED Signals take_run(Signals *signals, uint32_t max_length) {
  const Signal *first = signals->next;
  int length = 1;
  for (uint32_t i = 1; i <= SIGNAL_PADDING; i++) length += first[i].channel == first->channel + i;
  while (length > SIGNAL_PADDING && length < (int)max_length &&
         first[length].channel == first->channel + length)
    length++;
  signals->next += min_int(min_int(length, (int)max_length), (int)(signals->end - first));
  return (Signals){first, signals->next};
}

/* Also the index that the next hit will have. */
static inline UNUSED uint32_t count_hits(const Readout *readout) {
  return (uint32_t)(readout->hits.size / sizeof(NamedHit));
}

static inline UNUSED void add_hit(Readout *readout, uint32_t lhcbid) {
  *(NamedHit *)buffer_push(&readout->hits, sizeof(NamedHit)) = (NamedHit){lhcbid, NO_PARTICLE, 0};
}

static inline UNUSED void give_to_hit(Readout *readout, const Signal *signal, uint32_t hit) {
  ((uint32_t *)readout->hit_of_signal.data)[signal->number] = hit;
}

/* Records that the particles behind these signals made the hit with this LHCbID. */
void name_hit(Readout *readout, Signals signals, uint32_t lhcbid);

/* Appends readout->payload to the record as a bank, unless a fault prevents it, and empties it. */
void flush_bank(Readout *readout, uint8_t type, uint8_t version, uint32_t source, Buffer *out);
