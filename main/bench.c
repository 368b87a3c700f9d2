/* Times passes over preloaded events: bank indexing, the whole sequence and output assembly. */
#include "base/clock.h"
#include "main/preload.h"
#include "main/report.h"

#include <stdio.h>

typedef struct {
  Trigger trigger;
  Streams *streams;
  Preloaded input;
  uint64_t repeat;
  Tally first_pass; /* which warms up, and gives the counts */
  Tally timed, profiled;
  double seconds;
} Bench;

static bool run_passes(Bench *bench, uint64_t passes, Tally *tally, Error *error) {
  preloaded_rewind(&bench->input, passes);
  const Loop loop = {&bench->trigger, bench->streams, &bench->input.source, .tally = tally,
                     .quiet = tally != &bench->first_pass};
  return loop_run(&loop, error);
}

static bool measure(Bench *bench, Error *error) {
  if (!run_passes(bench, 1, &bench->first_pass, error)) return false;
  bench->first_pass.damage += bench->input.damage;
  const double start = clock_seconds();
  if (!run_passes(bench, bench->repeat, &bench->timed, error)) return false;
  bench->seconds = clock_seconds() - start;
  if (streams_backend(bench->streams)->host_memory) return true;
  /* Timing each algorithm on a GPU takes waits, so it has passes of its own. */
  bench->input.profile = true;
  return run_passes(bench, bench->repeat, &bench->profiled, error);
}

static const Tally *algorithm_times(const Bench *bench) {
  return bench->input.profile ? &bench->profiled : &bench->timed;
}

static void print_time(const Tally *times, const char *name, double seconds, double total) {
  printf("  %-44s %10.3f %9.1f%%\n", name, 1e6 * seconds / (double)times->events_in,
         100 * seconds / total);
}

static void print_times(const Bench *bench) {
  const Sequence *sequence = bench->trigger.sequence;
  const Tally *times = algorithm_times(bench);
  double total = times->index_seconds + times->output_seconds;
  for (size_t n = 0; n < sequence->n_nodes; n++) total += times->runner.seconds[n];
  printf("Time in one stream, µs an event\n");
  print_time(times, "(bank indexing)", times->index_seconds, total);
  double selections = 0; /* they share launches, so they have no times of their own */
  for (size_t n = 0; n < sequence->n_nodes; n++)
    if (sequence->nodes[n].program)
      selections += times->runner.seconds[n];
    else
      print_time(times, sequence->nodes[n].name, times->runner.seconds[n], total);
  print_time(times, "(selections)", selections, total);
  print_time(times, "(output assembly)", times->output_seconds, total);
  print_time(times, "(all)", total, total);
  printf("\n");
}

/* The seconds of each kernel that a GPU has timed, by name. */
static json_t *kernel_times(const Bench *bench) {
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  const double *seconds = bench->profiled.runner.kernel_seconds;
  json_t *times = json_object();
  for (size_t k = 0; k < count; k++)
    if (seconds[k] > 0) json_object_set_new(times, kernels[k]->name, json_real(seconds[k]));
  return times;
}

static void print_kernel_times(const Bench *bench) {
  json_t *times = kernel_times(bench), *seconds;
  const char *name;
  double total = 0;
  json_object_foreach(times, name, seconds) total += json_real_value(seconds);
  printf("Time in kernels, by the card's clock, µs an event\n");
  json_object_foreach(times, name, seconds)
    print_time(&bench->profiled, name, json_real_value(seconds), total);
  print_time(&bench->profiled, "(all)", total, total);
  printf("\n");
  json_decref(times);
}

static json_t *bench_json(const Bench *bench, const Report *report) {
  const Sequence *sequence = bench->trigger.sequence;
  const Tally *times = algorithm_times(bench);
  json_t *summary = report_json(report), *algorithms = json_object();
  for (size_t n = 0; n < sequence->n_nodes; n++)
    json_object_set_new(algorithms, sequence->nodes[n].name, json_real(times->runner.seconds[n]));
  json_object_update_new(summary, json_pack("{s:I, s:f, s:f, s:f, s:o}", "repeat",
                                            (json_int_t)bench->repeat, "seconds", bench->seconds,
                                            "index_seconds", times->index_seconds, "output_seconds",
                                            times->output_seconds, "algorithms", algorithms));
  if (bench->input.profile) json_object_set_new(summary, "kernels", kernel_times(bench));
  return summary;
}

static ExitStatus measure_and_report(Bench *bench, bool json) {
  Tally *tallies[] = {&bench->first_pass, &bench->timed, &bench->profiled};
  for (size_t i = 0; i < COUNT_OF(tallies); i++)
    *tallies[i] = tally_create(bench->trigger.sequence);
  Error error;
  ExitStatus status;
  if (measure(bench, &error)) {
    const Report report = {&bench->trigger, bench->streams, &bench->first_pass,
                           (double)bench->timed.events_in / bench->seconds};
    if (json) {
      print_json(bench_json(bench, &report));
    } else {
      print_times(bench);
      if (bench->input.profile) print_kernel_times(bench);
      report_print(&report);
    }
    status = report_verdict(&report);
  } else {
    status = give_up(&error);
  }
  for (size_t i = 0; i < COUNT_OF(tallies); i++) tally_free(tallies[i]);
  return status;
}

static ExitStatus run(int argc, char **argv) {
  TriggerOptions trigger = TRIGGER_DEFAULTS;
  trigger.streams = 1;
  uint64_t n_events = 0;
  Bench bench = {.repeat = 5};
  const Option options[] = {{"--events", "N",
                             "preload N events, going round the input (default: the input once)",
                             .count = &n_events, .min = 1, .max = 1e7},
                            {"--repeat", "R", "timed passes over them (default: 5)",
                             .count = &bench.repeat, .min = 1, .max = 1e9},
                            TRIGGER_OPTIONS(trigger),
                            {0}};
  CommandLine line;
  if (!parse_command_line(&bench_command, options, 1, SIZE_MAX, argc, argv, &line))
    return line.status;
  Error error;
  const bool ready =
      trigger_open(&bench.trigger, &trigger, &error) &&
      (bench.streams = streams_start(&bench.trigger, &error)) &&
      preloaded_open(&bench.input, line.operands, n_events, (uint32_t)trigger.batch, &error);
  const ExitStatus status = ready ? measure_and_report(&bench, line.json) : give_up(&error);
  streams_stop(bench.streams);
  preloaded_close(&bench.input);
  trigger_close(&bench.trigger);
  command_line_free(&line);
  return status;
}

const Command bench_command = {
    "bench", "FILE...", "Measure the rate, and each algorithm's time, on preloaded events",
    "rossi bench run.mdf --geometry geometry/ --events 1000 --repeat 10\n"
    "rossi bench run.mdf --geometry geometry/ --events 8000 --backend cuda --streams 8\n",
    run};
