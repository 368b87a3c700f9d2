/* The simulator's inner loops, which work on a particle or a channel in each lane of a vector.
 * lanes/ has their source. It is compiled for each kind of processor, and all give the same bits.
 */
#pragma once

#include "base/buffer.h"

/* A column's length is a multiple of this, and a list has this much room beyond its end, so that
 * the last vector needs no mask. */
enum { WIDEST_VECTOR = 8 };

/* An event pushes the tables of the one before out of the cache. Asking for all of a table at once
 * is much quicker than missing its lines one at a time. */
static inline __attribute__((unused)) void prefetch_table(const void *table, size_t size) {
  enum { CACHE_LINE = 64 };
  for (size_t at = 0; at < size; at += CACHE_LINE)
    __builtin_prefetch((const char *)table + at, 0, 2);
}

typedef struct World World;
typedef struct Swarm Swarm;
typedef struct Neutrals Neutrals;
typedef struct Passages Passages;
typedef struct Deposits Deposits;
typedef struct EcalLayout EcalLayout;
typedef struct Shower Shower;

/* Finds which of the passages do cross their element, and adds the deposits of those. */
typedef void Response(const void *layout, Passages *passages, Deposits *deposits);

typedef struct {
  /* Gets the new particles ready. `key` is that of the event's random numbers. */
  void (*start)(Swarm *swarm, const World *world, uint32_t key);
  /* Takes one step with each particle. Lists those that decay, reach a plane, or interact. */
  void (*fly)(Swarm *swarm, const World *world);
  /* Scatters and slows those that have come to matter. Lists those that cannot go on. */
  void (*scatter)(Swarm *swarm, const World *world);
  /* Finds where each would end, if it did not decay. */
  void (*find_ends)(Neutrals *neutrals, const World *world, uint32_t key);

  Response *velo, *ut, *scifi;
  void (*add_shower)(const EcalLayout *layout, const Shower *shower, float *grids);
  void (*digitise_cells)(const EcalLayout *layout, const float *energy, uint32_t key, int16_t *adc);
  /* Gives each channel its place among the different ones, and returns how many those are. */
  uint32_t (*rank_channels)(const uint32_t *channels, size_t count, uint32_t *ranks,
                            Buffer *scratch);
} SimKernels;

extern const SimKernels sim_kernels_scalar, sim_kernels_avx2, sim_kernels_neon;

/* The quickest that this processor runs. */
const SimKernels *sim_kernels_best(void);
