/* A record is walked from mothers to daughters, and each particle becomes one of these:
 *
 *     a particle to transport   it is final; or it decayed, but lives long enough to meet the field
 *                               and matter first
 *     a product                 it stems from such a decay, and is born if and where that happens
 *     an ancestor in the truth  it decayed at once
 *     nothing                   beams, partons, copies: their daughters go to their mother
 *
 * Generators differ in their status codes, so a particle with daughters is never final. */
#include "host/sim/import.h"

#include "host/sim/hepmc.h"
#include "host/sim/signal_name.h"

#include <stdlib.h>

enum { MAX_COLLISIONS = 1000 };
static const double MAX_MOMENTUM_MEV = 1e9, SAME_COLLISION_MM = 1e-3;
#define BEFORE_COLLISION UINT32_MAX

/* What is worked out for a particle of the record, and what its daughters inherit. */
typedef struct {
  Point origin;
  Point birth;        /* the origin of its first copy */
  uint32_t collision; /* or BEFORE_COLLISION for a beam and its partons */
  uint32_t mother;    /* for its daughters: itself if it is kept, or an ancestor */
  bool signal, head_is_due;
  const Product **products; /* where its daughters are listed, if they are born later */
  Vector frame_momentum;    /* of the particle that has that list */
  double frame_mass;
} Lineage;

struct Importer {
  const char *path;
  HepmcReader *reader;
  const SpeciesTable *table;
  SignalName signal;
  ImportTotals totals;
  Buffer lineages;
};

/* The walk through one record. */
typedef struct {
  const Importer *importer;
  const HepmcRecord *record;
  Lineage *lineages;
  Imported *imported;
  ImportTotals totals;
  bool has_signal;
} Walk;

static bool has_daughters(const Listed *listed) { return listed->first_daughter != NO_PARTICLE; }

static bool is_placed(Point point) { return point.ct != 0 || vector_length(point.position) != 0; }

static Point point_moved(Point point, Point from, Point to) {
  const Vector offset = vector_sum(point.position, vector_scaled(from.position, -1));
  return (Point){vector_sum(to.position, offset), to.ct + (point.ct - from.ct)};
}

static double distance(Point a, Point b) {
  return vector_length(vector_sum(a.position, vector_scaled(b.position, -1)));
}

/* Older generators give their beams the status 2 or 3. */
static bool is_beam(const Walk *walk, const Listed *listed) {
  if (listed->status == STATUS_BEAM) return true;
  if (listed->mother != NO_PARTICLE || !has_daughters(listed)) return false;
  const Species *species = species_with_pdg(walk->importer->table, listed->pdg);
  return listed->merges || (species && !isfinite(species->ctau_mm));
}

static bool find_collision(Walk *walk, Lineage *lineage, Error *error) {
  Buffer *collisions = &walk->imported->collisions;
  const uint32_t count = (uint32_t)(collisions->size / sizeof(Point));
  for (lineage->collision = 0; lineage->collision < count; lineage->collision++)
    if (distance(((Point *)collisions->data)[lineage->collision], lineage->origin) <
        SAME_COLLISION_MM)
      return true;
  buffer_append(collisions, &lineage->origin, sizeof(Point));
  return count < MAX_COLLISIONS || FAIL(error, "more than %d collisions", MAX_COLLISIONS);
}

/* `start` is the origin of a particle that has neither a mother nor a position. */
static void inherit(Walk *walk, uint32_t index, Point start) {
  const Listed *listed = &walk->record->particles[index];
  Lineage *lineage = &walk->lineages[index];
  if (listed->mother == NO_PARTICLE)
    *lineage = (Lineage){.origin = start, .mother = NO_PARTICLE};
  else
    *lineage = walk->lineages[listed->mother];
  if (is_placed(listed->origin)) lineage->origin = listed->origin;
  const bool is_copy = listed->mother != NO_PARTICLE &&
                       abs(walk->record->particles[listed->mother].pdg) == abs(listed->pdg);
  if (is_copy) return;
  lineage->birth = lineage->origin;
  lineage->head_is_due = false;
}

/* A collision is where the beams, or their partons, first give something else. */
static bool place_in_collision(Walk *walk, uint32_t index, Error *error) {
  const Listed *listed = &walk->record->particles[index];
  Lineage *lineage = &walk->lineages[index];
  if (is_beam(walk, listed)) {
    lineage->collision = BEFORE_COLLISION;
    return true;
  }
  if (lineage->collision != BEFORE_COLLISION || pdg_is_parton(listed->pdg)) return true;
  lineage->birth = lineage->origin;
  return find_collision(walk, lineage, error);
}

