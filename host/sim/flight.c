#include "host/sim/flight.h"

static const double MAX_LOOP_MM = 1200;

static void spend_time(Flight *flight, double path_per_mev) {
  flight->ct += path_per_mev * flight->energy;
  flight->proper_ct -= path_per_mev * flight->species->mass;
}

void flight_go_straight(Flight *flight, double to_z) {
  const double dz = to_z - flight->z;
  spend_time(flight, fabs(dz) * flight->secant / flight->p);
  flight->x += flight->tx * dz;
  flight->y += flight->ty * dz;
  flight->z = to_z;
}

void flight_decay(Flight *flight, Event *event) {
  event_decay(event, flight->index, flight_point(flight),
              vector_scaled(flight_direction(flight), flight->p));
  flight->p = 0;
}

/* The path is taken to be a helix about y, in the field where it starts. */
bool flight_loop_round(Flight *flight, const PackedField *field, double secant) {
  const Vector way = flight_direction(flight);
  const double end_x2 = 1 - way.y * way.y - 1 / (secant * secant);
  if (end_x2 <= 0) return false;
  const double tesla =
      packed_field_upwards(field, (float)flight->x, (float)flight->y, (float)flight->z);
  const double radius = flight->p / (MEV_PER_TESLA_MM * flight->species->charge * tesla);
  const Vector end = {copysign(sqrt(end_x2), way.x), way.y, copysign(1 / secant, way.x * radius)};
  const double dx = radius * (end.z - way.z), dz = radius * (way.x - end.x);
  const double path = sqrt((dx * dx + dz * dz) / (1 - way.y * way.y));
  if (!(path < MAX_LOOP_MM)) return false;
  flight->x += dx;
  flight->y += way.y * path;
  flight->z += dz;
  spend_time(flight, path / flight->p);
  flight_set_momentum(flight, vector_scaled(end, flight->p));
  return true;
}
