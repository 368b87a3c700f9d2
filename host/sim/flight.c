/* The midpoint rule, with one look at the field a step. */
#include "host/sim/flight.h"

typedef struct {
  double length_mm, turn; /* the latter in radians */
} StepLimit;

static const StepLimit PRECISE = {400, 0.06}, COARSE = {1600, 0.35};
static const double MIN_STEP_MM = 40;
static const double WEAK_FIELD_Z = 9400; /* from here on no step need be precise */
enum { MAX_LOOP_STEPS = 8 };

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
  const StepLimit limit = flight->precise && flight->z < WEAK_FIELD_Z ? PRECISE : COARSE;
  const double kick_per_mm =
      MEV_PER_TESLA_MM * fabs(field_on_axis(field, flight->z + dz / 4)) * flight->secant;
  if (fabs(dz) < limit.length_mm && kick_per_mm * fabs(dz) < limit.turn * flight->p) return dz;
  const double steps_per_mm =
      sim_clamp(kick_per_mm / (limit.turn * flight->p), 1 / limit.length_mm, 1 / MIN_STEP_MM);
  return dz / ((int)(fabs(dz) * steps_per_mm) + 1);
}

/* In the VELO the field is weak, and the same across the beam. */
static FieldVector field_near(const MagneticField *field, double x, double y, double z) {
  if (z < VELO_END_Z) return (FieldVector){0, (float)field_on_axis(field, z), 0};
  return field_at(field, (float)x, (float)y, (float)z);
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
  const FieldVector b =
      field_near(field, flight->x + tx * half, flight->y + ty * half, flight->z + half);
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
    const double path = sim_min(COARSE.turn / vector_length(turn), PRECISE.length_mm);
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
