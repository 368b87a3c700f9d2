/* What the transport of charged and of neutral particles have in common. */
#pragma once

#include "host/sim/transport.h"

/* Steeper particles miss the next plane, or are looping in the field. */
#define MAX_SLOPE_IN_VELO 8.0
#define MAX_SLOPE 2.5

#define MIN_CALORIMETER_MEV 50.0 /* softer particles are lost in the noise */

typedef struct {
  const World *world;
  Event *event;
  Readout *readout;
  Flight flight;
  bool in_pipe;
  int half_loops;
  uint64_t crossed[PLANE_SCIFI + 1]; /* as in Particle, where they go at the end */
  const Sheet *next, *end;           /* the sheets that lie ahead; `end` is not one of them */
  ptrdiff_t stride;
} Journey;

/* Finds what lies ahead of the particle. Returns the sheet that it is in, if any. */
const Sheet *journey_look_ahead(Journey *journey);

/* The part of the beam pipe on the way to the next sheet. */
SIM_INLINE const Pipe *journey_pipe(const Journey *journey) {
  return &journey->next[journey->stride < 0].pipe_before;
}

/* Once a straight line has left the modules' rim, makes the last of them the next sheet. */
SIM_INLINE void journey_skip_velo_if_outside(Journey *journey) {
  const Flight *flight = &journey->flight;
  const Sheet *sheet = journey->next;
  const double dz = sheet->z - flight->z;
  const double x = flight->x + flight->tx * dz, y = flight->y + flight->ty * dz;
  if (sheet->is_velo && x * x + y * y > sim_square(sheet->outer_radius + fabs(sheet->plane->x)) &&
      (x * flight->tx + y * flight->ty) * flight->heading > 0)
    journey->next = journey->world->material->velo_ends[journey->stride > 0];
}

/* The distance in z at which a straight line meets the pipe's wall, given that it does within dz.
 */
double journey_reach_to_wall(const Journey *journey, double dz);

/* The matter in the wall, which the particle has come to. */
Slab journey_wall(Journey *journey);

/* The distance in z, without its sign, after which the particle decays. */
SIM_INLINE double journey_reach_to_decay(const Journey *journey) {
  const Flight *flight = &journey->flight;
  if (!isfinite(flight->proper_ct)) return INFINITY;
  return sim_max(flight->proper_ct, 0) * flight->p / (flight->species->mass * flight->secant);
}

void journey_decay(Journey *journey);

/* Shows the particle to the readout. The ECal stops all but muons. */
void journey_cross_plane(Journey *journey, const Plane *plane);

/* Takes a neutral particle to its end. */
void follow_neutral(Journey *journey);

/* The stages of a charged particle's journey. It starts; then for each sheet at which it must stop
 * it flies until it has arrived, crosses the sheet's plane, if there is one, and then its matter.
 */
typedef enum { FLYING, ARRIVED, STRAYED } Progress;

void charged_start(Journey *journey);

/* Moves `next` on to the first sheet that it may touch, if need be after a loop in the field.
 * Returns false if there is none. */
bool charged_find_stop(Journey *journey);

/* One step with each of up to FLIGHTS_AT_ONCE journeys to the same sheet. One has STRAYED if it has
 * ended, is lost, or has turned too far. */
void charged_fly(Journey *const *journeys, size_t count, Progress *progress);

void charged_cross_sheet(Journey *journey);
