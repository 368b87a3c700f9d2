/* A benchmark times passes over preloaded events: bank indexing, the sequence, output assembly. */
#pragma once

#include "main/bench/preload.h"

typedef struct {
  Trigger trigger;
  Texts paths;
  uint64_t n_events, repeat;

  /* From bench_measure(). */
  Jobs *jobs;
  Preloaded input;
  bool on_gpu;
  Tally first_pass; /* which warms up, and gives the counts */
  Tally timed, profiled;
  double seconds, rate;            /* of all timed passes; rates are in events a second */
  double slowest, median, fastest; /* rates over the repeats */
} Bench;

/* Starts streams, preloads and measures, as the trigger's options now stand. It may be called
 * again. Call bench_clear() even if it fails. */
bool bench_measure(Bench *bench, Error *error);
void bench_clear(Bench *bench);

/* Runs further passes. `tally` may be NULL. */
bool bench_passes(Bench *bench, uint64_t passes, Tally *tally, Sink *sink, Error *error);

/* The passes in which each algorithm was timed. */
const Tally *algorithm_times(const Bench *bench);

json_t *bench_json(const Bench *bench);
ExitStatus bench_report(const Bench *bench, bool json);

/* Finds the fastest settings, saves them as the device's profile, and leaves their measurement. */
bool bench_scan(Bench *bench, Error *error);

/* Each runs one more pass: into a trace file for Perfetto, or inside NVTX ranges. */
bool bench_trace(Bench *bench, OutputFile *file, Error *error);
bool bench_nvtx(Bench *bench, Error *error);

/* Sets two results of `bench --json` side by side. */
ExitStatus bench_compare(const char *first, const char *second, bool json);
