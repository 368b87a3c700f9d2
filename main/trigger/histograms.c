#include "main/trigger/histograms.h"

#include "base/files.h"
#include "stream/bins.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HISTOGRAMS_FORMAT = 1 };

static json_t *member(json_t *object, const char *key) {
  if (!json_is_object(json_object_get(object, key)))
    json_object_set_new(object, key, json_object());
  return json_object_get(object, key);
}

/* `y_bins` is 0 for one dimension. `size` counts all bins within the ranges. */
typedef struct {
  double low, high, y_low, y_high;
  size_t size, y_bins;
} Binning;

static Binning binning_of(json_t *histogram) {
  return (Binning){json_number_value(json_object_get(histogram, "low")),
                   json_number_value(json_object_get(histogram, "high")),
                   json_number_value(json_object_get(histogram, "y_low")),
                   json_number_value(json_object_get(histogram, "y_high")),
                   json_array_size(json_object_get(histogram, "counts")),
                   (size_t)json_count(histogram, "y_bins")};
}

static bool is_same_binning(Binning a, Binning b) {
  return a.low == b.low && a.high == b.high && a.y_low == b.y_low && a.y_high == b.y_high &&
         a.size == b.size && a.y_bins == b.y_bins;
}

/* One whose bins have changed, with the configuration, starts afresh. */
static json_t *histogram_for(json_t *run, const char *name, const char *help, Binning binning) {
  json_t *histograms = member(run, binning.y_bins ? "histograms_2d" : "histograms");
  json_t *histogram = json_object_get(histograms, name);
  if (is_same_binning(binning_of(histogram), binning)) return histogram;
  json_t *counts = json_array();
  for (size_t b = 0; b < binning.size; b++) json_array_append_new(counts, json_integer(0));
  histogram = json_pack("{s:s?, s:f, s:f, s:o}", "help", help, "low", binning.low, "high",
                        binning.high, "counts", counts);
  if (binning.y_bins)
    json_object_update_new(histogram,
                           json_pack("{s:f, s:f, s:I}", "y_low", binning.y_low, "y_high",
                                     binning.y_high, "y_bins", (json_int_t)binning.y_bins));
  json_object_set_new(histograms, name, histogram);
  return histogram;
}

static void add_to_bin(json_t *histogram, size_t bin, json_int_t count) {
  json_t *sum = json_array_get(json_object_get(histogram, "counts"), bin);
  json_integer_set(sum, json_integer_value(sum) + count);
}

static void add_bins(json_t *counts, const Node *node, const Parameter *parameter,
                     const uint64_t *bins) {
  char name[512];
  snprintf(name, sizeof name, "%s.%s", node->name, parameter->name);
  if (parameter->kind == PARAMETER_COUNTER)
    json_add_count(member(counts, "counters"), name, bins[0]);
  if (parameter->kind != PARAMETER_HISTOGRAM) return;
  const size_t n_bins = parameter_bins(parameter) - 2;
  const Binning binning = {parameter->min,   parameter->max, parameter->y.min,
                           parameter->y.max, n_bins,         (size_t)parameter->y.bins};
  json_t *histogram = histogram_for(counts, name, parameter->help, binning);
  json_add_count(histogram, "below", bins[0]);
  for (size_t b = 0; b < n_bins; b++)
    if (bins[b + 1]) add_to_bin(histogram, b, (json_int_t)bins[b + 1]);
  json_add_count(histogram, "above", bins[n_bins + 1]);
}

static void add_job(json_t *counts, const Sequence *sequence, const Job *job) {
  json_add_count(counts, "events", job->tally.events_in);
  json_t *lines = member(counts, "lines");
  for (size_t l = 0; l < sequence->n_lines; l++)
    json_add_count(lines, sequence->lines[l].name, job->tally.lines[l]);
  const uint64_t *bins = job->tally.stream.bins;
  for (const Node *node = sequence->nodes; node < sequence->nodes + sequence->n_nodes; node++)
    for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
      const Parameter *parameter = &node->algorithm->parameters[p];
      if (parameter_bins(parameter)) add_bins(counts, node, parameter, bins);
      bins += parameter_bins(parameter);
    }
  for (size_t i = 0; i < job->error_sources.size / sizeof(uint16_t); i++) {
    char source[8];
    snprintf(source, sizeof source, "0x%04x", ((uint16_t *)job->error_sources.data)[i]);
    json_add_count(member(counts, "error_banks"), source, 1);
  }
}

bool monitor_open(Monitor *monitor, Error *error) {
  return !monitor->folder ||
         (make_folders(monitor->folder, error) &&
          (access(monitor->folder, W_OK | X_OK) == 0 ||
           FAIL(error, "cannot write in %s: %s", monitor->folder, strerror(errno))));
}

