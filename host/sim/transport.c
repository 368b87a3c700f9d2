/* A particle goes from sheet to sheet in z. On the way it may cross the beam pipe or decay. Behind
 * the tracker no new particles are made: showers are left to the readout and to punch_through(). */
#include "host/sim/transport.h"

#include "host/sim/interactions.h"
#include "host/sim/nuclear.h"

#include <stdlib.h>

/* Steeper particles miss the next plane, or are curling up in the field. */
static const double MAX_SLOPE_IN_VELO = 8, MAX_SLOPE = 3, VELO_END_Z = 800;
static const double VELO_MARGIN_MM = 1.5; /* covers misalignment and bending between modules */
static const double VELO_RADIUS_MM = 75;
static const double MIN_NEUTRON_MEV = 500, MIN_CALORIMETER_MEV = 30; /* momenta worth following */

/* The foil's corrugations and the fittings make a wall's thickness vary by this much either way. */
static const double WALL_VARIATION = 0.6;

typedef struct {
  const World *world;
  Event *event;
  Readout *readout;
  Flight flight;
  bool in_pipe;
} Journey;

/* How far the particle would be outside the pipe's wall, after going straight for `dz`. */
static double beyond_wall(const Flight *flight, const Pipe *pipe, double dz) {
  const double x = flight->x + flight->tx * dz, y = flight->y + flight->ty * dz;
  return sqrt(x * x + y * y) - (pipe->radius_at_zero + pipe->slope * (flight->z + dz));
}

static void cross_matter(Journey *journey, const Slab *slab) {
  Flight *flight = &journey->flight;
  if (flight->z <= journey->world->material->tracker_end_z + 1)
    interact(flight, slab, journey->world->table, journey->event);
  if (flight->p > 0) scatter_and_slow(flight, slab, &journey->event->random);
}

static void cross_pipe(Journey *journey, const Pipe *pipe) {
  const Flight *flight = &journey->flight;
  const double approach = fabs(beyond_wall(flight, pipe, 1) - beyond_wall(flight, pipe, 0));
  const double sine = approach / (flight_secant(flight) * sqrt(1 + sim_square(pipe->slope)));
  const double variation = 1 + WALL_VARIATION * random_between(&journey->event->random, -1, 1);
  const Slab slab = slab_scaled(pipe->wall, variation / sim_max(sine, pipe->min_angle));
  journey->in_pipe = !journey->in_pipe;
  cross_matter(journey, &slab);
}

static bool is_lost(const Flight *flight) {
  const double max_slope = flight->z < VELO_END_Z ? MAX_SLOPE_IN_VELO : MAX_SLOPE;
  return flight->tx * flight->tx + flight->ty * flight->ty > max_slope * max_slope ||
         !inside_aperture(flight->x, flight->y, flight->z);
}

/* The distance in z after which the particle decays. */
static double decay_reach(const Flight *flight) {
  if (!isfinite(flight->proper_ct)) return INFINITY;
  return sim_max(flight->proper_ct, 0) * flight->p / (flight->species->mass * flight_secant(flight));
}

static void decay(Journey *journey) {
  Flight *flight = &journey->flight;
  event_decay(journey->event, flight->index, flight_point(flight),
              vector_scaled(flight_direction(flight), flight->p));
  flight->p = 0;
}

/* Returns whether the particle gets to this z. */
static bool fly_to(Journey *journey, double z, const Pipe *pipe) {
  Flight *flight = &journey->flight;
  const double heading = flight->heading;
  const MagneticField *field = z <= journey->world->material->ecal_z ? journey->world->field : NULL;
  while (flight->p > 0 && flight->heading == heading && !is_lost(flight)) {
    double dz = z - flight->z;
    const double wall_after = beyond_wall(flight, pipe, dz);
    const bool meets_pipe = (wall_after < 0) != journey->in_pipe;
    if (meets_pipe) {
      const double wall_now = beyond_wall(flight, pipe, 0);
      dz *= sim_clamp(wall_now / (wall_now - wall_after), 0, 1);
    }
    const double reach = decay_reach(flight);
    const bool decays = reach < fabs(dz);
    if (flight_step(flight, field, decays ? reach * heading : dz) != 0) continue;
    if (decays) decay(journey);
    else if (meets_pipe) cross_pipe(journey, pipe);
    else return !is_lost(flight);
  }
  return false;
}

