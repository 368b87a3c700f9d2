/* Whole events, with the quickest kernels and with those of one lane. */
#include "test/unit/testing.h"

#include "host/sim/simulation.h"

static bool keep(const Buffer *records, UNUSED uint32_t n_events, void *all, UNUSED Error *error) {
  buffer_append(all, records->data, records->size);
  return true;
}

static void check_same_bytes(SimulationSettings settings) {
  enum { EVENTS = 4 };
  const SimKernels *const kernels[] = {&sim_kernels_scalar, sim_kernels_best()};
  Buffer bytes[2] = {{0}, {0}};
  for (int i = 0; i < 2; i++) {
    Error error;
    settings.kernels = kernels[i];
    Simulation *simulation = simulation_open(&settings, &error);
    if (!simulation) fail_msg("%s", error.message);
    assert_true(simulation_run(simulation, EVENTS, 1, keep, &bytes[i], &error));
    simulation_close(simulation);
  }
  assert_true(bytes[0].size > EVENTS * 50000);
  assert_int_equal(bytes[0].size, bytes[1].size);
  assert_true(memcmp(bytes[0].data, bytes[1].data, bytes[0].size) == 0);
  for (int i = 0; i < 2; i++) buffer_free(&bytes[i]);
}

static void bytes_do_not_depend_on_the_width_of_vectors(UNUSED void **state) {
  check_same_bytes((SimulationSettings){.process = "minbias", .seed = 1, .pileup = 20});
}

static void nor_do_those_of_a_broken_detector(UNUSED void **state) {
  SimulationSettings settings = {
      .process = "b2kstee", .seed = 2, .pileup = 8, .geometry = {.run3_cabling = true}};
  Error error;
  assert_true(faults_add(&settings.faults, "open_velo,x=2", &error));
  assert_true(faults_add(&settings.faults, "noisy:scifi,count=2", &error));
  assert_true(faults_add(&settings.faults, "move:scifi_half_layer,x=0.5", &error));
  check_same_bytes(settings);
  faults_free(&settings.faults);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(bytes_do_not_depend_on_the_width_of_vectors),
      cmocka_unit_test(nor_do_those_of_a_broken_detector),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
