/* What the readouts hand to their kernels, and get back. */
#pragma once

#include "host/sim/kernels.h"
#include "host/sim/readout.h"

/* A batch is full at the first of these. The crossing that fills it may bring 64 passages. */
enum { ENOUGH_PASSAGES = 128, PASSAGES_AT_ONCE = ENOUGH_PASSAGES + 64, MAX_ELEMENTS = 2048 };

/* Crossings of a tracker's planes, each with an element that it may go through: a sensor, a sector
 * or a mat. */
struct Passages {
  const Crossing *crossings;
  uint32_t key; /* of the event's random numbers. Each crossing and element get their own from it */
  int count, n_crossed;
  int32_t crossing[PASSAGES_AT_ONCE], element[PASSAGES_AT_ONCE];
  int32_t crossed[PASSAGES_AT_ONCE + WIDEST_VECTOR]; /* the passages that do go through */
};

/* What particles leave in channels, in the detector's own unit. Zero-initialise it. */
struct Deposits {
  uint32_t *channel, *particle;
  float *amount;
  size_t count, capacity;
  Buffer channels, particles, amounts; /* the memory of the columns */
};

void deposits_grow(Deposits *deposits, size_t extra);
void deposits_free(Deposits *deposits);

static inline UNUSED void deposits_make_room(Deposits *deposits, size_t extra) {
  if (deposits->count + extra > deposits->capacity) deposits_grow(deposits, extra);
}

static inline UNUSED void add_deposit(Deposits *deposits, uint32_t channel, uint32_t particle,
                                      double amount) {
  deposits_make_room(deposits, 1);
  deposits->channel[deposits->count] = channel;
  deposits->particle[deposits->count] = particle;
  deposits->amount[deposits->count++] = (float)amount;
}

/* Energy loss in a thin layer, in units of a fast particle's most probable loss, has a narrow peak
 * and the 1/E^2 tail of the hardest collision: close to Landau's curve for a tenth of the work. A
 * slow particle loses more, as 1/beta^2. */
#define LOSS_PEAK_START 0.72f
#define LOSS_PEAK_WIDTH 0.3f
#define LOSS_TAIL_SCALE 0.07f
#define LOSS_RAREST 0.004f
#define MAX_SLOWNESS 10.0f
