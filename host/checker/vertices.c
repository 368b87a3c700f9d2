/* A reconstructed vertex matches the collision nearest in z, if that is within five of its own
 * standard deviations. Efficiencies are of the findable collisions. LHCb's tables also count as
 * found one that has too few particles to be findable, and so can exceed 1. */
#include "host/checker/totals.h"

enum { MATCH_SIGMAS = 5, ISOLATION_MM = 10, FINDABLE_PARTICLES = 4, FINDABLE_PARTICLES_OPEN = 3 };

static const TrueVertex *matching_collision(const Truth *truth, const CheckedVertex *vertex) {
  const TrueVertex *nearest = NULL;
  double distance = MATCH_SIGMAS * sqrt((double)vertex->variance_z);
  for (uint32_t i = 0; i < truth->n_vertices; i++)
    if (fabs(truth->vertices[i].z - vertex->z) < distance) {
      nearest = &truth->vertices[i];
      distance = fabs(nearest->z - vertex->z);
    }
  return nearest;
}

static bool is_isolated(const Truth *truth, const TrueVertex *vertex) {
  for (const TrueVertex *other = truth->vertices; other < truth->vertices + truth->n_vertices;
       other++)
    if (other != vertex && hypot(hypot(other->x - vertex->x, other->y - vertex->y),
                                 other->z - vertex->z) <= ISOLATION_MM)
      return false;
  return true;
}

static void compare_position(VertexTotals *totals, const CheckedVertex *found,
                             const TrueVertex *real) {
  const double residuals[] = {found->x - real->x, found->y - real->y, found->z - real->z};
  const double variances[] = {found->variance_x, found->variance_y, found->variance_z};
  for (size_t axis = 0; axis < COUNT_OF(residuals); axis++) {
    distribution_add(&totals->residuals[axis], residuals[axis]);
    if (variances[axis] != 0)
      distribution_add(&totals->pulls[axis], residuals[axis] / sqrt(variances[axis]));
  }
}

void check_vertices(Checker *checker, const Truth *truth, const CheckedEvent *event) {
  VertexTotals *totals = &checker->totals.vertices;
  totals->events++;
  const CheckedVertex **last_match =
      buffer_resize(&checker->scratch, truth->n_vertices * sizeof(const CheckedVertex *));
  for (uint32_t i = 0; i < truth->n_vertices; i++) last_match[i] = NULL;
  for (uint32_t i = 0; i < event->vertices.count; i++) {
    const TrueVertex *collision = matching_collision(truth, &event->vertices.vertices[i]);
    if (collision) last_match[collision - truth->vertices] = &event->vertices.vertices[i];
    totals->matches += collision != NULL;
    totals->n_false += collision == NULL;
  }

  const int fewest = event->velo_open ? FINDABLE_PARTICLES_OPEN : FINDABLE_PARTICLES;
  for (uint32_t i = 0; i < truth->n_vertices; i++) {
    const TrueVertex *collision = &truth->vertices[i];
    if (collision->n_particles >= fewest) {
      share_add(&totals->found, last_match[i]);
      share_add(is_isolated(truth, collision) ? &totals->isolated : &totals->close, last_match[i]);
    }
    totals->matched_collisions += last_match[i] != NULL;
    if (last_match[i]) compare_position(totals, last_match[i], collision);
  }
}