/* In a record without beams, it is the origin of the first particle. */
static Point first_collision(Walk *walk) {
  const HepmcRecord *record = walk->record;
  Buffer *collisions = &walk->imported->collisions;
  collisions->size = 0;
  Error unused;
  for (uint32_t i = 0; i < record->count && collisions->size == 0; i++) {
    inherit(walk, i, record->position);
    place_in_collision(walk, i, &unused);
  }
  if (collisions->size == 0)
    buffer_append(collisions, record->count ? &walk->lineages[0].origin : &record->position,
                  sizeof(Point));
  return *(Point *)collisions->data;
}

/* Whether the transport can make this decay happen later. It cannot for a collision or a copy. */
static bool is_plain_decay(const Walk *walk, const Listed *listed, const Species *species) {
  const Listed *particles = walk->record->particles;
  bool plain = species && isfinite(species->ctau_mm) && !listed->merges;
  for (uint32_t i = listed->first_daughter; plain && i != NO_PARTICLE;
       i = particles[i].next_sibling)
    plain = !pdg_is_parton(particles[i].pdg);
  return plain;
}

static bool is_of_lhcb(int32_t status) {
  return status == STATUS_LHCB_DECAYED || status == STATUS_LHCB_HANDED_TO_EVTGEN ||
         status == STATUS_LHCB_SIGNAL || status == STATUS_LHCB_FINAL;
}

typedef enum { ROLE_NONE, ROLE_SKIPPED, ROLE_TRANSPORTED, ROLE_ANCESTOR } Role;

static Role role_of(const Walk *walk, const Listed *listed, const Species *species,
                    const Lineage *lineage) {
  const int32_t status = listed->status;
  if (status == STATUS_BEAM || listed->merges || hepmc_is_continued(walk->record, listed))
    return ROLE_NONE;
  if (!has_daughters(listed)) {
    if (status == STATUS_FINAL || is_of_lhcb(status))
      return species ? ROLE_TRANSPORTED : ROLE_SKIPPED;
    const bool is_standard = status >= STATUS_NULL && status <= STATUS_BEAM;
    return is_standard || !species ? ROLE_NONE : ROLE_SKIPPED;
  }
  if (lineage->products || (species && species_is_long_lived(species)))
    return is_plain_decay(walk, listed, species) ? ROLE_TRANSPORTED : ROLE_NONE;
  const bool matters = pdg_is_hadron(listed->pdg) || pdg_is_heavy_boson(listed->pdg) || species ||
                       lineage->head_is_due;
  return matters && lineage->collision != BEFORE_COLLISION ? ROLE_ANCESTOR : ROLE_NONE;
}

/* From its vertices; 0 if they are at one place. Some generators give no times. */
static double listed_proper_ct(const Walk *walk, const Listed *listed, const Lineage *lineage) {
  if (!has_daughters(listed)) return 0;
  const Point decay = walk->record->particles[listed->first_daughter].origin;
  const Point end = is_placed(decay) ? decay : lineage->origin;
  const double ct = end.ct - lineage->birth.ct, mass = fabs(listed->mass);
  if (ct > 0) return ct * mass / sim_max(energy_of(listed->momentum, mass), 1);
  return distance(end, lineage->birth) * mass / sim_max(vector_length(listed->momentum), 1);
}

static Particle make_particle(const Walk *walk, const Listed *listed, const Species *species,
                              const Lineage *lineage, Role role) {
  const bool is_ancestor = role == ROLE_ANCESTOR;
  const bool has_own_mass = is_ancestor || (species->width > 0 && has_daughters(listed));
  const double least_mass = is_ancestor ? 0 : species->min_mass;
  /* Lifetimes are drawn again, because generators may decay only within some volume. A signal
   * keeps its own, which may have been changed or cut on. */
  const bool has_own_life = is_ancestor || lineage->signal;
  return (Particle){
      .species = species,
      .pdg = listed->pdg,
      .mother = lineage->mother,
      .collision = lineage->collision == BEFORE_COLLISION ? 0 : lineage->collision,
      .signal = lineage->signal,
      .heads_signal = lineage->head_is_due,
      .decayed = is_ancestor,
      .origin = has_daughters(listed) ? lineage->birth : lineage->origin,
      .momentum = listed->momentum,
      .mass = has_own_mass ? sim_max(listed->mass, least_mass) : species->mass,
      .proper_ct = has_own_life ? listed_proper_ct(walk, listed, lineage) : 0,
  };
}

/* Returns the head of its own list of products. */
static const Product **add_product(Imported *imported, const Particle *particle,
                                   const Lineage *lineage) {
  Product *product = buffer_extend(&imported->products, sizeof *product);
  *product = (Product){*particle, *lineage->products};
  product->particle.momentum =
      boosted(particle->momentum, particle->mass, vector_scaled(lineage->frame_momentum, -1),
              lineage->frame_mass);
  *lineage->products = product;
  return &product->particle.products;
}

