/* The midpoint rule, with one look at the field a step. Steps are worked out four at a time in
 * single precision, and added up in double precision. */
#include "host/sim/flight.h"

typedef struct {
  float length_mm, turn; /* the latter in radians */
} StepLimit;

static const StepLimit STEP_LIMITS[] = {[false] = {1600, 0.35f}, [true] = {400, 0.06f}};
static const float MIN_STEP_MM = 40;
static const double PRECISE_UNTIL_Z = 9400; /* the last tracker */
static const double MAX_LOOP_MM = 1200;

void flight_set_momentum(Flight *flight, Vector momentum) {
  const double least_pz = 1e-9, pz = fabs(momentum.z) < least_pz ? least_pz : momentum.z;
  const double per_pz = 1 / pz;
  flight->p = vector_length(momentum);
  flight->energy = energy_of(momentum, flight->species->mass);
  flight->heading = copysign(1, pz);
  flight->tx = momentum.x * per_pz;
  flight->ty = momentum.y * per_pz;
  flight->secant = flight->p * fabs(per_pz);
}

static void spend_time(Flight *flight, double path_per_mev) {
  flight->ct += path_per_mev * flight->energy;
  flight->proper_ct -= path_per_mev * flight->species->mass;
}

void flight_go_straight(Flight *flight, double dz) {
  spend_time(flight, fabs(dz) * flight->secant / flight->p);
  flight->x += flight->tx * dz;
  flight->y += flight->ty * dz;
  flight->z += dz;
}

/* A column for each quantity, so that the compiler turns loops over them into vector code. */
typedef struct {
  float x[FLIGHTS_AT_ONCE], y[FLIGHTS_AT_ONCE], z[FLIGHTS_AT_ONCE]; /* at the middle of the step */
  float tx[FLIGHTS_AT_ONCE], ty[FLIGHTS_AT_ONCE], secant[FLIGHTS_AT_ONCE];
  float bend[FLIGHTS_AT_ONCE]; /* radians for each tesla over half the step, for a secant of 1 */
  float bx[FLIGHTS_AT_ONCE], by[FLIGHTS_AT_ONCE], bz[FLIGHTS_AT_ONCE];
  float turn_x[FLIGHTS_AT_ONCE], turn_y[FLIGHTS_AT_ONCE]; /* of the slopes, over half the step */
} Steps;

static float field_on_axis(const MagneticField *field, double z) {
  const double nearest = (z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z) + 0.5;
  return field->node[(int)sim_clamp(nearest, 0, FIELD_PLANES - 1)][0][0][1];
}

/* Into how many equal steps dz must be cut. */
static int step_count(const Flight *flight, const MagneticField *field, double dz, double per_p) {
  const StepLimit *limit = &STEP_LIMITS[flight->precise & (flight->z < PRECISE_UNTIL_Z)];
  const float tesla = fabsf(field_on_axis(field, flight->z + dz / 4));
  const float turn_per_mm = MEV_PER_TESLA_MM * tesla * (float)(flight->secant * per_p);
  const float steps_per_mm =
      clamp_float(turn_per_mm / limit->turn, 1 / limit->length_mm, 1 / MIN_STEP_MM);
  return (int)(fabs(dz) * steps_per_mm) + 1;
}

static void look_up_field(Steps *steps, size_t count, const MagneticField *field) {
  for (size_t i = 0; i < count; i++) {
    const FieldVector b = field_at(field, steps->x[i], steps->y[i], steps->z[i]);
    steps->bx[i] = b.x;
    steps->by[i] = b.y;
    steps->bz[i] = b.z;
  }
}

/* The turn at the first slopes gives those at the middle, where the turn is taken again. */
static inline void turn_in_field(Steps *s, size_t i) {
  float tx = s->tx[i], ty = s->ty[i], secant = s->secant[i], turn_x = 0, turn_y = 0;
  UNROLL for (int pass = 0; pass < 2; pass++) {
    secant += (tx * turn_x + ty * turn_y) / secant;
    tx += turn_x;
    ty += turn_y;
    turn_x = s->bend[i] * secant * (ty * (tx * s->bx[i] + s->bz[i]) - (1 + tx * tx) * s->by[i]);
    turn_y = s->bend[i] * secant * ((1 + ty * ty) * s->bx[i] - tx * (ty * s->by[i] + s->bz[i]));
  }
  s->turn_x[i] = turn_x;
  s->turn_y[i] = turn_y;
}

void flight_cross_velo_field(Flight *flight, double dz, const MagneticField *field) {
  const double tx = flight->tx, ty = flight->ty,
               path_per_mev = fabs(dz) * flight->secant / flight->p;
  const double tesla = field_on_axis(field, flight->z + dz / 2);
  const double half_turn = MEV_PER_TESLA_MM / 2 * flight->species->charge * tesla * path_per_mev;
  const double turn_x = -half_turn * (1 + tx * tx), turn_y = -half_turn * tx * ty;
  flight->x += (tx + turn_x) * dz;
  flight->y += (ty + turn_y) * dz;
  flight->z += dz;
  spend_time(flight, path_per_mev);
  flight_set_slopes(flight, tx + 2 * turn_x, ty + 2 * turn_y);
}

void flights_step(Flight *const *flights, double *dz, size_t count, const MagneticField *field) {
  enum { LANES = 4 };
  Steps steps;
  double length[FLIGHTS_AT_ONCE], per_p[FLIGHTS_AT_ONCE];
  for (size_t i = 0; i < count; i++) {
    per_p[i] = 1 / flights[i]->p;
    length[i] = dz[i] / step_count(flights[i], field, dz[i], per_p[i]);
    dz[i] -= length[i];
  }
  const size_t padded = (count + LANES - 1) / LANES * LANES;
  for (size_t lane = 0; lane < padded; lane++) {
    const size_t i = lane < count ? lane : 0;
    const Flight *flight = flights[i];
    const double half = length[i] / 2;
    steps.x[lane] = (float)(flight->x + flight->tx * half);
    steps.y[lane] = (float)(flight->y + flight->ty * half);
    steps.z[lane] = (float)(flight->z + half);
    steps.tx[lane] = (float)flight->tx;
    steps.ty[lane] = (float)flight->ty;
    steps.secant[lane] = (float)flight->secant;
    steps.bend[lane] =
        (float)(MEV_PER_TESLA_MM * flight->species->charge * flight->heading * per_p[i] * half);
  }
  look_up_field(&steps, padded, field);
  for (size_t first = 0; first < padded; first += LANES)
    for (size_t lane = 0; lane < LANES; lane++) turn_in_field(&steps, first + lane);
  for (size_t i = 0; i < count; i++) {
    Flight *flight = flights[i];
    const double tx = flight->tx + steps.turn_x[i], ty = flight->ty + steps.turn_y[i];
    const double first_secant = flight->secant;
    flight->x += tx * length[i];
    flight->y += ty * length[i];
    flight->z += length[i];
    flight_set_slopes(flight, tx + steps.turn_x[i], ty + steps.turn_y[i]);
    spend_time(flight, fabs(length[i]) * (first_secant + flight->secant) / 2 * per_p[i]);
  }
}

/* The path is taken to be a helix about y, in the field where it starts. */
bool flight_loop_round(Flight *flight, const MagneticField *field, double secant) {
  const Vector way = flight_direction(flight);
  const double end_x2 = 1 - way.y * way.y - 1 / (secant * secant);
  if (end_x2 <= 0) return false;
  const double tesla = field_at(field, (float)flight->x, (float)flight->y, (float)flight->z).y;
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
