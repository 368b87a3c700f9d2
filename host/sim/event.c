#include "host/sim/event.h"

#include "base/push.h"

void event_begin(Event *event, uint64_t seed, uint64_t number) {
  event->random = random_seeded(seed, number);
  event->collisions.size = event->particles.size = 0;
}

void event_free(Event *event) {
  buffer_free(&event->collisions);
  buffer_free(&event->particles);
}

Source event_add_collision(Event *event, Point point) {
  const Source source = {point, NO_PARTICLE, event_collision_count(event), false};
  buffer_append(&event->collisions, &point, sizeof point);
  return source;
}

Source event_secondary_source(const Event *event, uint32_t mother, Point point) {
  return (Source){point, mother, event_particle(event, mother)->collision, false};
}

static double draw_proper_ct(const Species *species, Random *random) {
  const bool has_lifetime = species->ctau_mm > 0 && isfinite(species->ctau_mm);
  return species->ctau_mm * (has_lifetime ? random_exponential(random) : 1);
}

Particle *event_add(Event *event, const Source *source, const Species *species, Vector momentum) {
  Particle *particle = buffer_push(&event->particles, sizeof *particle);
  /* Member by member, which spares the time of clearing the whole first. */
  particle->species = species;
  particle->chain = NULL;
  particle->products = NULL;
  particle->pdg = species->pdg;
  particle->mother = source->mother;
  particle->collision = source->collision;
  particle->signal = source->signal;
  particle->decayed = particle->heads_signal = false;
  particle->origin = source->point;
  particle->momentum = momentum;
  particle->mass = species->mass;
  particle->proper_ct = draw_proper_ct(species, &event->random);
  return particle;
}

void event_add_given(Event *event, const Particle *given) {
  Particle *particle = buffer_extend(&event->particles, sizeof *particle);
  *particle = *given;
  if (!given->decayed && given->proper_ct == 0)
    particle->proper_ct = draw_proper_ct(given->species, &event->random);
}

static void add_products(Event *event, uint32_t index, Point point, Vector momentum) {
  const Particle mother = *event_particle(event, index);
  for (const Product *product = mother.products; product; product = product->next) {
    Particle daughter = product->particle;
    daughter.mother = index;
    daughter.collision = mother.collision;
    daughter.origin = point;
    daughter.momentum = boosted(daughter.momentum, daughter.mass, momentum, mother.mass);
    event_add_given(event, &daughter);
  }
}

typedef struct {
  size_t count;
  const Species *species[MAX_DAUGHTERS];
  const ChainLink *chain[MAX_DAUGHTERS];
  double mass[MAX_DAUGHTERS];
} Daughters;

/* Their masses are the lowest that they can have. */
static Daughters choose_daughters(const Particle *mother, Random *random) {
  Daughters daughters = {0};
  if (mother->chain && mother->chain->n_daughters > 0) {
    daughters.count = mother->chain->n_daughters;
    for (size_t i = 0; i < daughters.count; i++) {
      daughters.chain[i] = mother->chain->daughters[i];
      daughters.species[i] = daughters.chain[i]->species;
      daughters.mass[i] = daughters.chain[i]->min_mass;
    }
    return daughters;
  }
  const Species *species = mother->species;
  const DecayMode *mode =
      &species->modes[random_choice(random, species->weights, species->n_modes)];
  daughters.count = mode->count;
  for (size_t i = 0; i < daughters.count; i++) {
    daughters.species[i] = mode->daughters[i];
    daughters.mass[i] = mode->daughters[i]->min_mass;
  }
  return daughters;
}

/* Lets each resonance in turn take some of the mass that is to spare. */
static void draw_masses(Daughters *daughters, double mother_mass, Random *random) {
  double spare = mother_mass;
  for (size_t i = 0; i < daughters->count; i++) spare -= daughters->mass[i];
  for (size_t i = 0; i < daughters->count; i++) {
    const double low = daughters->mass[i];
    daughters->mass[i] = species_draw_mass(daughters->species[i], low, low + spare, random);
    spare -= daughters->mass[i] - low;
  }
}

void event_decay(Event *event, uint32_t index, Point point, Vector momentum) {
  Particle *mother = event_particle(event, index);
  const Source source = {point, index, mother->collision, mother->signal};
  mother->decayed = true;
  if (mother->products) {
    add_products(event, index, point, momentum);
    return;
  }
  Daughters daughters = choose_daughters(mother, &event->random);
  draw_masses(&daughters, mother->mass, &event->random);
  Vector momenta[MAX_DAUGHTERS];
  phase_space_decay(&event->random, momentum, mother->mass, daughters.mass, daughters.count,
                    momenta);
  for (size_t i = 0; i < daughters.count; i++) {
    Particle *daughter = event_add(event, &source, daughters.species[i], momenta[i]);
    daughter->mass = daughters.mass[i];
    daughter->chain = daughters.chain[i];
  }
}

void event_decay_if_prompt(Event *event, uint32_t index) {
  const Particle *particle = event_particle(event, index);
  if (particle->decayed || species_is_long_lived(particle->species)) return;
  const double mm_per_mev = particle->proper_ct / particle->mass;
  const Point end = {
      vector_sum(particle->origin.position, vector_scaled(particle->momentum, mm_per_mev)),
      particle->origin.ct + energy_of(particle->momentum, particle->mass) * mm_per_mev};
  event_decay(event, index, end, particle->momentum);
}
