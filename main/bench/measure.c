#include "base/clock.h"
#include "main/bench/bench.h"

#include <stdlib.h>

enum { WARM_UP_BATCHES = 3 }; /* for each stream */

/* Notes the rate of each lap, which is as few whole passes as keep every stream busy. */
typedef struct {
  Sink sink;
  uint64_t batches_per_lap, batches, events;
  double start;
  Buffer rates;
} Laps;

static bool count_lap(Sink *sink, const Job *job, UNUSED Error *error) {
  Laps *laps = (Laps *)sink;
  laps->events += job->tally.events_in;
  if (++laps->batches % laps->batches_per_lap) return true;
  const double now = clock_seconds(), rate = (double)laps->events / (now - laps->start);
  buffer_append(&laps->rates, &rate, sizeof rate);
  laps->start = now;
  laps->events = 0;
  return true;
}

static int compare_rates(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

bool bench_passes(Bench *bench, uint64_t passes, Tally *tally, Sink *sink, Error *error) {
  Tally ignored = tally_create(bench->trigger.sequence);
  preloaded_rewind(&bench->input, passes);
  const Loop loop = {&bench->trigger,          bench->jobs,
                     &bench->input.source,     sink,
                     tally ? tally : &ignored, .quiet = tally != &bench->first_pass};
  const bool ok = loop_run(&loop, error);
  tally_free(&ignored);
  return ok;
}

static bool time_passes(Bench *bench, Error *error) {
  const uint64_t batches = preloaded_batches(&bench->input);
  const uint64_t passes_per_lap = (streams_count(bench->jobs->streams) + batches - 1) / batches;
  /* Streams and output buffers pay for their memory at first use, which is not to be timed. Only
   * batches that are under way together use them all, as those of a long first pass were. */
  const uint64_t wanted = WARM_UP_BATCHES * streams_count(bench->jobs->streams);
  uint64_t warm_up = batches < wanted ? (wanted + batches - 1) / batches : 0;
  /* Nor is a card's proof, which takes several passes over a short input, or the graph after it. */
  if (bench->on_gpu) warm_up += PROOF_EVENTS / (bench->first_pass.events_in + 1) + 2;
  if (warm_up && !bench_passes(bench, warm_up, NULL, NULL, error)) return false;
  const double start = clock_seconds();
  Laps laps = {
      .sink = {.write = count_lap}, .batches_per_lap = passes_per_lap * batches, .start = start};
  const bool ok = bench_passes(bench, bench->repeat, &bench->timed, &laps.sink, error);
  bench->seconds = clock_seconds() - start;
  bench->rate = (double)bench->timed.events_in / bench->seconds;
  if (!laps.rates.size) buffer_append(&laps.rates, &bench->rate, sizeof bench->rate);
  double *rates = (double *)laps.rates.data;
  const size_t count = laps.rates.size / sizeof *rates;
  qsort(rates, count, sizeof *rates, compare_rates);
  bench->slowest = rates[0];
  bench->median = (rates[(count - 1) / 2] + rates[count / 2]) / 2;
  bench->fastest = rates[count - 1];
  buffer_free(&laps.rates);
  return ok;
}

bool bench_measure(Bench *bench, Error *error) {
  bench_clear(bench);
  const Trigger *trigger = &bench->trigger;
  bench->first_pass = tally_create(trigger->sequence);
  bench->timed = tally_create(trigger->sequence);
  bench->profiled = tally_create(trigger->sequence);
  if (!(bench->jobs = jobs_start(trigger, error)) ||
      !preloaded_open(&bench->input, bench->paths, bench->n_events,
                      (uint32_t)trigger->options.batch, error))
    return false;
  if (streams_backend(bench->jobs->streams)->like_gpu) preloaded_restore_packets(&bench->input);
  if (!bench_passes(bench, 1, &bench->first_pass, NULL, error)) return false;
  bench->first_pass.damage += bench->input.damage;
  bench->on_gpu = !streams_backend(bench->jobs->streams)->host_memory;
  if (!time_passes(bench, error)) return false;
  /* Timing each algorithm on a GPU takes waits, so it has passes of its own. */
  bench->input.profile = bench->on_gpu;
  return !bench->on_gpu || bench_passes(bench, bench->repeat, &bench->profiled, NULL, error);
}

void bench_clear(Bench *bench) {
  jobs_stop(bench->jobs);
  preloaded_close(&bench->input);
  tally_free(&bench->first_pass);
  tally_free(&bench->timed);
  tally_free(&bench->profiled);
  *bench =
      (Bench){bench->trigger, bench->paths, .n_events = bench->n_events, .repeat = bench->repeat};
}
