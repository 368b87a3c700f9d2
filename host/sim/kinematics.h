/* Vectors, boosts and phase space. Momenta and masses are in MeV. */
#pragma once

#include "host/sim/maths.h"
#include "host/sim/random.h"

#define SIM_INLINE static inline __attribute__((unused))

enum { MAX_DAUGHTERS = 8 };

typedef struct {
  double x, y, z;
} Vector;

SIM_INLINE Vector vector_scaled(Vector v, double factor) {
  return (Vector){v.x * factor, v.y * factor, v.z * factor};
}
SIM_INLINE Vector vector_sum(Vector a, Vector b) {
  return (Vector){a.x + b.x, a.y + b.y, a.z + b.z};
}
SIM_INLINE double vector_dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SIM_INLINE double vector_length(Vector v) { return sqrt(vector_dot(v, v)); }
SIM_INLINE double vector_transverse(Vector v) { return sqrt(v.x * v.x + v.y * v.y); }

SIM_INLINE double energy_of(Vector momentum, double mass) {
  return sqrt(vector_dot(momentum, momentum) + mass * mass);
}

/* The size of the momentum that goes with a kinetic energy. */
SIM_INLINE double momentum_of(double kinetic, double mass) {
  return sqrt(kinetic * (kinetic + 2 * mass));
}

/* A unit vector whose angle to the unit vector `axis` has this cosine, at a random azimuth. */
Vector random_direction_about(Random *random, Vector axis, double cosine);

Vector random_direction(Random *random);

/* The momentum with this pT and rapidity, at a random azimuth. */
Vector momentum_at_rapidity(Random *random, double mass, double pt, double rapidity);

/* Takes a momentum out of the rest frame of a particle; into it, if that one's is reversed. */
Vector boosted(Vector momentum, double mass, Vector frame_momentum, double frame_mass);

/* Shares a particle's energy and momentum among `count` daughters, evenly in phase space. Their
 * masses must not add up to more than its own. */
void phase_space_decay(Random *random, Vector momentum, double mass, const double *masses,
                       size_t count, Vector *momenta);
