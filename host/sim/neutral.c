/* A neutral particle goes in a straight line, so it need not stop at each sheet. It is given an
 * optical depth at birth, and is absorbed where it has used that up. */
#include "host/sim/interactions.h"
#include "host/sim/journey.h"

typedef struct {
  Opacity opacity;
  double depth_left, decay_z;
} Fate;

/* Returns false if the particle decays before it gets there. */
static bool go_to(Journey *journey, const Fate *fate, double z) {
  Flight *flight = &journey->flight;
  const bool decays = (z - fate->decay_z) * flight->heading > 0;
  flight_go_straight(flight, (decays ? fate->decay_z : z) - flight->z);
  if (decays) journey_decay(journey);
  return !decays;
}

static bool survives(Journey *journey, Fate *fate, const Slab *slab, double factor, double z) {
  fate->depth_left -= optical_depth(&fate->opacity, slab) * factor;
  if (fate->depth_left > 0) return true;
  if (go_to(journey, fate, z))
    absorb(&journey->flight, &fate->opacity, slab, journey->world->table, journey->event);
  return false;
}

static bool survives_wall(Journey *journey, Fate *fate) {
  const Flight *flight = &journey->flight;
  const double last_z = journey->next[-journey->stride].z;
  if ((last_z - flight->z) * flight->heading > 0 && !go_to(journey, fate, last_z)) return false;
  const double wall_z = flight->z + journey_reach_to_wall(journey, journey->next->z - flight->z);
  if (!go_to(journey, fate, wall_z)) return false;
  const Slab wall = journey_wall(journey);
  return survives(journey, fate, &wall, 1, wall_z);
}

/* Most of the time a particle stays in the pipe, or is out among the wide sheets. This passes those
 * until one of them needs a closer look. */
static void coast(Journey *journey, Fate *fate) {
  const Flight *flight = &journey->flight;
  const double x0 = flight->x - flight->tx * flight->z, y0 = flight->y - flight->ty * flight->z;
  const double at_zero = x0 * x0 + y0 * y0, linear = 2 * (x0 * flight->tx + y0 * flight->ty);
  const double quadratic = flight->tx * flight->tx + flight->ty * flight->ty;
  const Sheet *sheet = journey->next;
  for (; sheet != journey->end; sheet += journey->stride) {
    const double radius2 = at_zero + sheet->z * (linear + sheet->z * quadratic);
    if ((radius2 < sim_square(sheet->pipe_radius)) != journey->in_pipe) break;
    if (journey->in_pipe) continue;
    if (radius2 > sim_square(sheet->outer_radius) && !sheet->is_velo) continue;
    if (sheet->is_velo || radius2 < sim_square(sheet->inner_radius) ||
        radius2 > sim_square(aperture_half_height(sheet->z)))
      break;
    const double depth = optical_depth(&fate->opacity, &sheet->slab) * flight->secant;
    if (depth >= fate->depth_left) break;
    fate->depth_left -= depth;
  }
  journey->next = sheet;
}

/* Returns whether the particle gets past the next sheet. */
static bool pass_sheet(Journey *journey, Fate *fate) {
  const Flight *flight = &journey->flight;
  const Sheet *sheet = journey->next;
  const double dz = sheet->z - flight->z;
  const double x = flight->x + flight->tx * dz, y = flight->y + flight->ty * dz;
  const bool in_pipe = x * x + y * y < sim_square(sheet->pipe_radius);
  if (in_pipe != journey->in_pipe && !survives_wall(journey, fate)) return false;
  if (!inside_aperture(x, y, sheet->z)) {
    go_to(journey, fate, sheet->z);
    return false;
  }
  if (!in_pipe && sheet_covers(sheet, x, y))
    return survives(journey, fate, &sheet->slab, flight->secant, sheet->z);
  journey_skip_velo_if_outside(journey);
  return true;
}

void follow_neutral(Journey *journey) {
  Flight *flight = &journey->flight;
  const Sheet *ecal = journey->world->material->ecal;
  if (flight->secant > MAX_SLOPE_IN_VELO || flight->z >= ecal->z - 1) return;
  journey_look_ahead(journey);
  if (journey->next == journey->end) return;
  if (flight->heading > 0) journey->end = ecal;
  Fate fate = {opacity_for(flight), random_exponential(&journey->event->random),
               flight->z + flight->heading * journey_reach_to_decay(journey)};
  for (coast(journey, &fate); journey->next != journey->end; coast(journey, &fate)) {
    if (!pass_sheet(journey, &fate)) return;
    journey->next += journey->stride;
  }
  if (flight->heading > 0 && flight->p > MIN_CALORIMETER_MEV && go_to(journey, &fate, ecal->z))
    journey_cross_plane(journey, ecal->plane);
}
