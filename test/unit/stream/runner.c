#include "test/unit/testing.h"

#include "base/buffer.h"
#include "configuration/load.h"
#include "stream/stream.h"

enum { EVENTS = 21, MAX_TABLES = 16 };

/* The last table holds the odd numbers of the events that have at least five. */
#define CHAIN                                                                                   \
  "format: 1\nalgorithms:\n"                                                                    \
  "- {name: all, type: count_up}\n"                                                             \
  "- {name: filter, type: keep_odd, inputs: {numbers: all.numbers}, properties: {enough: 5}}\n" \
  "- {name: again, type: count_up, events: filter.selected}\n"                                  \
  "- {name: odd, type: keep_odd, events: filter.selected, inputs: {numbers: again.numbers}}\n"  \
  "lines: []\n"

typedef struct {
  const char *backend, *yaml;
  size_t pool_size;
  Odin odin[EVENTS];
  const Odin *earlier; /* a batch to run first, if any, until the device is proven */

  int table;
  uint32_t events_seen, flags[EVENTS], rows[EVENTS];
  int64_t sums[EVENTS];
  uint64_t all_rows, rows_on_host;
  StreamCounts counts;
  Error error;
} Trial;

static void record(const Results *results, void *context) {
  Trial *trial = context;
  const Table *table = &results->tables[trial->table];
  assert_int_equal(results->first, trial->events_seen);
  trial->rows_on_host += table->rows;
  for (uint32_t e = 0; e < results->n_events; e++) {
    const uint32_t event = trial->events_seen++;
    trial->flags[event] = results->flags[e];
    trial->rows[event] = table->offsets[e + 1] - table->offsets[e];
    for (uint32_t row = table->offsets[e]; row < table->offsets[e + 1]; row++)
      trial->sums[event] += ((const int32_t *)table->columns[0])[row];
  }
}

static void ignore(UNUSED const Results *results, UNUSED void *context) {}

static Sequence *load(const char *yaml) {
  char path[] = "/tmp/rossi-test-XXXXXX.yaml";
  FILE *file = fdopen(mkstemps(path, 5), "w");
  fputs(yaml, file);
  fclose(file);
  Error error;
  Sequence *sequence = sequence_load(path, NULL, 0, &error);
  unlink(path);
  if (!sequence) fail_msg("%s", error.message);
  return sequence;
}

static bool run(Trial *trial) {
  Sequence *sequence = load(trial->yaml);
  bool wanted[MAX_TABLES] = {0};
  trial->table = sequence_shown(sequence, "Numbers");
  wanted[trial->table] = true;
  const StreamOptions options = {sequence, .pool_size = trial->pool_size, .wanted = wanted};
  Stream *stream = stream_open(&options, trial->backend, 0, &trial->error);
  if (!stream) fail_msg("%s", trial->error.message);

  uint64_t rows[MAX_TABLES] = {0};
  double seconds[MAX_TABLES] = {0};
  const uint32_t flags[EVENTS] = {0};
  const Events events = {.n_events = EVENTS, .odin = trial->odin, .flags = flags};
  StreamCounts counts = {.rows = rows, .seconds = seconds};
  const Events earlier = {.n_events = EVENTS, .odin = trial->earlier, .flags = flags};
  for (int seen = 0; trial->earlier && seen < PROOF_EVENTS; seen += EVENTS)
    assert_true(stream_run_events(stream, &earlier, ignore, NULL, &counts, &trial->error));
  counts.requests = (Requests){0};
  memset(rows, 0, sizeof rows);
  const bool ok = stream_run_events(stream, &events, record, trial, &counts, &trial->error);
  stream_counts_add(&trial->counts, &counts);
  trial->all_rows = rows[trial->table];
  stream_close(stream);
  sequence_free(sequence);
  return ok;
}

static Trial chain(void **backend, size_t pool_size) {
  Trial trial = {.backend = *backend, .yaml = CHAIN, .pool_size = pool_size};
  for (uint32_t e = 0; e < EVENTS; e++)
    trial.odin[e] = (Odin){.orbit = e * e * 7 % 11 * (e % 4) * 30 + e % 12, .valid = true};
  return trial;
}

