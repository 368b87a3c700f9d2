#include "main/bench/bench.h"

typedef struct {
  const char *trace;
  bool scan, compare, nvtx;
} Extras;

static ExitStatus benchmark(Bench *bench, TriggerOptions *options, const Extras *extras,
                            bool json) {
  if (!options->streams && !extras->scan) options->streams = 1;
  Error error;
  const bool measured = trigger_open(&bench->trigger, options, &error) &&
                        (extras->scan ? bench_scan : bench_measure)(bench, &error) &&
                        (!extras->trace || bench_trace(bench, extras->trace, &error)) &&
                        (!extras->nvtx || bench_nvtx(bench, &error));
  const ExitStatus status = measured ? bench_report(bench, json) : give_up(&error);
  bench_clear(bench);
  trigger_close(&bench->trigger);
  return status;
}

static ExitStatus run(int argc, char **argv) {
  TriggerOptions trigger = TRIGGER_DEFAULTS;
  Bench bench = {.repeat = 5};
  Extras extras = {0};
  const Option options[] = {
      {"--events", "N", "preload N events, going round the input (default: the input once)",
       .count = &bench.n_events, .min = 1, .max = 1e7},
      {"--repeat", "R", "timed passes over them (default: 5)", .count = &bench.repeat, .min = 1,
       .max = 1e9},
      {"--scan", NULL, "find the fastest streams, batch and block sizes, and save them for --tuned",
       .flag = &extras.scan},
      {"--trace", "FILE", "write the timeline of one more pass, for Perfetto",
       .text = &extras.trace},
      {"--nvtx", NULL, "run one more pass inside NVTX ranges, for NVIDIA's profilers",
       .flag = &extras.nvtx},
      {"--compare", NULL, "set two files from `bench --json` side by side",
       .flag = &extras.compare},
      TRIGGER_OPTIONS(trigger),
      {0}};
  CommandLine line;
  if (!parse_command_line(&bench_command, options, 1, SIZE_MAX, argc, argv, &line))
    return line.status;
  bench.paths = line.operands;
  ExitStatus status = EXIT_CANNOT_RUN;
  if (!extras.compare)
    status = benchmark(&bench, &trigger, &extras, line.json);
  else if (line.operands.count == 2)
    status = bench_compare(line.operands.items[0], line.operands.items[1], line.json);
  else
    complain("bench: --compare needs two files");
  command_line_free(&line);
  return status;
}

const Command bench_command = {
    "bench", "FILE...", "Measure the rate, and each algorithm's time, on preloaded events",
    "rossi bench run.mdf --geometry geometry/ --events 1000 --repeat 10\n"
    "rossi bench run.mdf --geometry geometry/ --events 8000 --backend cuda --scan\n"
    "rossi bench --compare before.json after.json\n",
    run};
