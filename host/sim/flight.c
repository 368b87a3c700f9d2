/* The midpoint rule, with one look at the field a step. */
#include "host/sim/flight.h"

static const double MAX_STEP_MM = 400, MIN_STEP_MM = 30;

/* Radians a step. Particles too soft to be reconstructed are followed more coarsely. */
static const double MAX_TURN = 0.05, MAX_SOFT_TURN = 0.3, SOFT_MEV = 500;
enum { MAX_LOOP_STEPS = 12 };

void flight_set_momentum(Flight *flight, Vector momentum) {
  const double least_pz = 1e-9, pz = fabs(momentum.z) < least_pz ? least_pz : momentum.z;
  flight->p = vector_length(momentum);
  flight->heading = pz < 0 ? -1 : 1;
  flight->energy = energy_of(momentum, flight->species->mass);
  flight_set_slopes(flight, momentum.x / pz, momentum.y / pz);
}

typedef struct {
  double x, y;
} Turn;

/* The change of the slopes with z, for each unit of secant times curvature. */
static inline Turn turn_rate(FieldVector b, double tx, double ty) {
  return (Turn){ty * (tx * b.x + b.z) - (1 + tx * tx) * b.y,
                (1 + ty * ty) * b.x - tx * (ty * b.y + b.z)};
}

static void spend_time(Flight *flight, double path_per_mev) {
  flight->ct += path_per_mev * flight->energy;
  flight->proper_ct -= path_per_mev * flight->species->mass;
}

static double field_on_axis(const MagneticField *field, double z) {
  const double nearest = (z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z) + 0.5;
  return field->node[(int)sim_clamp(nearest, 0, FIELD_PLANES - 1)][0][0][1];
}

/* Cuts dz into equal steps. */
static double step_length(const Flight *flight, const MagneticField *field, double dz) {
  const double max_turn = flight->p < SOFT_MEV ? MAX_SOFT_TURN : MAX_TURN;
  const double kick_per_mm =
      MEV_PER_TESLA_MM * fabs(field_on_axis(field, flight->z)) * flight->secant;
  if (fabs(dz) < MAX_STEP_MM && kick_per_mm * fabs(dz) < max_turn * flight->p) return dz;
  const double steps_per_mm =
      sim_clamp(kick_per_mm / (max_turn * flight->p), 1 / MAX_STEP_MM, 1 / MIN_STEP_MM);
  return dz / ((int)(fabs(dz) * steps_per_mm) + 1);
}

double flight_step(Flight *flight, const MagneticField *field, double dz) {
  const double per_mev = 1 / flight->p, tx = flight->tx, ty = flight->ty;
  if (!field) {
    spend_time(flight, fabs(dz) * flight->secant * per_mev);
    flight->x += tx * dz;
    flight->y += ty * dz;
    flight->z += dz;
    return 0;
  }
  const double step = step_length(flight, field, dz), half = step / 2;
  const FieldVector b = field_at(field, (float)(flight->x + tx * half),
                                 (float)(flight->y + ty * half), (float)(flight->z + half));
  const double bend = MEV_PER_TESLA_MM * flight->species->charge * flight->heading * per_mev * half;
  const Turn guess = turn_rate(b, tx, ty);
  const double mid_tx = tx + guess.x * bend * flight->secant;
  const double mid_ty = ty + guess.y * bend * flight->secant;
  const double mid_secant = flight->secant + (tx * guess.x + ty * guess.y) * bend;
  const Turn turn = turn_rate(b, mid_tx, mid_ty);
  const double half_x = turn.x * bend * mid_secant, half_y = turn.y * bend * mid_secant;
  spend_time(flight, fabs(step) * mid_secant * per_mev);
  flight->x += (tx + half_x) * step;
  flight->y += (ty + half_y) * step;
  flight->z += step;
  flight_set_slopes(flight, tx + 2 * half_x, ty + 2 * half_y);
  return dz - step;
}

bool flight_loop_round(Flight *flight, const MagneticField *field, double max_slope) {
  const double p = flight->p;
  Vector way = flight_direction(flight);
  for (int i = 0; i < MAX_LOOP_STEPS; i++) {
    const FieldVector b = field_at(field, (float)flight->x, (float)flight->y, (float)flight->z);
    const Vector turn = vector_scaled(
        (Vector){way.y * b.z - way.z * b.y, way.z * b.x - way.x * b.z, way.x * b.y - way.y * b.x},
        MEV_PER_TESLA_MM * flight->species->charge / p);
    const double path = sim_min(MAX_SOFT_TURN / vector_length(turn), MAX_STEP_MM);
    const Vector chord = vector_sum(way, vector_scaled(turn, path / 2));
    flight->x += chord.x * path;
    flight->y += chord.y * path;
    flight->z += chord.z * path;
    spend_time(flight, path / p);
    way = vector_sum(way, vector_scaled(turn, path));
    way = vector_scaled(way, 1 / vector_length(way));
    if (vector_transverse(way) < max_slope * fabs(way.z)) {
      flight_set_momentum(flight, vector_scaled(way, p));
      return true;
    }
  }
  return false;
}
