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

void follow_neutral(Journey *journey) {
  Flight *flight = &journey->flight;
  const Material *material = journey->world->material;
  if (flight->secant > MAX_SLOPE_IN_VELO) return;
  journey_look_ahead(journey);
  Fate fate = {opacity_for(flight), random_exponential(&journey->event->random),
               flight->z + flight->heading * journey_reach_to_decay(journey)};
  for (; journey->next != journey->end; journey->next += journey->stride) {
    const Sheet *sheet = journey->next;
    const double dz = sheet->z - flight->z;
    const double x = flight->x + flight->tx * dz, y = flight->y + flight->ty * dz;
    if (sheet->z >= material->ecal->z) break;
    const bool in_pipe = x * x + y * y < sim_square(sheet->pipe_radius);
    if (in_pipe != journey->in_pipe && !survives_wall(journey, &fate)) return;
    if (in_pipe) continue;
    if (!inside_aperture(x, y, sheet->z)) {
      go_to(journey, &fate, sheet->z);
      return;
    }
    if (sheet_covers(sheet, x, y) &&
        !survives(journey, &fate, &sheet->slab, flight->secant, sheet->z))
      return;
    journey_skip_velo_if_outside(journey);
  }
  if (flight->heading > 0 && flight->p > MIN_CALORIMETER_MEV && flight->z < material->ecal->z &&
      go_to(journey, &fate, material->ecal->z))
    journey_cross_plane(journey, material->ecal);
}
