/* The particles that are on their way, with a column for each quantity, as kernels want them. */
#pragma once

#include "host/sim/interactions.h"
#include "host/sim/kernels.h"

/* Steeper particles miss the next plane, or are looping in the field. */
#define MAX_SLOPE_IN_VELO 8.0f
#define MAX_SLOPE 2.5f

#define MIN_CALORIMETER_MEV 50.0f /* softer particles are lost in the noise */

struct World {
  const PackedField *field;
  const Material *material;
  const SpeciesTable *table;
  const SimKernels *kernels;
};

/* Few enough to stay in the first cache. A power of 2 would put all columns in the same sets. New
 * particles start anywhere in a column, so its last vector stays free. */
enum { SWARM_SIZE = 21 * WIDEST_VECTOR, MOST_IN_SWARM = SWARM_SIZE - WIDEST_VECTOR };
enum { NEUTRALS_AT_ONCE = 4 * WIDEST_VECTOR };
enum { MAX_HALF_LOOPS = 3 };

/* Where particles set out, and their momenta. */
typedef struct {
  float x[SWARM_SIZE], y[SWARM_SIZE], z[SWARM_SIZE], px[SWARM_SIZE], py[SWARM_SIZE], pz[SWARM_SIZE];
} Births;

SIM_INLINE void set_birth(Births *births, int i, Vector at, Vector momentum) {
  births->x[i] = (float)at.x;
  births->y[i] = (float)at.y;
  births->z[i] = (float)at.z;
  births->px[i] = (float)momentum.x;
  births->py[i] = (float)momentum.y;
  births->pz[i] = (float)momentum.z;
}

SIM_INLINE bool is_steeper_than(Vector momentum, double secant) {
  return !(vector_dot(momentum, momentum) <= sim_square(secant * momentum.z));
}

/* Charged particles: a Flight, and what lies ahead of it. Every item has four bytes. */
typedef struct {
  float x[SWARM_SIZE], y[SWARM_SIZE], z[SWARM_SIZE], tx[SWARM_SIZE], ty[SWARM_SIZE];
  float secant[SWARM_SIZE], heading[SWARM_SIZE], p[SWARM_SIZE], kinetic[SWARM_SIZE];
  float ct[SWARM_SIZE], proper_ct[SWARM_SIZE], mass[SWARM_SIZE], charge[SWARM_SIZE];
  float radiation_rate[SWARM_SIZE], nuclear_rate[SWARM_SIZE]; /* each in its own kind of length */
  float depth_left[SWARM_SIZE];                               /* until it next interacts */
  uint32_t particle[SWARM_SIZE];                              /* its index in the event */
  uint32_t key[SWARM_SIZE];                                   /* of its random numbers */
  int32_t next[SWARM_SIZE];                                   /* the number of the sheet ahead */
  int32_t in_pipe[SWARM_SIZE];
  int32_t seeking[SWARM_SIZE]; /* 1 until it is known that it may touch the next sheet */
  int32_t precise[SWARM_SIZE]; /* 1 if it could be reconstructed; others take longer steps */
  int32_t half_loops[SWARM_SIZE];
} Flights;

typedef struct {
  int count;
  int32_t items[SWARM_SIZE + WIDEST_VECTOR]; /* in rising order */
} SwarmList;

typedef enum { ON_THE_WAY, AT_SHEET, AT_WALL, AT_DECAY, OUT_OF_WORLD } Place;

struct Swarm {
  Flights flights;
  const Species *species[SWARM_SIZE];
  int count, started; /* those from `started` on have only a birth, and what they are */
  Births births;
  int32_t birthplace[SWARM_SIZE]; /* the sheet, for those that are born ahead of its plane */
  SwarmList born_at_plane;
  /* Of the present step: where and when it ends, the matter there, and its Chances. */
  int32_t place[SWARM_SIZE];
  float delay_ns[SWARM_SIZE]; /* as in Crossing */
  float grams_per_cm2[SWARM_SIZE], scattering_mev2[SWARM_SIZE];
  float radiation[SWARM_SIZE], nuclei[SWARM_SIZE], electrons[SWARM_SIZE], log_range[SWARM_SIZE];
  SwarmList decaying, at_plane, interacting, strayed;
};

/* How a neutral particle ends. To the last two is added the number of the slab's sheet. */
enum {
  WENT_ALL_THE_WAY = -2,
  LEFT_APERTURE = -1,
  ABSORBED_IN_SHEET = 0,
  ABSORBED_IN_WALL = MAX_SHEETS
};

/* Neutral particles of one heading, at their birth. */
struct Neutrals {
  Births births;
  uint32_t particle[NEUTRALS_AT_ONCE];
  float per_interaction_length[NEUTRALS_AT_ONCE]; /* 0 for a photon */
  /* The kernel fills in the rest of the Opacity, and the end. */
  float per_radiation_length[NEUTRALS_AT_ONCE], per_gram[NEUTRALS_AT_ONCE];
  float end_z[NEUTRALS_AT_ONCE];
  int32_t end[NEUTRALS_AT_ONCE];
  int count;
};
