/* Allen's own tracks and vertices for the sample must score what Allen prints for them. */
#include "test/unit/checker/figures.h"

#include "host/io/reader.h"

#include <zlib.h>

enum { N_EVENTS = 10, FIRST_EVENT = 6001, MAX_HITS = 64 };

/* The file has no errors for the vertices. This one is of the right size for the smallest. */
#define VERTEX_VARIANCE 0.04F

typedef struct {
  uint32_t event;
  double numbers[3];
  uint32_t n_hits, lhcbids[MAX_HITS];
} Row;

/* Rows are an event number, `n_numbers` numbers, and then LHCbIDs if they have any. */
static Buffer read_rows(const char *name, size_t n_numbers) {
  gzFile file = gzopen(sample_path(name).text, "rb");
  Buffer rows = {0};
  char line[1024], *next;
  assert_non_null(gzgets(file, line, sizeof line));
  while (gzgets(file, line, sizeof line)) {
    Row row = {.event = strtoul(line, &next, 10) - FIRST_EVENT};
    for (size_t i = 0; i < n_numbers; i++) row.numbers[i] = strtod(next + 1, &next);
    while (*next == ',' || *next == ' ') row.lhcbids[row.n_hits++] = strtoul(next + 1, &next, 10);
    buffer_append(&rows, &row, sizeof row);
  }
  gzclose(file);
  return rows;
}

static Buffer tracks_of(const Buffer *rows, uint32_t event) {
  Buffer tracks = {0};
  for (const Row *row = (Row *)rows->data; (uint8_t *)row < rows->data + rows->size; row++) {
    const CheckedTrack track = {.lhcbids = row->lhcbids,
                                .n_hits = row->n_hits,
                                .p = (float)row->numbers[0],
                                .pt = (float)row->numbers[1],
                                .charge = (float)row->numbers[2]};
    if (row->event == event) buffer_append(&tracks, &track, sizeof track);
  }
  return tracks;
}

static Buffer vertices_of(const Buffer *rows, uint32_t event) {
  Buffer vertices = {0};
  for (const Row *row = (Row *)rows->data; (uint8_t *)row < rows->data + rows->size; row++) {
    const CheckedVertex vertex = {.x = (float)row->numbers[0],
                                  .y = (float)row->numbers[1],
                                  .z = (float)row->numbers[2],
                                  .variance_z = VERTEX_VARIANCE};
    if (row->event == event) buffer_append(&vertices, &vertex, sizeof vertex);
  }
  return vertices;
}

static void add_event(Checker *checker, const Truth *truth, const Buffer rows[3], uint32_t number) {
  Buffer velo = tracks_of(&rows[0], number), longs = tracks_of(&rows[1], number);
  Buffer vertices = vertices_of(&rows[2], number);
  const CheckedEvent event = {
      .tracks = {[CHECKED_VELO] = {true, (CheckedTrack *)velo.data,
                                   velo.size / sizeof(CheckedTrack)},
                 [CHECKED_LONG] = {true, (CheckedTrack *)longs.data,
                                   longs.size / sizeof(CheckedTrack)},
                 [CHECKED_DOWNSTREAM] = {.ran = true}},
      .vertices = {true, (CheckedVertex *)vertices.data, vertices.size / sizeof(CheckedVertex)}};
  checker_add(checker, truth, &event);
  buffer_free(&velo);
  buffer_free(&longs);
  buffer_free(&vertices);
}

/* Scores the events first, first + step, ... of a sample. */
static Checker *score(const char *sample, int first, int step) {
  const Path path = sample_path(sample);
  Buffer rows[] = {read_rows("expected/peer_velo_tracks.csv.gz", 0),
                   read_rows("expected/peer_long_tracks.csv.gz", 3),
                   read_rows("expected/peer_pvs.csv.gz", 3)};
  Error error;
  Reader *reader = reader_open((const char *[]){path.text}, 1, &error);
  Batch *batch = batch_create();
  assert_true(reader_next(reader, batch, N_EVENTS));
  batch_unpack(batch);
  Checker *checker = checker_create();
  Truth truth = {0};
  for (int event = first; event >= 0 && event < N_EVENTS; event += step) {
    assert_true(truth_read(&truth, batch, event, &error));
    add_event(checker, &truth, rows, event);
  }
  truth_free(&truth);
  batch_destroy(batch);
  reader_close(reader);
  for (size_t i = 0; i < COUNT_OF(rows); i++) buffer_free(&rows[i]);
  return checker;
}

