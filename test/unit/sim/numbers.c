#include "test/unit/testing.h"

#include "host/sim/maths.h"
#include "host/sim/random.h"

enum { DRAWS = 100000 };

static void elementary_functions_agree_with_libm(void **state) {
  (void)state;
  Random random = random_seeded(1, 0);
  for (int i = 0; i < DRAWS; i++) {
    const double x = random_between(&random, -30, 30), y = random_between(&random, -30, 30);
    double sine, cosine;
    sim_sincos(x, &sine, &cosine);
    assert_true(fabs(sine - sin(x)) < 1e-13 && fabs(cosine - cos(x)) < 1e-13);
    assert_true(fabs(sim_exp(x) / exp(x) - 1) < 1e-13);
    assert_true(fabs(sim_log(exp(x)) - x) < 1e-13);
    assert_true(fabs(sim_atan2(y, x) - atan2(y, x)) < 1e-13);
    assert_true(fabs(sim_asinh(x) - asinh(x)) < 1e-13);
  }
}

static void check_moments(double (*draw)(Random *, double), double parameter, double mean,
                          double variance) {
  Random random = random_seeded(2, 0);
  double sum = 0, squares = 0;
  for (int i = 0; i < DRAWS; i++) {
    const double residual = draw(&random, parameter) - mean;
    sum += residual;
    squares += residual * residual;
  }
  assert_true(fabs(sum / DRAWS) < 4 * sqrt(variance / DRAWS));
  assert_true(fabs(squares / DRAWS / variance - 1) < 0.05);
}

static double poisson(Random *random, double mean) { return random_poisson(random, mean); }
static double gaussian(Random *random, double width) { return width * random_gaussian(random); }
static double exponential(Random *random, double mean) { return mean * random_exponential(random); }

static void distributions_have_their_moments(void **state) {
  (void)state;
  check_moments(gaussian, 2, 0, 4);
  check_moments(exponential, 2, 2, 4);
  check_moments(random_gamma, 0.5, 0.5, 0.5);
  check_moments(random_gamma, 7, 7, 7);
  check_moments(poisson, 0.3, 0.3, 0.3);
  check_moments(poisson, 31, 31, 31);
  check_moments(poisson, 5000, 5000, 5000);
}

static void each_seed_and_event_has_its_own_numbers(void **state) {
  (void)state;
  Random a = random_seeded(1, 2), again = a, b = random_seeded(2, 1), c = random_seeded(1, 3);
  const uint64_t first = random_bits(&a);
  assert_true(first == random_bits(&again) && first != random_bits(&b) && first != random_bits(&c));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(elementary_functions_agree_with_libm),
      cmocka_unit_test(distributions_have_their_moments),
      cmocka_unit_test(each_seed_and_event_has_its_own_numbers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
