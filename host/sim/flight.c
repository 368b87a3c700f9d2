/* The midpoint rule, with one look at the field a step. */
#include "host/sim/flight.h"

static const double MAX_STEP_MM = 250, MIN_STEP_MM = 10;
static const double MAX_TURN = 0.05; /* radians a step, in the strongest field at that z */

void flight_set_momentum(Flight *flight, Vector momentum) {
  const double least_pz = 1e-9, pz = fabs(momentum.z) < least_pz ? least_pz : momentum.z;
  flight->p = vector_length(momentum);
  flight->heading = pz < 0 ? -1 : 1;
  flight->tx = momentum.x / pz;
  flight->ty = momentum.y / pz;
}

typedef struct {
  double x, y;
} Turn;

/* The change of the slopes with z. */
static inline Turn turn_rate(FieldVector b, double tx, double ty, double curvature) {
  const double scale = curvature * sqrt(1 + tx * tx + ty * ty);
  return (Turn){scale * (ty * (tx * b.x + b.z) - (1 + tx * tx) * b.y),
                scale * ((1 + ty * ty) * b.x - tx * (ty * b.y + b.z))};
}

static double longest_step(const Flight *flight, const MagneticField *field) {
  float unused;
  const int plane =
      field_cell(((float)flight->z - FIELD_FIRST_Z) / FIELD_STEP_Z, FIELD_PLANES, &unused);
  const double tesla = fabs((double)field->node[plane + 1][0][0].y);
  return sim_clamp(MAX_TURN * flight->p / (MEV_PER_TESLA_MM * tesla), MIN_STEP_MM, MAX_STEP_MM);
}

double flight_step(Flight *flight, const MagneticField *field, double dz) {
  const bool bends = field && flight->species->charge != 0;
  const double longest = bends && fabs(dz) > MIN_STEP_MM ? longest_step(flight, field) : INFINITY;
  const double step = sim_clamp(dz, -longest, longest), half = step / 2;
  const double path_per_mev = fabs(step) * flight_secant(flight) / flight->p;
  flight->ct += path_per_mev * flight_energy(flight);
  flight->proper_ct -= path_per_mev * flight->species->mass;
  Turn turn = {0, 0};
  if (bends) {
    const double curvature =
        MEV_PER_TESLA_MM * flight->species->charge * flight->heading / flight->p;
    const FieldVector b =
        field_at(field, (float)(flight->x + flight->tx * half),
                 (float)(flight->y + flight->ty * half), (float)(flight->z + half));
    turn = turn_rate(b, flight->tx, flight->ty, curvature);
    turn = turn_rate(b, flight->tx + turn.x * half, flight->ty + turn.y * half, curvature);
  }
  flight->x += (flight->tx + turn.x * half) * step;
  flight->y += (flight->ty + turn.y * half) * step;
  flight->z += step;
  flight->tx += turn.x * step;
  flight->ty += turn.y * step;
  return dz - step;
}
