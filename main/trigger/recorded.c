#include "main/trigger/recorded.h"

#include "base/files.h"
#include "main/cli/messages.h"
#include "main/record/record.h"
#include "main/record/side_files.h"

#include <stdio.h>
#include <string.h>

static size_t count_sets(const Recorded *recorded) {
  return recorded->sets.size / sizeof(Adjusted *);
}

Adjusted *recorded_set(const Recorded *recorded, uint64_t id) {
  Adjusted *const *sets = (Adjusted *const *)recorded->sets.data;
  for (size_t i = 0; id && i < count_sets(recorded); i++)
    if (sets[i]->id == id) return sets[i];
  return NULL;
}

static bool add_set(Recorded *recorded, const json_t *list, const Sequence *sequence,
                    Error *error) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    const Adjustment adjustment = adjustments_at(list, i);
    MaskSubject subject;
    if (adjustment.kind == ADJUST_MASK ? !mask_subject_parse(adjustment.subject, &subject, error)
                                       : !find_line(sequence, adjustment.subject, error))
      return false;
  }
  Adjusted *adjusted = adjusted_create(sequence, list);
  buffer_append(&recorded->sets, (const void *)&adjusted, sizeof(Adjusted *));
  return true;
}

/* A merged record may have other configurations too, whose adjustments are not for this one. */
static bool add_runs(Recorded *recorded, const RunList *runs, const Sequence *sequence,
                     Error *error) {
  bool fits = !run_list_size(runs);
  for (size_t i = 0; i < run_list_size(runs); i++) {
    const RunCounts *counts = run_list_at(runs, i);
    const uint64_t id = counts->basis.adjustments;
    recorded->n_events += counts->accepted + counts->rejected + counts->flagged;
    if (counts->basis.config_id != sequence->id) continue;
    fits = true;
    if (id && !recorded_set(recorded, id) &&
        !add_set(recorded, run_list_adjustments(runs, id), sequence, error))
      return false;
  }
  for (size_t i = 0; i < ranges_count(&runs->ranges); i++) {
    const EventRange *range = ranges_at(&runs->ranges, i);
    if (!range->adjustments || recorded_set(recorded, range->adjustments))
      ranges_add(&recorded->ranges, *range);
  }
  return fits || FAIL(error,
                      "its events ran under configuration 0x%08x, not 0x%08x: give the .yaml "
                      "beside it as --sequence",
                      run_list_at(runs, 0)->basis.config_id, sequence->id);
}

static Path output_of(const char *path) {
  const char *dot = strrchr(path, '.');
  const size_t length = dot && strcmp(dot, ".json") == 0 ? (size_t)(dot - path) : strlen(path);
  Path output;
  snprintf(output.text, sizeof output.text, "%.*s", (int)length, path);
  return output;
}

void recorded_protect(Outputs *outputs, const char *path) {
  const Path output = output_of(path);
  outputs_protect(outputs, output.text);
  outputs_protect(outputs, side_file(output.text, "json").text);
  outputs_protect(outputs, side_file(output.text, "journal").text);
}

static bool add_record(Recorded *recorded, const char *path, const Sequence *sequence,
                       Error *error) {
  const Path output = output_of(path);
  StoredRecord stored;
  const bool ok =
      stored_record_read(&stored, output.text, error) &&
      (stored.found || FAIL(error, "there is no run record in %.900s.json", output.text)) &&
      add_runs(recorded, &stored.record.runs, sequence, error);
  if (ok && (stored.record.doubts.mixed || stored.record.uncounted))
    complain("warning: some events of %s may have run under other adjustments than its record has",
             output.text);
  recorded->names_all &= stored.names_all_events && !stored.record.doubts.too_low;
  stored_record_free(&stored);
  return ok || FAIL_IN(error, "--record %s", path);
}

bool recorded_open(Recorded *recorded, Texts paths, const Sequence *sequence, Error *error) {
  recorded->names_all = paths.count > 0;
  for (size_t i = 0; i < paths.count; i++)
    if (!add_record(recorded, paths.items[i], sequence, error)) return false;
  ranges_sort(&recorded->ranges);
  if (ranges_overlap(&recorded->ranges))
    complain("warning: some events ran more than once, under different adjustments; each is "
             "replayed under one of those");
  return true;
}

void recorded_close(Recorded *recorded) {
  for (size_t i = 0; i < count_sets(recorded); i++)
    adjusted_release(((Adjusted **)recorded->sets.data)[i]);
  buffer_free(&recorded->sets);
  buffer_free(&recorded->ranges.entries);
}

bool recorded_slice(const Recorded *recorded, Batch *batch, uint32_t first, uint32_t *count,
                    BankIndex *index, Adjusted **adjusted) {
  batch_index(batch, first, *count, 0, index);
  uint64_t first_id = 0;
  bool first_is_taken = true;
  for (uint32_t e = 0; e < index->n_events; e++) {
    const Odin *odin = &index->odin[e];
    const uint64_t number = range_number(odin, batch, index->position[e]);
    uint64_t id;
    const bool taken =
        ranges_find(&recorded->ranges, odin->run, number, &id) || !recorded->names_all;
    if (e == 0) {
      first_id = id;
      first_is_taken = taken;
    } else if (id != first_id || taken != first_is_taken) {
      *count = index->position[e] - first;
      break;
    }
  }
  *adjusted = recorded_set(recorded, first_id);
  return first_is_taken;
}