/* The first n odd numbers add up to n squared. */
static void expect_sound(const Trial *trial, uint32_t event) {
  const int64_t odd = trial->odin[event].orbit / 2, kept = odd >= 5 ? odd : 0;
  assert_int_equal(trial->rows[event], kept);
  assert_int_equal(trial->sums[event], kept * kept);
  assert_int_equal(trial->flags[event], 0);
}

static void expect_all_sound(Trial *trial) {
  assert_true(run(trial));
  assert_int_equal(trial->events_seen, EVENTS);
  uint64_t rows = 0;
  for (uint32_t e = 0; e < EVENTS; e++) {
    expect_sound(trial, e);
    rows += trial->rows[e];
  }
  assert_int_equal(trial->all_rows, rows);
  assert_int_equal(trial->rows_on_host, rows);
}

static void an_algorithm_runs_only_on_its_events(void **backend) {
  Trial trial = chain(backend, 1 << 20);
  expect_all_sound(&trial);
  assert_int_equal(trial.counts.splits, 0);
}

static void a_filter_may_leave_no_event(void **backend) {
  Trial trial = chain(backend, 1 << 20);
  for (uint32_t e = 0; e < EVENTS; e++) trial.odin[e].orbit = e % 2 * 9;
  expect_all_sound(&trial);
}

static void every_pool_size_gives_the_same_results(void **backend) {
  for (size_t size = 64; size < 12000; size += size / 2) {
    Trial trial = chain(backend, size);
    trial.earlier = size % 2 ? trial.odin : NULL;
    expect_all_sound(&trial);
    assert_true(trial.counts.splits > 0);
  }
}

static void a_kernel_that_lacks_scratch_memory_is_run_again(void **backend) {
  Trial trial = chain(backend, 1 << 20);
  const Trial usual = trial;
  trial.earlier = usual.odin;
  trial.odin[13].bunch = 2048;
  expect_all_sound(&trial);
  assert_true(trial.counts.splits > 0);
}

static void events_too_large_for_any_memory_are_flagged_alone(void **backend) {
  Trial trial = chain(backend, 1 << 20);
  const Trial usual = trial;
  trial.earlier = usual.odin;
  trial.odin[2].orbit = trial.odin[3].orbit = 1u << 31; /* together they wrap to nothing */
  assert_true(run(&trial));
  for (uint32_t e = 0; e < EVENTS; e++)
    if (e != 2 && e != 3) expect_sound(&trial, e);
  assert_int_equal(trial.flags[2], FLAG_OVERSIZED);
  assert_int_equal(trial.flags[3], FLAG_OVERSIZED);
  assert_int_equal(trial.rows[2] + trial.rows[3], 0);
}

static bool is_simt(void **backend) { return strcmp(*backend, "simt") == 0; }

static void a_batch_like_the_last_needs_one_wait(void **backend) {
  Trial trial = chain(backend, 1 << 20);
  trial.earlier = trial.odin;
  expect_all_sound(&trial);
  assert_int_equal(trial.counts.reruns, 0);
  if (is_simt(backend)) assert_int_equal(trial.counts.requests.waits, 1);
}

/* After empty batches, the first table has room for 4 rows an event and 256 more. */
static void a_batch_above_its_capacity_is_run_again(void **backend) {
  Odin empty[EVENTS];
  for (uint32_t e = 0; e < EVENTS; e++) empty[e] = (Odin){.valid = true};
  const uint32_t room = 4 * EVENTS + 256;
  for (uint32_t rows = room - 1; rows <= room + 1; rows++)
    for (uint32_t event = 0; event < EVENTS; event += EVENTS / 2) {
      Trial trial = {.backend = *backend, .yaml = CHAIN, .pool_size = 1 << 20, .earlier = empty};
      trial.odin[event].orbit = rows - 100;
      trial.odin[5].orbit = 100;
      expect_all_sound(&trial);
      assert_int_equal(trial.counts.reruns > 0, is_simt(backend) && rows > room);
      assert_int_equal(trial.counts.splits, 0);
    }
}

