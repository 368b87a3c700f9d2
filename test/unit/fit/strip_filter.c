#include "device/fit/strip_filter.h"
#include "test/unit/testing.h"

enum { LAYERS = 12, NO_LAYER = -1 };
#define SPACING_MM 100.0f
#define MAX_CHI2 16.0f

/* The track is x = 1 + 0.002 z and y = -3 + 0.001 z. One hit is moved by `shift`, and behind
 * another the track turns by `kink`. */
static StripFilter follow(int odd_layer, float shift, float kink, float max_chi2) {
  const float stereo[] = {0, 0.0875f, -0.0875f, 0};
  const Spread wide = {100, 0, 1e-3f};
  const StripErrors errors = {square(0.05f), square(2e-4f), max_chi2};
  StripFilter filter = start_strip_filter(wide, wide);
  for (int layer = 0; layer < LAYERS; layer++) {
    const float z = SPACING_MM * (float)(layer + 1), dx_dy = stereo[layer % 4];
    const float turned = layer > odd_layer ? kink * SPACING_MM * (float)(layer - odd_layer) : 0;
    const float x = 1 + 0.002f * z + turned + (layer == odd_layer ? shift : 0);
    move_filter(&filter, SPACING_MM);
    cross_layer(&filter, x - dx_dy * (-3 + 0.001f * z), dx_dy, true, &errors);
  }
  return filter;
}

static void stereo_layers_give_both_coordinates(UNUSED void **state) {
  const StripFilter filter = follow(NO_LAYER, 0, 0, MAX_CHI2);
  assert_float_equal(filter.off[OFF_X], 3.4, 1e-3);
  assert_float_equal(filter.off[OFF_TX], 0.002, 1e-5);
  assert_float_equal(filter.off[OFF_Y], -1.8, 0.02);
  assert_true(filter.chi2 < 0.2f && filter.hits == LAYERS && filter.outliers == 0);
  assert_true(filter.cov[OFF_X][OFF_X] < square(0.05f) && filter.cov[OFF_Y][OFF_Y] < 1);
}

static void an_outlier_is_left_out_but_counted(UNUSED void **state) {
  const StripFilter cleaned = follow(LAYERS - 1, 1, 0, MAX_CHI2);
  assert_float_equal(cleaned.off[OFF_TX], 0.002, 1e-5);
  assert_float_equal(cleaned.chi2, MAX_CHI2, 0.2);
  assert_true(cleaned.outliers == 1);
  assert_true(follow(LAYERS - 1, 1, 0, 1e9f).off[OFF_TX] > 0.003f);
}

static void a_track_is_followed_through_a_hard_scatter(UNUSED void **state) {
  const StripFilter filter = follow(5, 0, 0.005f, MAX_CHI2);
  assert_true(filter.outliers >= 1 && filter.outliers <= 2);
  assert_float_equal(filter.off[OFF_TX], 0.007, 5e-4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(stereo_layers_give_both_coordinates),
      cmocka_unit_test(an_outlier_is_left_out_but_counted),
      cmocka_unit_test(a_track_is_followed_through_a_hard_scatter),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
