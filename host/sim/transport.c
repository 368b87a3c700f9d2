/* Particles go from sheet to sheet in z. On the way they may cross the beam pipe or decay. From the
 * ECal on no new particles are made: showers are left to the readout and to punch_through().
 *
 * Charged particles go as a wave: all that are bound for a sheet fly there, then all cross it. The
 * processor can then overlap their work, and finds the same field, sensors and code in its cache.
 * Waves go forwards and backwards in turn until no particle is left. */
#include "host/sim/journey.h"

#include <stdlib.h>

static const double MIN_MOMENTUM_MEV = 1, MIN_NEUTRON_MEV = 500; /* worth following */

/* Softer particles curl up in the magnet, far from any detector. */
static const double MAGNET_BEGIN_Z = 2850, MAGNET_END_Z = 7400, MIN_IN_MAGNET_MEV = 25;
static const double MIN_TRACK_MEV = 1000; /* softer ones do not get through it */

typedef struct {
  Transport *memory;
  Journey blank;     /* of no particle yet */
  uint32_t launched; /* the particles before this one have been dealt with */
} Wave;

static size_t length_of(const Buffer *list) { return list->size / sizeof(uint32_t); }
static uint32_t *items_of(const Buffer *list) { return (uint32_t *)list->data; }

static inline void push(Buffer *list, uint32_t item) {
  if (list->size + sizeof item > list->capacity) buffer_reserve(list, sizeof item);
  items_of(list)[length_of(list)] = item;
  list->size += sizeof item;
}

static Journey *journey_at(const Wave *wave, uint32_t index) {
  return (Journey *)wave->memory->journeys.data + index;
}

static uint32_t new_journey(Wave *wave) {
  Transport *memory = wave->memory;
  if (memory->unused.size == 0) {
    buffer_extend(&memory->journeys, sizeof(Journey));
    return (uint32_t)(memory->journeys.size / sizeof(Journey)) - 1;
  }
  memory->unused.size -= sizeof(uint32_t);
  return items_of(&memory->unused)[length_of(&memory->unused)];
}

static void send_on(Wave *wave, uint32_t index) {
  Journey *journey = journey_at(wave, index);
  if (charged_find_stop(journey)) {
    const ptrdiff_t sheet = journey->next - journey->world->material->sheets;
    push(&wave->memory->waiting[journey->stride > 0][sheet], index);
    return;
  }
  memcpy(event_particle(journey->event, journey->flight.index)->crossed, journey->crossed,
         sizeof journey->crossed);
  push(&wave->memory->unused, index);
}

static bool is_worth_following(const Particle *particle, const Material *material) {
  const double z = particle->origin.position.z;
  double least = MIN_MOMENTUM_MEV;
  if (particle->decayed || pdg_is_neutrino(particle->species->behaves_as)) return false;
  if (z > MAGNET_BEGIN_Z && z < MAGNET_END_Z && particle->species->charge != 0)
    least = MIN_IN_MAGNET_MEV;
  if (z > material->tracker_end_z) least = MIN_CALORIMETER_MEV;
  if (abs(particle->pdg) == PDG_NEUTRON) least = MIN_NEUTRON_MEV;
  return vector_dot(particle->momentum, particle->momentum) > least * least;
}

static void launch(Wave *wave, uint32_t particle_index) {
  const Particle *particle = event_particle(wave->blank.event, particle_index);
  const uint32_t index = new_journey(wave);
  Journey *journey = journey_at(wave, index);
  Flight *flight = &journey->flight;
  *journey = wave->blank;
  flight->index = particle_index;
  flight->species = particle->species;
  flight->x = particle->origin.position.x;
  flight->y = particle->origin.position.y;
  flight->z = particle->origin.position.z;
  flight->ct = particle->origin.ct;
  flight->proper_ct = particle->proper_ct;
  flight_set_momentum(flight, particle->momentum);
  flight->precise = flight->p > MIN_TRACK_MEV && flight->z < MAGNET_BEGIN_Z;
  if (flight->species->charge != 0) {
    charged_start(journey);
    send_on(wave, index);
  } else {
    follow_neutral(journey);
    push(&wave->memory->unused, index);
  }
}

