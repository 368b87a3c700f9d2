/* A charged particle is stepped through the field, and stops at each sheet that it may touch. */
#include "host/sim/interactions.h"
#include "host/sim/journey.h"

static const double VELO_MARGIN_MM = 1.5;   /* covers misalignment, and bending between modules */
static const double RING_MARGIN_MM = 15;    /* likewise for the beam pipe and its fittings */
static const double IN_PIPE_REACH_MM = 600; /* a straight line tells this far if the wall is met */
enum { MAX_HALF_LOOPS = 3 };

static void cross_matter(Journey *journey, const Slab *slab) {
  Flight *flight = &journey->flight;
  if (flight->z < journey->world->material->ecal->z)
    interact(flight, slab, journey->world->table, journey->event);
  if (flight->p > 0) scatter_and_slow(flight, slab, &journey->event->random);
}

static inline bool is_too_steep(const Flight *flight) {
  return flight->secant > (flight->z < VELO_END_Z ? MAX_SLOPE_IN_VELO : MAX_SLOPE);
}

static inline bool goes_on(const Journey *journey) {
  const Flight *flight = &journey->flight;
  return (flight->p > 0) & (flight->heading * (double)journey->stride > 0) & !is_too_steep(flight) &
         inside_aperture(flight->x, flight->y, flight->z);
}

typedef enum { TO_SHEET, TO_WALL, TO_DECAY } Goal;

/* Finds what comes first, and the distance to it in z. */
static Goal next_goal(const Journey *journey, double *dz) {
  const Flight *flight = &journey->flight;
  const Sheet *sheet = journey->next;
  *dz = sheet->z - flight->z;
  const double x = flight->x + flight->tx * *dz, y = flight->y + flight->ty * *dz;
  const bool meets_wall = (x * x + y * y < sim_square(sheet->pipe_radius)) != journey->in_pipe;
  if (meets_wall) *dz = journey_reach_to_wall(journey, *dz);
  if (flight->proper_ct * flight->p >= fabs(*dz) * flight->secant * flight->species->mass)
    return meets_wall ? TO_WALL : TO_SHEET;
  *dz = journey_reach_to_decay(journey) * flight->heading;
  return TO_DECAY;
}

static void step_together(Flight *const *flights, double *dz, size_t count, const Journey *first) {
  const World *world = first->world;
  const bool in_velo = first->next->is_velo;
  if (!in_velo && first->next <= world->material->ecal) {
    flights_step(flights, dz, count, world->field);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    if (in_velo)
      flight_cross_velo_field(flights[i], dz[i], world->field);
    else
      flight_go_straight(flights[i], dz[i]);
    dz[i] = 0;
  }
}

void charged_fly(Journey *const *journeys, size_t count, Progress *progress) {
  Flight *flights[FLIGHTS_AT_ONCE];
  Goal goals[FLIGHTS_AT_ONCE];
  double dz[FLIGHTS_AT_ONCE];
  if (count == 0) return;
  for (size_t i = 0; i < count; i++) {
    flights[i] = &journeys[i]->flight;
    goals[i] = next_goal(journeys[i], &dz[i]);
  }
  step_together(flights, dz, count, journeys[0]);
  for (size_t i = 0; i < count; i++) {
    const bool reached = dz[i] == 0;
    if (reached & (goals[i] == TO_DECAY)) journey_decay(journeys[i]);
    if (reached & (goals[i] == TO_WALL)) {
      const Slab wall = journey_wall(journeys[i]);
      cross_matter(journeys[i], &wall);
    }
    const Progress so_far = reached & (goals[i] == TO_SHEET) ? ARRIVED : FLYING;
    progress[i] = goes_on(journeys[i]) ? so_far : STRAYED;
  }
}

/* Whether the particle stays inside the pipe, or clear of a VELO module or of a pipe's fitting. */
static bool passes_by(const Journey *journey) {
  const Flight *flight = &journey->flight;
  const Sheet *sheet = journey->next;
  const double dz = sheet->z - flight->z;
  const double x = flight->x + flight->tx * dz, y = flight->y + flight->ty * dz;
  if (sheet->is_velo) return !velo_module_covers(sheet, x, y, VELO_MARGIN_MM);
  if (journey->in_pipe)
    return fabs(dz) < IN_PIPE_REACH_MM && x * x + y * y < sim_square(sheet->pipe_radius) &&
           sheet->z < journey->world->material->ecal->z;
  if (sheet->plane) return false;
  const double clear2 =
      sim_square(sim_max(sheet->outer_radius, sheet->pipe_radius) + RING_MARGIN_MM);
  return x * x + y * y > clear2 && sim_square(flight->x) + sim_square(flight->y) > clear2;
}

/* Returns whether the particle comes round in the field. */
static bool loops_round(Journey *journey) {
  Flight *flight = &journey->flight;
  const double safe_secant = 0.85 * MAX_SLOPE;
  const bool loops = flight->p > 0 && is_too_steep(flight) && flight->z > VELO_END_Z &&
                     flight->z < journey->world->material->tracker_end_z &&
                     inside_aperture(flight->x, flight->y, flight->z) &&
                     journey->half_loops++ < MAX_HALF_LOOPS &&
                     flight_loop_round(flight, journey->world->field, safe_secant);
  if (loops) journey_look_ahead(journey);
  return loops;
}

bool charged_find_stop(Journey *journey) {
  if (!goes_on(journey) && !loops_round(journey)) return false;
  for (; journey->next != journey->end && passes_by(journey); journey->next += journey->stride)
    journey_skip_velo_if_outside(journey);
  return journey->next != journey->end;
}

void charged_cross_sheet(Journey *journey) {
  Flight *flight = &journey->flight;
  const Sheet *sheet = journey->next;
  if (flight->p > 0 && sheet_covers(sheet, flight->x, flight->y)) {
    const Slab slab = slab_scaled(sheet->slab, flight->secant);
    cross_matter(journey, &slab);
  }
  if (sheet->z > journey->world->material->tracker_end_z && flight->p < MIN_CALORIMETER_MEV)
    flight->p = 0;
  journey->next += journey->stride;
}

/* Half of those born in a tracker's own matter are born ahead of its sensors. */
void charged_start(Journey *journey) {
  const Sheet *birthplace = journey_look_ahead(journey);
  if (birthplace && birthplace->plane && birthplace->plane->kind <= PLANE_SCIFI &&
      goes_on(journey) && random_chance(&journey->event->random, 0.5))
    journey_cross_plane(journey, birthplace->plane);
}
