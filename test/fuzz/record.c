/* A run record and its journal are refused with a message, or give counts that can be written and
 * read back unchanged. In the input, a form feed parts the record from the journal. */
#include "main/record/record.h"

#include "main/cli/json.h"
#include "main/record/adjustments.h"
#include "test/fuzz/fuzz.h"

#include <string.h>

static void print(const RunRecord *record, Buffer *text) {
  json_t *object = run_record_json(record);
  json_append_text(text, object, JSON_COMPACT);
  json_decref(object);
}

/* JSON has signed numbers, which the sum of absurd counts can pass. */
static bool has_absurd_counts(const RunList *runs) {
  for (size_t i = 0; i < run_list_size(runs); i++) {
    const RunCounts *run = run_list_at(runs, i);
    if ((run->accepted | run->rejected | run->flagged | run->degraded) > INT64_MAX) return true;
  }
  return false;
}

/* Each adjusted entry has its list, and its ranges give their events to it. */
static bool check_adjustments(const RunList *runs) {
  bool has_ranges = true;
  for (size_t i = 0; i < run_list_size(runs); i++) {
    const Basis *basis = &run_list_at(runs, i)->basis;
    REQUIRE(adjustments_id(run_list_adjustments(runs, basis->adjustments)) == basis->adjustments);
    json_t *events = ranges_json(&runs->ranges, basis->run, basis->adjustments);
    has_ranges &= events || !basis->adjustments;
    json_decref(events);
  }
  const bool overlap = ranges_overlap(&runs->ranges);
  for (size_t i = 0; i < ranges_count(&runs->ranges); i++) {
    const EventRange *range = ranges_at(&runs->ranges, i);
    uint64_t id;
    const size_t found = ranges_find(&runs->ranges, range->run, range->last, &id);
    REQUIRE(overlap ? found >= 1 : found == 1 && id == range->adjustments);
  }
  return has_ranges;
}

static void check(const StoredRecord *stored) {
  const RunList *runs = &stored->record.runs;
  for (size_t i = 1; i < run_list_size(runs); i++)
    REQUIRE(basis_compare(&run_list_at(runs, i - 1)->basis, &run_list_at(runs, i)->basis) < 0);
  size_t n_ranges = 0;
  for (size_t b = 0; b < stored_batch_count(stored); b++) {
    REQUIRE(stored_batch_at(stored, b)->first_range == n_ranges);
    n_ranges += stored_batch_at(stored, b)->n_ranges;
  }
  REQUIRE(n_ranges == ranges_count(&stored->batch_ranges));
  if (!check_adjustments(runs) || has_absurd_counts(runs)) return;
  Buffer text = {0};
  print(&stored->record, &text);
  StoredRecord again;
  Error error;
  REQUIRE(stored_record_parse(&again, &text, &(Buffer){0}, &error) && again.found);
  REQUIRE(run_lists_equal(runs, &again.record.runs));
  REQUIRE(json_array_size(runs->alarms) == json_array_size(again.record.runs.alarms));
  REQUIRE(memcmp(&stored->record.route, &again.record.route, sizeof(RoutingBits)) == 0);
  stored_record_free(&again);
  buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *feed = size ? memchr(data, '\f', size) : NULL;
  const size_t split = feed ? (size_t)(feed - data) : size;
  Buffer json = {0}, journal = {0};
  buffer_append(&json, data, split);
  if (feed) buffer_append(&journal, feed + 1, size - split - 1);
  StoredRecord stored;
  Error error = {0};
  if (!stored_record_parse(&stored, &json, &journal, &error))
    REQUIRE(*error.message);
  else if (stored.found)
    check(&stored);
  stored_record_free(&stored);
  buffer_free(&json);
  buffer_free(&journal);
  return 0;
}

static RunList make_batch(void) {
  json_t *adjustments = json_array();
  adjustments_put(adjustments, &(Adjustment){ADJUST_MASK, "ecal 7", 0, true, "hot"});
  adjustments_put(adjustments, &(Adjustment){ADJUST_PRESCALE, "A", 0.1, false, ""});
  const uint64_t id = adjustments_id(adjustments);
  RunList batch = {0};
  run_list_add(&batch, &(RunCounts){{7, 0xabc, 1, 2, -1, "1.0", id}, 3, 90, 1, 5, 100, 195, 77, 9});
  run_list_add(&batch, &(RunCounts){{0, 0xabc, 0, 0, 0, "1.0", 0}, 0, 0, 2, 0, 0, 0, 78, 0});
  run_list_add_adjustments(&batch, id, adjustments);
  ranges_add(&batch.ranges, (EventRange){7, id, 150, 195});
  ranges_add(&batch.ranges, (EventRange){7, id, 100, 147});
  ranges_add(&batch.ranges, (EventRange){0, 0, 5, 6});
  json_t *alarms = json_pack("[{si ss ss ss}]", "run", 7, "kind", "absent", "subject", "ut",
                             "message", "the UT is absent");
  run_list_add_alarms(&batch, alarms);
  json_decref(alarms);
  json_decref(adjustments);
  return batch;
}

void fuzz_make_seeds(Seeds *seeds) {
  RunList batch = make_batch();
  for (int closed = 0; closed < 2; closed++) {
    RunRecord record = {WRITER_DAEMON, closed, {4000, 6, 99}, .doubts = {.too_high = closed}};
    if (closed) run_list_add_all(&record.runs, &batch);
    routing_bits_set(&record.route, closed ? 95 : 3);
    Buffer text = {0};
    print(&record, &text);
    buffer_printf(&text, "\f");
    journal_print(&text, &batch, 4000);
    seeds_add(seeds, text.data, text.size);
    buffer_free(&text);
    run_list_free(&record.runs);
  }
  run_list_free(&batch);
}
