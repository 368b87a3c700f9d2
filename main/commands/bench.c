#include "main/bench/bench.h"

#include "main/record/side_files.h"

typedef struct {
  const char *trace;
  bool scan, compare, nvtx;
} Extras;

static OutputFile *open_trace(const Bench *bench, Outputs *outputs, const char *path,
                              Error *error) {
  FileList inputs;
  if (!file_list_expand(&inputs, bench->paths.items, bench->paths.count, error)) return NULL;
  protect_event_files(outputs, &inputs);
  file_list_free(&inputs);
  trigger_protect(&bench->trigger, outputs);
  return outputs_add(outputs, path, error);
}

static ExitStatus benchmark(Bench *bench, TriggerOptions *options, const Extras *extras,
                            CommandLine *line) {
  if (!options->streams && !extras->scan) options->streams = 1;
  Error error;
  OutputFile *trace = NULL;
  const bool measured =
      trigger_open(&bench->trigger, options, &error) &&
      (!extras->trace || (trace = open_trace(bench, &line->outputs, extras->trace, &error))) &&
      (extras->scan ? bench_scan : bench_measure)(bench, &error) &&
      (!trace || bench_trace(bench, trace, &error)) &&
      (!extras->nvtx || bench_nvtx(bench, &error)) && outputs_finish(&line->outputs, &error);
  const ExitStatus status = measured ? bench_report(bench, line->json) : give_up(&error);
  bench_clear(bench);
  trigger_close(&bench->trigger);
  return status;
}

static ExitStatus run(CommandLine *line) {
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
      FORCE_OPTION(line),
      {"--nvtx", NULL, "run one more pass inside NVTX ranges, for NVIDIA's profilers",
       .flag = &extras.nvtx},
      {"--compare", NULL, "set two files from `bench --json` side by side",
       .flag = &extras.compare},
      TRIGGER_OPTIONS(trigger),
      {0}};
  if (!parse_command_line(line, options, 1, SIZE_MAX)) return line->status;
  bench.paths = line->operands;
  if (!extras.compare) return benchmark(&bench, &trigger, &extras, line);
  if (line->operands.count == 2)
    return bench_compare(line->operands.items[0], line->operands.items[1], line->json);
  complain("bench: --compare needs two files");
  return EXIT_CANNOT_RUN;
}

const Command bench_command = {
    "bench", "FILE...", "Measure the rate, and each algorithm's time, on preloaded events",
    "rossi bench run.mdf --geometry geometry/ --events 1000 --repeat 10\n"
    "rossi bench run.mdf --geometry geometry/ --events 8000 --backend cuda --scan\n"
    "rossi bench --compare before.json after.json\n",
    .run = run};
