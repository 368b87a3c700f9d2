#include "host/sim/kinematics.h"

Vector random_direction_about(Random *random, Vector axis, double cosine) {
  /* Two unit vectors across the axis, after Duff and others (2017). */
  const double sign = axis.z < 0 ? -1 : 1, a = -1 / (sign + axis.z), b = axis.x * axis.y * a;
  const Vector first = {1 + sign * axis.x * axis.x * a, sign * b, -sign * axis.x};
  const Vector second = {b, sign + axis.y * axis.y * a, -axis.y};
  double along_first, along_second;
  random_azimuth(random, &along_first, &along_second);
  const Vector across =
      vector_sum(vector_scaled(first, along_first), vector_scaled(second, along_second));
  const double sine = sqrt(sim_max(1 - cosine * cosine, 0));
  return vector_sum(vector_scaled(axis, sim_clamp(cosine, -1, 1)), vector_scaled(across, sine));
}

Vector random_direction(Random *random) {
  const double cosine = random_between(random, -1, 1), sine = sqrt(1 - cosine * cosine);
  double x, y;
  random_azimuth(random, &x, &y);
  return (Vector){sine * x, sine * y, cosine};
}

Vector momentum_at_rapidity(Random *random, double mass, double pt, double rapidity) {
  double cosine, sine;
  random_azimuth(random, &cosine, &sine);
  const double growth = sim_exp(rapidity), transverse_mass = sqrt(mass * mass + pt * pt);
  return (Vector){pt * cosine, pt * sine, transverse_mass * (growth - 1 / growth) / 2};
}

Vector boosted(Vector momentum, double mass, Vector frame_momentum, double frame_mass) {
  const double frame_energy = energy_of(frame_momentum, frame_mass);
  const double push = vector_dot(momentum, frame_momentum) / (frame_energy + frame_mass) +
                      energy_of(momentum, mass);
  return vector_sum(momentum, vector_scaled(frame_momentum, push / frame_mass));
}

static double two_body_momentum(double mass, double first, double second) {
  const double product =
      (mass * mass - sim_square(first + second)) * (mass * mass - sim_square(first - second));
  return sqrt(sim_max(product, 0)) / (2 * mass);
}

/* The method of Raubold and Lynch: system[i] is the mass of daughters 0 to i together, and a set of
 * such masses is kept with a probability in proportion to the product of the break-up momenta. */
static void choose_system_masses(Random *random, double mass, const double *masses, size_t count,
                                 double *system) {
  double threshold[MAX_DAUGHTERS] = {masses[0]};
  for (size_t i = 1; i < count; i++) threshold[i] = threshold[i - 1] + masses[i];
  const double spare = mass - threshold[count - 1];
  double max_weight = 1, weight;
  for (size_t i = 1; i < count; i++)
    max_weight *= two_body_momentum(threshold[i] + spare, threshold[i - 1], masses[i]);
  do {
    double share[MAX_DAUGHTERS] = {0};
    for (size_t i = 1; i + 1 < count; i++) {
      const double drawn = random_uniform(random);
      size_t place = i;
      for (; share[place - 1] > drawn; place--) share[place] = share[place - 1];
      share[place] = drawn;
    }
    share[count - 1] = 1;
    weight = 1;
    for (size_t i = 0; i < count; i++) system[i] = threshold[i] + spare * share[i];
    for (size_t i = 1; i < count; i++)
      weight *= two_body_momentum(system[i], system[i - 1], masses[i]);
  } while (count > 2 && weight < max_weight * random_uniform(random));
}

void phase_space_decay(Random *random, Vector momentum, double mass, const double *masses,
                       size_t count, Vector *momenta) {
  double system[MAX_DAUGHTERS] = {0};
  choose_system_masses(random, mass, masses, count, system);
  for (size_t i = count - 1; i > 0; i--) {
    const Vector away = vector_scaled(random_direction(random),
                                      two_body_momentum(system[i], system[i - 1], masses[i]));
    momenta[i] = boosted(away, masses[i], momentum, system[i]);
    momentum = vector_sum(momentum, vector_scaled(momenta[i], -1));
  }
  momenta[0] = momentum;
}