static void show_readout(Journey *journey, const Plane *plane) {
  const Flight *flight = &journey->flight;
  if (flight->species->charge == 0 && plane->kind != PLANE_ECAL) return;
  Particle *particle = event_particle(journey->event, flight->index);
  const double light_ct = vector_length(flight_point(flight).position);
  const Crossing crossing = {
      .particle = flight->index,
      .pdg = flight->species->pdg,
      .charge = flight->species->charge,
      .mass = flight->species->mass,
      .p = flight->p,
      .x = flight->x,
      .y = flight->y,
      .tx = flight->tx,
      .ty = flight->ty,
      .delay_ns = (flight->ct - light_ct) / LIGHT_MM_PER_NS,
  };
  const unsigned signals = readout_cross(journey->readout, plane, &crossing, &journey->event->random);
  if (signals > 0 && plane->kind <= PLANE_SCIFI)
    particle->crossed[plane->kind] |= UINT64_C(1) << plane->number;
}

static void cross_sheet(Journey *journey, const Sheet *sheet) {
  Flight *flight = &journey->flight;
  const World *world = journey->world;
  if (sheet->plane) show_readout(journey, sheet->plane);
  if (sheet->plane && sheet->plane->kind == PLANE_ECAL && abs(flight->species->pdg) != PDG_MUON) {
    punch_through(flight, world->material, world->table, journey->event);
    flight->p = 0;
  } else if (sheet_covers(sheet, flight->x, flight->y)) {
    const Slab slab = slab_scaled(sheet->slab, flight_secant(flight));
    cross_matter(journey, &slab);
  }
  if (sheet->z > world->material->tracker_end_z && flight->p < MIN_CALORIMETER_MEV) flight->p = 0;
}

/* Most VELO modules are passed by, and need no stop. */
static bool passes_by(const Flight *flight, const Sheet *sheet) {
  const double dz = sheet->z - flight->z;
  return sheet->plane && sheet->plane->kind == PLANE_VELO &&
         !velo_module_covers(sheet, flight->x + flight->tx * dz, flight->y + flight->ty * dz,
                             VELO_MARGIN_MM);
}

/* The index of the first sheet whose z is above this one. */
static size_t first_sheet_after(const Material *material, double z) {
  size_t low = 0, high = material->count;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (material->sheets[middle].z > z) high = middle;
    else low = middle + 1;
  }
  return low;
}

static bool is_worth_following(const Flight *flight) {
  const int32_t pdg = flight->species->pdg;
  const double min_p = abs(pdg) == PDG_NEUTRON ? MIN_NEUTRON_MEV : 1;
  const bool leaves_velo_backwards = flight->heading < 0 && flight->z < VELO_END_Z &&
                                     sim_square(flight->x) + sim_square(flight->y) >
                                         sim_square(VELO_RADIUS_MM);
  return flight->p > min_p && !pdg_is_neutrino(pdg) && !leaves_velo_backwards;
}

static void follow(Journey *journey) {
  const Material *material = journey->world->material;
  Flight *flight = &journey->flight;
  const double rounding_mm = 1e-6;
  const size_t after = first_sheet_after(material, flight->z + rounding_mm);
  if (after == material->count) return;
  journey->in_pipe = beyond_wall(flight, &material->sheets[after].pipe_before, 0) < 0;

  /* Half of those born in a detector's own matter are born ahead of its sensors. */
  const Sheet *birthplace = after > 0 ? &material->sheets[after - 1] : NULL;
  const bool born_in_sheet = birthplace && flight->z - birthplace->z < rounding_mm;
  if (born_in_sheet && birthplace->plane && birthplace->plane->kind != PLANE_ECAL &&
      !is_lost(flight) && random_chance(&journey->event->random, 0.5))
    show_readout(journey, birthplace->plane);

  const bool forwards = flight->heading > 0;
  const ptrdiff_t stride = forwards ? 1 : -1;
  ptrdiff_t next = forwards ? (ptrdiff_t)after : (ptrdiff_t)after - 1 - born_in_sheet;
  for (; next >= 0 && next < (ptrdiff_t)material->count; next += stride) {
    const Sheet *sheet = &material->sheets[next];
    if (passes_by(flight, sheet)) continue;
    if (!fly_to(journey, sheet->z, &sheet[forwards ? 0 : 1].pipe_before)) return;
    cross_sheet(journey, sheet);
    if (flight->p == 0 || (flight->heading > 0) != forwards) return;
  }
}

void transport_event(const World *world, Event *event, Readout *readout) {
  for (uint32_t index = 0; index < event_size(event); index++) {
    event_decay_if_prompt(event, index);
    const Particle *particle = event_particle(event, index);
    if (particle->decayed) continue;
    const Vector start = particle->origin.position;
    Journey journey = {world, event, readout,
                       .flight = {index, particle->species, start.x, start.y, start.z,
                                  .ct = particle->origin.ct, .proper_ct = particle->proper_ct}};
    flight_set_momentum(&journey.flight, particle->momentum);
    if (is_worth_following(&journey.flight)) follow(&journey);
  }
}