static void launch_new_particles(Wave *wave) {
  Event *event = wave->blank.event;
  for (; wave->launched < event_size(event); wave->launched++) {
    event_decay_if_prompt(event, wave->launched);
    if (is_worth_following(event_particle(event, wave->launched), wave->blank.world->material))
      launch(wave, wave->launched);
  }
}

/* Takes a step with each journey in turn, until all have arrived or strayed. */
static void fly_together(Wave *wave) {
  Transport *memory = wave->memory;
  Buffer *const lists[] = {
      [FLYING] = &memory->flying, [ARRIVED] = &memory->arrived, [STRAYED] = &memory->strayed};
  while (memory->flying.size > 0) {
    const uint32_t *flying = items_of(&memory->flying);
    const size_t total = length_of(&memory->flying);
    memory->flying.size = 0; /* those that fly on are written over the ones already read */
    for (size_t first = 0; first < total; first += FLIGHTS_AT_ONCE) {
      const size_t count = total - first < FLIGHTS_AT_ONCE ? total - first : FLIGHTS_AT_ONCE;
      Journey *journeys[FLIGHTS_AT_ONCE];
      Progress progress[FLIGHTS_AT_ONCE];
      for (size_t i = 0; i < count; i++) journeys[i] = journey_at(wave, flying[first + i]);
      charged_fly(journeys, count, progress);
      for (size_t i = 0; i < count; i++) push(lists[progress[i]], flying[first + i]);
    }
  }
}

static void send_all_on(Wave *wave, Buffer *list) {
  for (size_t i = 0; i < length_of(list); i++) send_on(wave, items_of(list)[i]);
  list->size = 0;
}

static void cross_together(Wave *wave, const Sheet *sheet) {
  const uint32_t *arrived = items_of(&wave->memory->arrived);
  const size_t count = length_of(&wave->memory->arrived);
  for (size_t i = 0; sheet->plane && i < count; i++)
    journey_cross_plane(journey_at(wave, arrived[i]), sheet->plane);
  for (size_t i = 0; i < count; i++) charged_cross_sheet(journey_at(wave, arrived[i]));
}

/* Returns whether any particle moved. */
static bool sweep(Wave *wave, bool forwards) {
  const Material *material = wave->blank.world->material;
  bool moved = false;
  for (size_t i = 0; i < material->count; i++) {
    const size_t sheet = forwards ? i : material->count - 1 - i;
    Buffer *waiting = &wave->memory->waiting[forwards][sheet];
    while (waiting->size > 0) {
      buffer_append(&wave->memory->flying, waiting->data, waiting->size);
      waiting->size = 0;
      fly_together(wave);
      cross_together(wave, &material->sheets[sheet]);
      send_all_on(wave, &wave->memory->arrived);
      send_all_on(wave, &wave->memory->strayed);
      launch_new_particles(wave);
      moved = true;
    }
  }
  return moved;
}

void transport_event(Transport *transport, const World *world, Event *event, Readout *readout) {
  Wave wave = {transport, {.world = world, .event = event, .readout = readout}, 0};
  transport->journeys.size = transport->unused.size = 0;
  launch_new_particles(&wave);
  for (bool moved = true; moved;) {
    moved = sweep(&wave, true);
    moved |= sweep(&wave, false);
  }
}

void transport_free(Transport *transport) {
  buffer_free(&transport->journeys);
  buffer_free(&transport->unused);
  buffer_free(&transport->flying);
  buffer_free(&transport->arrived);
  buffer_free(&transport->strayed);
  for (int sheet = 0; sheet < MAX_SHEETS; sheet++) {
    buffer_free(&transport->waiting[0][sheet]);
    buffer_free(&transport->waiting[1][sheet]);
  }
}
