/* Nucleons are placed at random in each nucleus, and fly straight. Two collide if they pass within
 * the disc whose area is their cross-section. */
#include "host/sim/glauber.h"

#include "host/sim/maths.h"

#include <math.h>

/* From electron scattering. */
const Nucleus LEAD = {208, 6.62, 0.546}, ARGON = {40, 3.53, 0.542};

static const double FM2_PER_MB = 0.1;
static const double SKINS_OF_REACH = 7; /* beyond the radius, where a nucleus has ended */

/* Across the beam, in fm. */
typedef struct {
  double x, y;
} Place;

static double reach_of(const Nucleus *nucleus) {
  return nucleus->radius_fm + SKINS_OF_REACH * nucleus->skin_fm;
}

static Place place_nucleon(const Nucleus *nucleus, Random *random) {
  const double reach = reach_of(nucleus);
  for (;;) {
    const double x = random_between(random, -reach, reach);
    const double y = random_between(random, -reach, reach);
    const double z = random_between(random, -reach, reach);
    const double depth = (sqrt(x * x + y * y + z * z) - nucleus->radius_fm) / nucleus->skin_fm;
    if (random_chance(random, 1 / (1 + sim_exp(depth)))) return (Place){x, y};
  }
}

static Overlap pass_at(double impact_fm, const Nucleus *first, const Nucleus *second,
                       double distance2, Random *random) {
  Place targets[MAX_NUCLEONS];
  bool is_struck[MAX_NUCLEONS] = {false};
  for (int t = 0; t < second->nucleons; t++) targets[t] = place_nucleon(second, random);
  Overlap overlap = {0, 0};
  for (int n = 0; n < first->nucleons; n++) {
    const Place own = place_nucleon(first, random);
    const uint32_t before = overlap.collisions;
    for (int t = 0; t < second->nucleons; t++) {
      if (sim_square(own.x + impact_fm - targets[t].x) + sim_square(own.y - targets[t].y) >
          distance2)
        continue;
      overlap.collisions++;
      overlap.participants += !is_struck[t];
      is_struck[t] = true;
    }
    overlap.participants += overlap.collisions > before;
  }
  return overlap;
}

Overlap draw_overlap(const Nucleus *first, const Nucleus *second, double nucleon_mb,
                     Random *random) {
  const double widest = reach_of(first) + reach_of(second);
  for (;;) {
    const double impact_fm = widest * sqrt(random_uniform(random));
    const Overlap overlap =
        pass_at(impact_fm, first, second, nucleon_mb * FM2_PER_MB / M_PI, random);
    if (overlap.collisions > 0) return overlap;
  }
}
