/* The elementary functions of the kernel language, against libm in double precision. */
#include "test/unit/testing.h"

#include "device/portable/vector.h"

enum { STEPS = 200000 };

/* The bound of math.h: absolute up to `scale`, and relative above it. */
static void assert_close(float got, double exact, double scale) {
  if (!(fabs(got - exact) <= 3e-7 * fmax(fabs(exact), scale)))
    fail_msg("%.9g should be %.9g", got, exact);
}

static void log_is_accurate(UNUSED void **state) {
  for (int i = 0; i <= STEPS; i++) {
    const float x = (float)pow(10, -37 + 75.0 * i / STEPS), near_one = 0.5f + 1.5f * i / STEPS;
    assert_close(portable_log(x), log((double)x), 1);
    assert_close(portable_log(near_one), log((double)near_one), 1);
  }
  assert_true(portable_log(1) == 0 && portable_log(-1) == portable_log(1e-37f));
}

static void exp_is_accurate(UNUSED void **state) {
  for (int i = 0; i <= STEPS; i++) {
    const float x = -87 + 175.0f * i / STEPS;
    assert_close(portable_exp(x), exp((double)x), 0);
  }
  assert_true(portable_exp(0) == 1 && portable_exp(1e9f) == portable_exp(88));
}

static void atan2_is_accurate(UNUSED void **state) {
  for (int i = 1; i < STEPS; i++) {
    const double angle = M_PI * (2.0 * i / STEPS - 1), radius = pow(10, i % 21 - 10);
    const float x = (float)(radius * cos(angle)), y = (float)(radius * sin(angle));
    assert_close(portable_atan2(y, x), atan2((double)y, (double)x), 1);
  }
  assert_true(portable_atan2(0, 0) == 0);
}

static void lower_bound_finds_the_first_that_is_not_below(UNUSED void **state) {
  const float sorted[] = {0, 2, 2, 2, 4, 6, 6, 8, 10, 12, 12};
  for (int count = 0; count <= 11; count++)
    for (int value = -1; value < 14; value++) {
      int first = 0;
      while (first < count && sorted[first] < (float)value) first++;
      assert_int_equal(lower_bound(sorted, count, (float)value), first);
      assert_int_equal(vlower_bound(sorted, count, (float)value), first);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(log_is_accurate),
      cmocka_unit_test(exp_is_accurate),
      cmocka_unit_test(atan2_is_accurate),
      cmocka_unit_test(lower_bound_finds_the_first_that_is_not_below),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
