/* The vertex fit on made-up tracks, at one lane. */
#include "test/unit/testing.h"

#include "device/fit/vertex.h"

#define COLUMN_STORAGE(type, name) type name;
#define POINT_AT_STORAGE(type, name) .name = &row->name,

typedef struct {
  VERTICES(COLUMN_STORAGE, )
} Vertex;

typedef struct {
  PRIMARY_VERTICES(COLUMN_STORAGE, )
} Pv;

static Vertices vertex_table(Vertex *row) {
  return (Vertices){VERTICES(POINT_AT_STORAGE, ).rows = 1};
}

static PrimaryVertices pv_table(Pv *row) {
  if (!row) return (PrimaryVertices){0};
  return (PrimaryVertices){PRIMARY_VERTICES(POINT_AT_STORAGE, ).rows = 1};
}

/* A pion through a point, with its state at z = 0. */
static Daughter pion(Vector through, float tx, float ty, float p) {
  const Trajectory line = {0,
                           {through.x - tx * through.z, tx, 4e-4f, -1e-6f, 1e-7f},
                           {through.y - ty * through.z, ty, 4e-4f, -1e-6f, 1e-7f}};
  return (Daughter){line, p, 0, 1, PION_MASS_MEV};
}

static Vertex fit(Daughter a, Daughter b, Pv *pv) {
  Vertex vertex = {0};
  const Approach approach = lines_approach(a.line, b.line);
  VertexFit state = start_vertex(a.line, approach.z);
  add_line(&state, a.line);
  add_line(&state, b.line);
  store_vertex(vertex_table(&vertex), 0, &state, a, b, pv_table(pv), true);
  vertex.doca = approach.distance;
#define EXPECT_FINITE(type, name) assert_true(isfinite((float)vertex.name));
  VERTICES(EXPECT_FINITE, )
  return vertex;
}

static Pv origin(void) { return (Pv){.var_x = 1e-4f, .var_y = 1e-4f, .var_z = 4e-3f}; }

static void a_decay_is_found_where_it_happened(UNUSED void **state) {
  /* Each pion has 206 MeV across a K0S that flies along z with 20 GeV. */
  const Vector decay = {0, 0, 150};
  const float p = hypotf(10000, 205.97f), slope = 205.97f / 10000;
  Pv pv = origin();
  const Vertex vertex = fit(pion(decay, slope, 0, p), pion(decay, -slope, 0, p), &pv);
  assert_float_equal(vertex.z, 150, 1e-2);
  assert_float_equal(vertex.mass, 497.61, 0.05);
  assert_float_equal(vertex.corrected_mass, vertex.mass, 0.05);
  assert_float_equal(vertex.p, 20000, 0.1);
  assert_float_equal(vertex.dira, 1, 1e-6);
  assert_true(vertex.chi2 < 1e-3f && vertex.ip < 1e-3f && vertex.fd_chi2 > 1000);
}

static void tracks_that_miss_each_other_have_that_chi2(UNUSED void **state) {
  const Vertex vertex = fit(pion((Vector){0, 0.03f, 0}, 0.05f, 0, 5000),
                            pion((Vector){0, -0.03f, 0}, -0.05f, 0, 5000), NULL);
  assert_float_equal(vertex.doca, 0.06, 1e-6);
  assert_float_equal(vertex.chi2, 0.06f * 0.06f / (2 * 4e-4f), 1e-3);
  assert_float_equal(vertex.var_y, 4e-4f / 2, 1e-7);
}

static void without_a_primary_vertex_there_is_no_flight(UNUSED void **state) {
  const Vector decay = {1, 1, 20};
  const Vertex vertex = fit(pion(decay, 0.1f, 0, 5000), pion(decay, 0, 0.1f, 5000), NULL);
  assert_int_equal(vertex.pv, NO_PV);
  assert_true(vertex.fd_chi2 < 0 && vertex.dira < -1 && vertex.corrected_mass < 0);
}

static void extreme_tracks_give_finite_numbers(UNUSED void **state) {
  Pv pv = origin();
  const Vector here = {0, 0, 0}, beside = {0.5f, 0, 0};
  const Vertex parallel = fit(pion(here, 0.1f, 0.1f, 5e3f), pion(beside, 0.1f, 0.1f, 5e3f), &pv);
  assert_float_equal(parallel.doca, 0.5, 0.01);
  const Vertex twice = fit(pion(here, 0.1f, 0.1f, 1e6f), pion(here, 0.1f, 0.1f, 1e6f), &pv);
  assert_float_equal(twice.mass, 2 * PION_MASS_MEV, 0.01);
  const Vertex on_axis = fit(pion(here, 0, 0, 1e7f), pion(here, 0, 0, 1e7f), &pv);
  assert_true(on_axis.eta > 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_decay_is_found_where_it_happened),
      cmocka_unit_test(tracks_that_miss_each_other_have_that_chi2),
      cmocka_unit_test(without_a_primary_vertex_there_is_no_flight),
      cmocka_unit_test(extreme_tracks_give_finite_numbers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
