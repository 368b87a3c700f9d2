/* Ties a draft's particles to their mothers, and sorts them so that mothers come first. The file's
 * order is kept where it allows that. */
#include "host/sim/hepmc_record.h"

#include <stdlib.h>
#include <string.h>

#define NONE NO_PARTICLE
#define ON_PATH (NO_PARTICLE - 1)

static int compare(int32_t a, int32_t b) { return (a > b) - (a < b); }

static int by_particle_id(const void *a, const void *b) {
  return compare(((const DraftParticle *)a)->id, ((const DraftParticle *)b)->id);
}

static int by_vertex_id(const void *a, const void *b) {
  return compare(((const DraftVertex *)a)->id, ((const DraftVertex *)b)->id);
}

static DraftParticle *particles_of(const HepmcDraft *draft) {
  return (DraftParticle *)draft->particles.data;
}

static DraftVertex *vertices_of(const HepmcDraft *draft) {
  return (DraftVertex *)draft->vertices.data;
}

static uint32_t particle_count(const HepmcDraft *draft) {
  return (uint32_t)(draft->particles.size / sizeof(DraftParticle));
}

static uint32_t vertex_count(const HepmcDraft *draft) {
  return (uint32_t)(draft->vertices.size / sizeof(DraftVertex));
}

static uint32_t *all_none(Buffer *buffer, uint32_t count) {
  const size_t size = count * sizeof(uint32_t);
  return memset(buffer_resize(buffer, size), 0xFF, size);
}

static bool sort_by_id(HepmcDraft *draft, Error *error) {
  buffer_reserve(&draft->particles, 0);
  buffer_reserve(&draft->vertices, 0);
  qsort(particles_of(draft), particle_count(draft), sizeof(DraftParticle), by_particle_id);
  qsort(vertices_of(draft), vertex_count(draft), sizeof(DraftVertex), by_vertex_id);
  for (uint32_t i = 0; i < particle_count(draft); i++)
    if (particles_of(draft)[i].id != (int32_t)i + 1)
      return FAIL(error, "particle %u is missing, or another is listed twice", i + 1);
  for (uint32_t i = 1; i < vertex_count(draft); i++)
    if (vertices_of(draft)[i].id == vertices_of(draft)[i - 1].id)
      return FAIL(error, "vertex %d is listed twice", vertices_of(draft)[i].id);
  return true;
}

static uint32_t find_vertex(const HepmcDraft *draft, int32_t id) {
  const DraftVertex *found = bsearch(&(DraftVertex){.id = id}, vertices_of(draft),
                                     vertex_count(draft), sizeof *found, by_vertex_id);
  return found ? (uint32_t)(found - vertices_of(draft)) : NONE;
}

static bool find_particle(const HepmcDraft *draft, int32_t id, uint32_t *index, Error *error) {
  *index = (uint32_t)id - 1;
  return *index < particle_count(draft) || FAIL(error, "particle %d is named, but not listed", id);
}

static bool find_mothers(HepmcDraft *draft, Error *error) {
  DraftParticle *particles = particles_of(draft);
  uint32_t *first_incoming = all_none(&draft->storage.first_incoming, vertex_count(draft));
  uint32_t *end_vertex = all_none(&draft->storage.end_vertex, particle_count(draft));
  for (size_t i = 0; i < draft->ends.size / sizeof(DraftEnd); i++) {
    const DraftEnd *end = (const DraftEnd *)draft->ends.data + i;
    uint32_t incoming;
    if (!find_particle(draft, end->particle_id, &incoming, error)) return false;
    const uint32_t vertex = end_vertex[incoming] = find_vertex(draft, end->vertex_id);
    if (vertex == NONE) continue; /* as in a record that was thinned */
    if (first_incoming[vertex] == NONE) first_incoming[vertex] = incoming;
    if (first_incoming[vertex] != incoming)
      particles[incoming].listed.merges = particles[first_incoming[vertex]].listed.merges = true;
  }
  for (DraftParticle *each = particles; each < particles + particle_count(draft); each++) {
    uint32_t mother = NONE, vertex = NONE;
    if (each->mother_id) {
      if (!find_particle(draft, each->mother_id, &mother, error)) return false;
      vertex = end_vertex[mother];
    } else if (each->vertex_id) {
      vertex = find_vertex(draft, each->vertex_id);
      if (vertex == NONE) return FAIL(error, "vertex %d is named, but not listed", each->vertex_id);
      mother = first_incoming[vertex];
    }
    each->listed.mother = mother;
    if (vertex != NONE) each->listed.origin = vertices_of(draft)[vertex].point;
  }
  return true;
}

/* Sherpa's records have cycles. The particle that would close one loses its mother. */
static Listed *sort_mothers_first(HepmcDraft *draft) {
  DraftParticle *particles = particles_of(draft);
  const uint32_t count = particle_count(draft);
  uint32_t *places = all_none(&draft->storage.places, count);
  uint32_t *path = all_none(&draft->storage.path, count);
  Listed *sorted = buffer_resize(&draft->storage.sorted, count * sizeof *sorted);
  for (uint32_t start = 0, n_sorted = 0; start < count; start++) {
    uint32_t length = 0;
    for (uint32_t i = start; i != NONE && places[i] == NONE; i = particles[i].listed.mother) {
      places[i] = ON_PATH;
      path[length++] = i;
    }
    while (length > 0) {
      Listed listed = particles[path[--length]].listed;
      if (listed.mother != NONE)
        listed.mother = places[listed.mother] == ON_PATH ? NONE : places[listed.mother];
      listed.first_daughter = listed.next_sibling = NONE;
      places[path[length]] = n_sorted;
      sorted[n_sorted++] = listed;
    }
  }
  return sorted;
}

static Point point_scaled(Point point, double factor) {
  return (Point){vector_scaled(point.position, factor), point.ct * factor};
}

bool hepmc_record_build(HepmcDraft *draft, double mev, double mm, HepmcRecord *record,
                        Error *error) {
  if (!sort_by_id(draft, error) || !find_mothers(draft, error)) return false;
  Listed *sorted = sort_mothers_first(draft);
  for (uint32_t i = particle_count(draft); i-- > 0;) {
    Listed *listed = &sorted[i];
    listed->momentum = vector_scaled(listed->momentum, mev);
    listed->mass *= mev;
    listed->origin = point_scaled(listed->origin, mm);
    if (listed->mother == NONE) continue;
    listed->next_sibling = sorted[listed->mother].first_daughter;
    sorted[listed->mother].first_daughter = i;
  }
  *record = (HepmcRecord){sorted, particle_count(draft), point_scaled(draft->position, mm)};
  return true;
}

void hepmc_draft_free(HepmcDraft *draft) {
  buffer_free(&draft->particles);
  buffer_free(&draft->vertices);
  buffer_free(&draft->ends);
  buffer_free(&draft->storage.first_incoming);
  buffer_free(&draft->storage.end_vertex);
  buffer_free(&draft->storage.places);
  buffer_free(&draft->storage.path);
  buffer_free(&draft->storage.sorted);
}

bool hepmc_is_continued(const HepmcRecord *record, const Listed *particle) {
  for (uint32_t i = particle->first_daughter; i != NONE; i = record->particles[i].next_sibling)
    if (abs(record->particles[i].pdg) == abs(particle->pdg)) return true;
  return false;
}