static bool was_saved(const Monitor *monitor) {
  for (size_t i = 0; i < monitor->saved.size / sizeof monitor->run; i++)
    if (((uint32_t *)monitor->saved.data)[i] == monitor->run) return true;
  return false;
}

static Path path_of_run(const Monitor *monitor) {
  Path path;
  snprintf(path.text, sizeof path.text, "%.4000s/%u.json", monitor->folder, monitor->run);
  return path;
}

static bool starts_file_afresh(const Monitor *monitor) {
  return monitor->folder && monitor->outputs && !was_saved(monitor);
}

bool monitor_add(Monitor *monitor, const Trigger *trigger, const Job *job, Error *error) {
  if (!job->tally.events_in || job->unjudged) return true;
  if (job->run != monitor->run && !monitor_save(monitor, error)) return false;
  monitor->run = job->run;
  if (!monitor->counts && starts_file_afresh(monitor) &&
      !outputs_allow(monitor->outputs, path_of_run(monitor).text, error))
    return false;
  if (!monitor->counts)
    monitor->counts =
        json_pack("{s:i, s:I, s:i, s:{}, s:{}, s:{}}", "format", HISTOGRAMS_FORMAT, "run",
                  (json_int_t)job->run, "events", 0, "histograms", "counters", "error_banks");
  add_job(monitor->counts, trigger->sequence, job);
  monitor->unwritten = true;
  json_t *alarm = json_array_get(job->runs.alarms, 0);
  if (alarm && !json_object_get(monitor->counts, "warning"))
    json_object_set_new(monitor->counts, "warning", json_string(json_text_at(alarm, "message")));
  return true;
}

json_t *monitor_json(const Monitor *monitor) {
  return monitor->counts ? json_deep_copy(monitor->counts) : json_object();
}

static void add_earlier_histograms(json_t *counts, json_t *earlier) {
  const char *name;
  json_t *value, *bin;
  json_object_foreach(earlier, name, value) {
    json_t *histogram = histogram_for(counts, name, json_text_at(value, "help"), binning_of(value));
    size_t b;
    json_array_foreach(json_object_get(value, "counts"), b, bin)
      add_to_bin(histogram, b, json_integer_value(bin));
    json_add_count(histogram, "below", (uint64_t)json_count(value, "below"));
    json_add_count(histogram, "above", (uint64_t)json_count(value, "above"));
  }
}

/* A run can come back, from another feeder or after a restart. */
static void add_earlier(json_t *counts, json_t *earlier) {
  static const char *const plain[] = {"counters", "error_banks", "lines"};
  const char *name;
  json_t *value;
  json_add_count(counts, "events", (uint64_t)json_count(earlier, "events"));
  for (size_t i = 0; i < COUNT_OF(plain); i++)
    json_object_foreach(json_object_get(earlier, plain[i]), name, value)
      json_add_count(member(counts, plain[i]), name, (uint64_t)json_integer_value(value));
  add_earlier_histograms(counts, json_object_get(earlier, "histograms"));
  add_earlier_histograms(counts, json_object_get(earlier, "histograms_2d"));
}

static bool read_earlier(Monitor *monitor, const char *path, Error *error) {
  const bool afresh = starts_file_afresh(monitor);
  if (afresh) buffer_append(&monitor->saved, &monitor->run, sizeof monitor->run);
  if (afresh || access(path, F_OK) != 0) {
    monitor->earlier = json_object();
    return true;
  }
  json_t *earlier = json_load_file(path, 0, NULL);
  if (json_count(earlier, "format") != HISTOGRAMS_FORMAT ||
      !json_is_object(json_object_get(earlier, "histograms"))) {
    json_decref(earlier);
    return FAIL(error, "cannot add to %.900s: it does not hold a run's histograms", path);
  }
  monitor->earlier = earlier;
  return true;
}

bool monitor_write(Monitor *monitor, Error *error) {
  if (!monitor->unwritten || !monitor->folder) return true;
  const Path path = path_of_run(monitor);
  if (!monitor->earlier && !read_earlier(monitor, path.text, error)) return false;
  json_t *sum = monitor_json(monitor);
  add_earlier(sum, monitor->earlier);
  char *text = json_dumps(sum, JSON_COMPACT | JSON_SORT_KEYS);
  monitor->unwritten = !update_file(path.text, text, strlen(text), error);
  free(text);
  json_decref(sum);
  return !monitor->unwritten;
}

bool monitor_save(Monitor *monitor, Error *error) {
  const bool ok = monitor_write(monitor, error);
  json_decref(monitor->counts);
  json_decref(monitor->earlier);
  *monitor = (Monitor){monitor->folder, monitor->outputs, .n_saves = monitor->n_saves + 1,
                       .saved = monitor->saved};
  return ok;
}

void monitor_close(Monitor *monitor) {
  json_decref(monitor->counts);
  json_decref(monitor->earlier);
  buffer_free(&monitor->saved);
}
