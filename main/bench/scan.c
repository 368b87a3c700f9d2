/* Tries the values of one setting after another, and keeps the best of each. */
#include "main/bench/bench.h"
#include "main/trigger/profile.h"

#include <inttypes.h>
#include <stdlib.h>

/* A larger value costs memory or latency, so it must gain at least this much. */
#define WORTHWHILE 1.02

/* `values` rise, and end with 0. */
static bool scan_setting(Bench *bench, const char *name, uint64_t *setting, const uint64_t *values,
                         uint64_t most, Error *error) {
  uint64_t best = values[0];
  double best_rate = 0;
  for (const uint64_t *value = values; value == values || (*value && *value <= most); value++) {
    *setting = *value;
    if (!bench_measure(bench, error)) return false;
    complain("%s %" PRIu64 ": %.0f events a second", name, *value, bench->rate);
    if (bench->rate < WORTHWHILE * best_rate) continue;
    best = *value;
    best_rate = bench->rate;
  }
  *setting = best;
  return true;
}

/* Each size is compiled for all nodes at once, and each node keeps the one that it was fastest at.
 */
static bool scan_blocks(Bench *bench, Error *error) {
  static const int percents[] = {100, 50, 200};
  Trigger *trigger = &bench->trigger;
  const size_t n_nodes = trigger->sequence->n_nodes;
  double *least = allocate(n_nodes, sizeof *least);
  int *best = allocate(n_nodes, sizeof *best);
  bool ok = true;
  for (size_t i = 0; i < COUNT_OF(percents) && ok; i++) {
    for (size_t n = 0; n < n_nodes; n++) trigger->streams.stream.block_percent[n] = percents[i];
    ok = bench_measure(bench, error);
    if (ok) complain("blocks at %d%%: %.0f events a second", percents[i], bench->rate);
    for (size_t n = 0; n < n_nodes && ok; n++) {
      const double seconds = algorithm_times(bench)->stream.seconds[n];
      if (i > 0 && (trigger->sequence->nodes[n].program || WORTHWHILE * seconds > least[n]))
        continue;
      least[n] = seconds;
      best[n] = percents[i];
    }
  }
  memcpy(trigger->streams.stream.block_percent, best, n_nodes * sizeof *best);
  free(least);
  free(best);
  return ok;
}

bool bench_scan(Bench *bench, Error *error) {
  static const uint64_t streams[] = {1, 2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 0};
  static const uint64_t batches[] = {250, 500, 1000, 2000, 0}, slices[] = {4, 8, 16, 32, 0};
  Trigger *trigger = &bench->trigger;
  StreamsOptions *options = &trigger->streams;
  const uint64_t chosen_streams = options->count;
  options->count = 1;
  if (!bench_measure(bench, error)) return false;
  const bool on_gpu = bench->on_gpu;
  const uint64_t events = bench->first_pass.events_in;
  const uint64_t most_streams =
      on_gpu ? streams_for_cards(options, streams_backend(bench->jobs->streams)) : usable_cores();

  if (on_gpu && options->stream.specialise && !scan_blocks(bench, error)) return false;
  if (on_gpu && !options->stream.specialise)
    complain("block sizes are scanned only under --specialise");
  if (!on_gpu &&
      !scan_setting(bench, "slice", &options->stream.slice_events, slices, events, error))
    return false;
  options->count = chosen_streams;
  return (chosen_streams ||
          scan_setting(bench, "streams", &options->count, streams, most_streams, error)) &&
         scan_setting(bench, "batch", &trigger->options.batch, batches, events, error) &&
         bench_measure(bench, error) &&
         profile_save(options, trigger->options.batch, streams_backend(bench->jobs->streams),
                      error);
}
