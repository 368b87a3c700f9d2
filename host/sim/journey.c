#include "host/sim/journey.h"
#include "host/sim/nuclear.h"

#include <stdlib.h>

/* The foil's corrugations and the fittings make a wall's thickness vary by this much either way. */
static const double WALL_VARIATION = 0.6;

/* How far the particle would be outside the pipe's wall, after going straight for `dz`. */
static double beyond_wall(const Flight *flight, const Pipe *pipe, double dz) {
  const double x = flight->x + flight->tx * dz, y = flight->y + flight->ty * dz;
  return sqrt(x * x + y * y) - (pipe->radius_at_zero + pipe->slope * (flight->z + dz));
}

const Sheet *journey_look_ahead(Journey *journey) {
  const Material *material = journey->world->material;
  const Flight *flight = &journey->flight;
  const double rounding_mm = 1e-6;
  /* The first and the last sheet only mark the ends of the world. */
  const Sheet *first = material->sheets, *last = first + material->count - 1;
  const size_t place = material_sheet_after(material, flight->z + rounding_mm);
  if (place == 0 || place == material->count) {
    journey->next = journey->end = first;
    return NULL;
  }
  const Sheet *after = first + place, *before = after - 1;
  const bool in_sheet = flight->z - before->z < rounding_mm && before != first;
  journey->in_pipe = beyond_wall(flight, &after->pipe_before, 0) < 0;
  journey->stride = flight->heading > 0 ? 1 : -1;
  journey->next = flight->heading > 0 ? after : before - in_sheet;
  journey->end = flight->heading > 0 ? last : first;
  return in_sheet ? before : NULL;
}

double journey_reach_to_wall(const Journey *journey, double dz) {
  const double now = beyond_wall(&journey->flight, journey_pipe(journey), 0);
  const double after = beyond_wall(&journey->flight, journey_pipe(journey), dz);
  return dz * sim_clamp(now / (now - after), 0, 1);
}

Slab journey_wall(Journey *journey) {
  const Flight *flight = &journey->flight;
  const Pipe *pipe = journey_pipe(journey);
  const double approach = fabs(beyond_wall(flight, pipe, 1) - beyond_wall(flight, pipe, 0));
  const double sine = approach / (flight->secant * sqrt(1 + sim_square(pipe->slope)));
  const double variation = 1 + WALL_VARIATION * random_between(&journey->event->random, -1, 1);
  journey->in_pipe = !journey->in_pipe;
  return slab_scaled(pipe->wall, variation / sim_max(sine, pipe->min_angle));
}

void journey_decay(Journey *journey) {
  Flight *flight = &journey->flight;
  event_decay(journey->event, flight->index, flight_point(flight),
              vector_scaled(flight_direction(flight), flight->p));
  flight->p = 0;
}

void journey_cross_plane(Journey *journey, const Plane *plane) {
  Flight *flight = &journey->flight;
  const double light_ct = vector_length(flight_point(flight).position);
  const Crossing crossing = {
      .particle = flight->index,
      .pdg = flight->species->behaves_as,
      .charge = flight->species->charge,
      .mass = flight->species->mass,
      .p = flight->p,
      .x = flight->x,
      .y = flight->y,
      .tx = flight->tx,
      .ty = flight->ty,
      .delay_ns = (flight->ct - light_ct) * (1 / LIGHT_MM_PER_NS),
  };
  const unsigned signals =
      readout_cross(journey->readout, plane, &crossing, &journey->event->random);
  if (signals > 0 && plane->kind <= PLANE_SCIFI)
    journey->crossed[plane->kind] |= UINT64_C(1) << plane->number;
  if (signals > 0 && plane->kind == PLANE_ECAL) {
    const Arrival arrival = {flight->index, (float)flight->x, (float)flight->y, (float)flight->p};
    buffer_append(&journey->event->arrivals, &arrival, sizeof arrival);
  }
  if (plane->kind == PLANE_ECAL && abs(flight->species->behaves_as) != PDG_MUON) {
    punch_through(flight, journey->world->material, journey->world->table, journey->event);
    flight->p = 0;
  }
}