static void velo_tracks_score_as_published(UNUSED void **state) {
  Checker *checker = score("minbias_scifi_v6.mdf", 0, 1);
  expect_share(checker, "tracks/velo/ghosts", 19, 2709);
  expect_share(checker, "tracks/velo/categories/velo/efficiency", 1106, 1125);
  expect_share(checker, "tracks/velo/categories/velo/clones", 22, 1128);
  expect_near(checker, "tracks/velo/categories/velo/purity", 0.9979, 5e-5);
  expect_near(checker, "tracks/velo/categories/velo/hit_efficiency", 0.9724, 5e-5);
  expect_share(checker, "tracks/velo/categories/long/efficiency", 631, 634);
  expect_share(checker, "tracks/velo/categories/long/clones", 9, 640);
  checker_destroy(checker);
}

static void long_tracks_score_as_published(UNUSED void **state) {
  Checker *checker = score("minbias_scifi_v6.mdf", 0, 1);
  expect_near(checker, "tracks/long/categories/long/efficiency/rate", 0.718, 5e-4);
  expect_near(checker, "tracks/long/categories/long_p5/efficiency/rate", 0.865, 5e-4);
  expect_near(checker, "tracks/long/ghosts/rate", 0.096, 5e-4);
  const double rounding = 5e-5, bin_width = 1e-5;
  expect_near(checker, "tracks/long/momentum/median_abs", 0.0052, rounding + bin_width);
  checker_destroy(checker);
}

static void vertices_score_as_published(UNUSED void **state) {
  Checker *checker = score("minbias_scifi_v6.mdf", 0, 1);
  expect_share(checker, "pvs/efficiency", 53, 59);
  expect_share(checker, "pvs/efficiency_isolated", 34, 36);
  expect_share(checker, "pvs/efficiency_close", 19, 23);
  expect_share(checker, "pvs/false", 0, 53);
  checker_destroy(checker);
}

static void categories_have_the_published_sizes(UNUSED void **state) {
  static const struct {
    const char *kind, *key;
    int size;
  } SIZES[] = {{"velo", "velo_ut", 957},       {"velo", "velo_ut_p5", 501},
               {"long", "long_p5", 416},       {"long", "long_p3_pt0.5", 234},
               {"long", "long_p5_pt1", 88},    {"long", "long_pt2", 14},
               {"long", "long_strange", 19},   {"long", "long_strange_p5", 12},
               {"long", "long_from_b", 0},     {"long", "long_from_d", 14},
               {"long", "long_electrons", 50}, {"long", "long_electrons_p5", 23},
               {"downstream", "down", 132}};
  Checker *checker = score("minbias.mdf", 0, 1);
  for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
    char path[128];
    snprintf(path, sizeof path, "tracks/%s/categories/%s/efficiency/total", SIZES[i].kind,
             SIZES[i].key);
    expect_near(checker, path, SIZES[i].size, 0);
  }
  checker_destroy(checker);
}

static void order_and_sharing_change_nothing(UNUSED void **state) {
  Checker *whole = score("minbias.mdf", 0, 1);
  Checker *odd = score("minbias.mdf", N_EVENTS - 1, -2), *even = score("minbias.mdf", 0, 2);
  checker_merge(odd, even);
  json_t *expected = checker_json(whole), *merged = checker_json(odd);
  assert_true(json_equal(expected, merged));
  json_decref(expected);
  json_decref(merged);
  checker_destroy(whole);
  checker_destroy(odd);
  checker_destroy(even);
}

static void old_lhcbids_are_reported_and_not_scored(UNUSED void **state) {
  Checker *checker = score("minbias_truth_v1.mdf", 0, 1);
  expect_near(checker, "events_with_old_lhcbids", N_EVENTS, 0);
  assert_true(isnan(figure(checker, "tracks/velo/events")));
  expect_near(checker, "pvs/efficiency/total", 59, 0);
  Buffer text = {0};
  checker_print(checker, &text);
  assert_non_null(strstr((char *)text.data, "not checked in 10 events"));
  buffer_free(&text);
  checker_destroy(checker);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(velo_tracks_score_as_published),
      cmocka_unit_test(long_tracks_score_as_published),
      cmocka_unit_test(vertices_score_as_published),
      cmocka_unit_test(categories_have_the_published_sizes),
      cmocka_unit_test(order_and_sharing_change_nothing),
      cmocka_unit_test(old_lhcbids_are_reported_and_not_scored),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