static void keep(Walk *walk, const Particle *particle, Lineage *lineage) {
  Buffer *particles = &walk->imported->particles;
  walk->has_signal |= particle->heads_signal;
  walk->totals.particles += !particle->decayed;
  if (lineage->products) {
    lineage->products = add_product(walk->imported, particle, lineage);
  } else {
    lineage->mother = (uint32_t)(particles->size / sizeof *particle);
    Particle *kept = buffer_extend(particles, sizeof *kept);
    *kept = *particle;
    if (!particle->decayed) lineage->products = &kept->products;
  }
  lineage->frame_momentum = particle->momentum;
  lineage->frame_mass = particle->mass;
}

static bool take_particle(Walk *walk, uint32_t index, Error *error) {
  const Importer *importer = walk->importer;
  const Listed *listed = &walk->record->particles[index];
  Lineage *lineage = &walk->lineages[index];
  if (!lineage->signal && lineage->collision != BEFORE_COLLISION &&
      signal_name_fits(&importer->signal, walk->record, listed, importer->table))
    lineage->signal = lineage->head_is_due = true;
  const Species *species = species_with_pdg(importer->table, listed->pdg);
  const Role role = role_of(walk, listed, species, lineage);
  if (role == ROLE_SKIPPED && walk->totals.particles_skipped++ == 0) {
    walk->totals.skipped_pdg = listed->pdg;
    walk->totals.skipped_status = listed->status;
  }
  if (role == ROLE_NONE || role == ROLE_SKIPPED) return true;
  if (!(energy_of(listed->momentum, listed->mass) <= MAX_MOMENTUM_MEV))
    return FAIL(error, "the momentum or the mass is out of range");
  const Particle particle = make_particle(walk, listed, species, lineage, role);
  keep(walk, &particle, lineage);
  return true;
}

static bool take_record(Walk *walk, Error *error) {
  const HepmcRecord *record = walk->record;
  Imported *imported = walk->imported;
  /* Lists of products point into both, so they must not move. */
  imported->particles.size = imported->products.size = 0;
  buffer_reserve(&imported->particles, record->count * sizeof(Particle));
  buffer_reserve(&imported->products, record->count * sizeof(Product));
  const Point collision = first_collision(walk);
  for (uint32_t i = 0; i < record->count; i++) {
    inherit(walk, i, is_beam(walk, &record->particles[i]) ? record->position : collision);
    if (!place_in_collision(walk, i, error) || !take_particle(walk, i, error))
      return FAIL_IN(error, "%s, line %zu", walk->importer->path, record->particles[i].line);
  }
  return true;
}

bool importer_next(Importer *importer, Imported *imported, bool *ended, Error *error) {
  HepmcRecord record;
  while (hepmc_next(importer->reader, &record, ended, error)) {
    if (*ended) return true;
    Lineage *lineages = buffer_resize(&importer->lineages, record.count * sizeof *lineages);
    Walk walk = {importer, &record, lineages, imported, importer->totals, false};
    if (!take_record(&walk, error)) return false;
    if (walk.has_signal || importer->signal.pdg == 0) {
      importer->totals = walk.totals;
      return true;
    }
    importer->totals.without_signal++;
  }
  return false;
}

ImportTotals importer_totals(const Importer *importer) { return importer->totals; }

Importer *importer_open(const char *path, const char *signal, const SpeciesTable *table,
                        Error *error) {
  Importer *importer = allocate(1, sizeof *importer);
  importer->path = path;
  importer->table = table;
  if (!signal || signal_name_parse(&importer->signal, signal, table, error))
    importer->reader = hepmc_open(path, error);
  if (importer->reader) return importer;
  importer_close(importer);
  return NULL;
}

void importer_close(Importer *importer) {
  if (!importer) return;
  hepmc_close(importer->reader);
  buffer_free(&importer->lineages);
  free(importer);
}

void imported_add_to_event(const Imported *imported, Point point, Event *event) {
  const Point *collisions = (const Point *)imported->collisions.data;
  const uint32_t first = event_size(event), first_collision = event_collision_count(event);
  for (size_t i = 0; i < imported->collisions.size / sizeof *collisions; i++)
    event_add_collision(event, point_moved(collisions[i], collisions[0], point));
  for (size_t i = 0; i < imported->particles.size / sizeof(Particle); i++) {
    Particle particle = ((const Particle *)imported->particles.data)[i];
    particle.origin = point_moved(particle.origin, collisions[0], point);
    particle.collision += first_collision;
    if (particle.mother != NO_PARTICLE) particle.mother += first;
    event_add_given(event, &particle);
  }
}

void imported_free(Imported *imported) {
  buffer_free(&imported->collisions);
  buffer_free(&imported->particles);
  buffer_free(&imported->products);
}