/* The events with 5 to 29 odd numbers, or with 100 and more. The AND can run with the NOT. */
static void list_logic_shares_launches(void **backend) {
#define AT_LEAST(n)                                                                            \
  "- {name: n" #n ", type: keep_odd, inputs: {numbers: all.numbers}, properties: {enough: " #n \
  "}}\n"
  Trial trial = chain(backend, 1 << 20), bare = trial;
  trial.yaml = "format: 1\nlines: []\nalgorithms:\n- {name: all, type: count_up}\n" //
      AT_LEAST(5) AT_LEAST(30)                                                      //
      "- {name: few, type: events_not, inputs: {first: n30.selected}}\n"            //
      AT_LEAST(100)                                                                 //
      "- {name: some, type: events_and, inputs: {first: n5.selected, second: few.selected}}\n"
      "- {name: wanted, type: events_or, inputs: {first: some.selected, second: n100.selected}}\n"
      "- {name: last, type: count_up, events: wanted.selected}\n";
  bare.yaml = "format: 1\nlines: []\nalgorithms:\n- {name: all, type: count_up}\n" //
      AT_LEAST(5) AT_LEAST(30) AT_LEAST(100) "- {name: last, type: count_up}\n";
  assert_true(run(&trial) && run(&bare));
  for (uint32_t e = 0; e < EVENTS; e++) {
    const uint32_t all = trial.odin[e].orbit, odd = all / 2;
    assert_int_equal(trial.rows[e], (odd >= 5 && odd < 30) || odd >= 100 ? all : 0);
  }
  if (is_simt(backend))
    assert_int_equal(trial.counts.requests.launches, bare.counts.requests.launches + 2);
}

static void a_table_is_freed_after_its_last_reader(void **backend) {
  Trial two = chain(backend, 1 << 20), six = two;
  two.yaml =
      "format: 1\nlines: []\nalgorithms: [{name: a, type: count_up}, {name: b, type: count_up}]";
  six.yaml =
      "format: 1\nlines: []\nalgorithms: [{name: a, type: count_up}, {name: b, type: count_up},"
      "{name: c, type: count_up}, {name: d, type: count_up},"
      "{name: e, type: count_up}, {name: f, type: count_up}]";
  assert_true(run(&two) && run(&six));
  assert_true(two.counts.peak_pool > 0);
  /* On a GPU, each later table has room for two more rows. */
  assert_in_range(six.counts.peak_pool - two.counts.peak_pool, 0,
                  is_simt(backend) ? SCRATCH_ALIGNMENT : 0);
}

static void an_output_without_rows_is_an_error(void **backend) {
  Trial trial = chain(backend, 0);
  trial.yaml = "format: 1\nlines: []\n"
               "algorithms: [{name: a, type: count_up, properties: {forgetful: true}}]";
  assert_false(run(&trial));
  assert_string_equal(trial.error.message, "algorithm a: it gives no rows to its output numbers");
}

static int run_on(char *backend) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(an_algorithm_runs_only_on_its_events, backend),
      cmocka_unit_test_prestate(a_filter_may_leave_no_event, backend),
      cmocka_unit_test_prestate(every_pool_size_gives_the_same_results, backend),
      cmocka_unit_test_prestate(a_kernel_that_lacks_scratch_memory_is_run_again, backend),
      cmocka_unit_test_prestate(events_too_large_for_any_memory_are_flagged_alone, backend),
      cmocka_unit_test_prestate(a_batch_like_the_last_needs_one_wait, backend),
      cmocka_unit_test_prestate(a_batch_above_its_capacity_is_run_again, backend),
      cmocka_unit_test_prestate(list_logic_shares_launches, backend),
      cmocka_unit_test_prestate(a_table_is_freed_after_its_last_reader, backend),
      cmocka_unit_test_prestate(an_output_without_rows_is_an_error, backend),
  };
  return cmocka_run_group_tests_name(backend, tests, NULL, NULL);
}

int main(void) {
  setenv("ROSSI_SIMT", "fibres=64,warp=32", 1);
  return run_on("cpu") + run_on("simt");
}
