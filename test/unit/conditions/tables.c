#include "device/model/scifi_geometry.h"
#include "host/conditions/conditions.h"
#include "test/unit/testing.h"

static void *build(const char *name, Geometry geometry) {
  Error error;
  void *table = condition_build(name, &geometry, NULL, &error);
  if (!table) fail_msg("%s", error.message);
  return table;
}

static void every_table_builds_from_real_and_built_in_blobs(UNUSED void **state) {
  const Path folder = sample_path("geometry");
  const char *names[] = {"Beamline",   "VeloGeometry", "SciFiGeometry",
                         "UtGeometry", "MuonGeometry", "EcalGeometry"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    free(build(names[i], (Geometry){.folder = folder.text}));
    free(build(names[i], (Geometry){0}));
    free(build(names[i], (Geometry){.run3_cabling = true}));
  }
}

static void scifi_channel_is_where_lhcb_puts_it(UNUSED void **state) {
  const Path folder = sample_path("geometry");
  SciFiGeometry *scifi = build("SciFiGeometry", (Geometry){.folder = folder.text});
  const uint32_t id = scifi->link_channel[scifi_bank_row(scifi, 33)][0] + 31;
  assert_int_equal(id, 0x5981F);
  const SciFiMat *mat = &scifi->mats[scifi_mat_slot(id)];
  const float u = scifi_channel_u(mat, id, 1);
  assert_true(fabsf(mat->x0 + u * mat->dx_du + 2116.425f) < 1e-3f);
  assert_true(fabsf(mat->y_mirror + u * mat->dy_du - 23.702f) < 1e-3f);
  free(scifi);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_table_builds_from_real_and_built_in_blobs),
      cmocka_unit_test(scifi_channel_is_where_lhcb_puts_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
