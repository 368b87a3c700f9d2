/* The report of a benchmark. */
#include "main/bench/bench.h"
#include "main/cli/ranking.h"
#include "main/trigger/summary.h"
#include "stream/backend/simt/team.h"

#include <stdio.h>

const Tally *algorithm_times(const Bench *bench) {
  return bench->on_gpu ? &bench->profiled : &bench->timed;
}

static void print_time(const Tally *times, const char *name, double seconds, double total) {
  printf("  %-44s %10.1f %9.1f%%\n", name, 1e6 * seconds / (double)times->events_in,
         100 * seconds / total);
}

static void print_ranking(const char *title, const Tally *times, const Ranking *ranking) {
  printf("%s, µs an event\n", title);
  for (size_t i = 0; i < ranking->count; i++)
    print_time(times, ranking->top[i].name, ranking->top[i].value, ranking->total);
  char others[64];
  snprintf(others, sizeof others, "(%zu more; --json has them all)", ranking->n_others);
  if (ranking->n_others) print_time(times, others, ranking->others, ranking->total);
  print_time(times, "(all)", ranking->total, ranking->total);
  printf("\n");
}

static void print_times(const Bench *bench) {
  const Sequence *sequence = bench->trigger.sequence;
  const Tally *times = algorithm_times(bench);
  Ranking ranking = {0};
  double selections = 0; /* they share launches, so they have no times of their own */
  for (size_t n = 0; n < sequence->n_nodes; n++)
    if (sequence->nodes[n].program)
      selections += times->stream.seconds[n];
    else
      rank(&ranking, sequence->nodes[n].name, times->stream.seconds[n]);
  rank(&ranking, "(selections)", selections);
  rank(&ranking, "(bank indexing)", times->index_seconds);
  rank(&ranking, "(output assembly)", times->output_seconds);
  print_ranking("Time in one stream", times, &ranking);
}

/* The seconds of each kernel that a GPU has timed, by name. */
static json_t *kernel_times(const Bench *bench) {
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  const double *seconds = bench->profiled.stream.kernel_seconds;
  json_t *times = json_object();
  for (size_t k = 0; k < count; k++)
    if (seconds[k] > 0) json_object_set_new(times, kernels[k]->name, json_real(seconds[k]));
  return times;
}

static void print_kernel_times(const Bench *bench) {
  json_t *times = kernel_times(bench), *seconds;
  const char *name;
  Ranking ranking = {0};
  json_object_foreach(times, name, seconds) rank(&ranking, name, json_real_value(seconds));
  print_ranking("Time in kernels, by the card's clock", &bench->profiled, &ranking);
  json_decref(times);
}

/* What the first `simt` stream has counted, by kernel. */
static json_t *thread_use(const Bench *bench) {
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  const ThreadUse *use = streams_backend(bench->jobs->streams)->thread_use;
  double total = 0;
  for (size_t k = 0; k < count; k++) total += (double)use[k].in_blocks;
  json_t *all = json_object();
  for (size_t k = 0; k < count; k++) {
    const double at_work = (double)use[k].at_work, in_blocks = (double)use[k].in_blocks;
    if (in_blocks == 0) continue;
    json_object_set_new(all, kernels[k]->name,
                        json_pack("{s:f, s:f, s:f, s:f}", "share", in_blocks / total,
                                  "busy_in_warp", at_work / (double)use[k].in_warps,
                                  "busy_in_block", at_work / in_blocks, "barriers",
                                  (double)use[k].barriers / (double)use[k].blocks));
  }
  return all;
}

static double percent(const json_t *object, const char *key) {
  return 100 * json_real_value(json_object_get(object, key));
}

static void print_thread_use(const Bench *bench) {
  json_t *all = thread_use(bench), *use;
  const char *name;
  Ranking ranking = {0};
  json_object_foreach(all, name, use) rank(&ranking, name, percent(use, "share"));
  printf("%-46s %10s %10s %10s\n", "Threads at work, by basic blocks", "share", "of a warp",
         "of a block");
  for (size_t i = 0; i < ranking.count; i++) {
    use = json_object_get(all, ranking.top[i].name);
    printf("  %-44s %9.1f%% %9.1f%% %9.1f%%\n", ranking.top[i].name, ranking.top[i].value,
           percent(use, "busy_in_warp"), percent(use, "busy_in_block"));
  }
  printf("\n");
  json_decref(all);
}

static Summary first_pass_summary(const Bench *bench) {
  return (Summary){&bench->trigger, bench->jobs, &bench->first_pass, bench->rate, NULL};
}

static double input_bytes_per_second(const Bench *bench) {
  return bench->rate * (double)bench->input.bytes / (double)bench->first_pass.events_in;
}

static double peak_pool(const Bench *bench) {
  return fmax((double)bench->first_pass.stream.peak_pool, (double)bench->timed.stream.peak_pool);
}

/* A slice is all that is in the pool at once. */
static double pool_bytes_per_event(const Bench *bench) {
  const uint64_t batches = preloaded_batches(&bench->input),
                 slice = streams_backend(bench->jobs->streams)->slice_events;
  const uint64_t events = batches > 1 ? bench->trigger.options.batch : bench->first_pass.events_in;
  return peak_pool(bench) / (double)(events < slice ? events : slice);
}

/* In the timed passes. These cost a CPU nothing, so it has none. */
static double per_batch(const Bench *bench, uint64_t count) {
  if (!streams_backend(bench->jobs->streams)->like_gpu) return 0;
  return (double)count / (double)(bench->repeat * preloaded_batches(&bench->input));
}

json_t *bench_json(const Bench *bench) {
  const Sequence *sequence = bench->trigger.sequence;
  const Tally *times = algorithm_times(bench);
  const Summary summary = first_pass_summary(bench);
  json_t *object = summary_json(&summary), *algorithms = json_object();
  const StreamCounts *timed = &bench->timed.stream;
  for (size_t n = 0; n < sequence->n_nodes; n++)
    json_object_set_new(algorithms, sequence->nodes[n].name, json_real(times->stream.seconds[n]));
  json_object_update_new(
      object,
      json_pack("{s:I, s:f, s:{s:f, s:f, s:f}, s:f, s:f, s:f, s:f, s:f, s:o}", "repeat",
                (json_int_t)bench->repeat, "seconds", bench->seconds, "spread", "min",
                bench->slowest, "median", bench->median, "max", bench->fastest,
                "input_bytes_per_second", input_bytes_per_second(bench), "pool_bytes_per_event",
                pool_bytes_per_event(bench), "host_waits_per_batch",
                per_batch(bench, timed->requests.waits), "index_seconds", times->index_seconds,
                "output_seconds", times->output_seconds, "algorithms", algorithms));
  json_object_update_new(object,
                         json_pack("{s:f, s:f, s:f, s:f}", "driver_calls_per_batch",
                                   per_batch(bench, timed->requests.driver_calls),
                                   "launches_per_batch", per_batch(bench, timed->requests.launches),
                                   "fills_per_batch", per_batch(bench, timed->requests.fills),
                                   "reruns_per_batch", per_batch(bench, timed->reruns)));
  if (streams_backend(bench->jobs->streams)->thread_use)
    json_object_set_new(object, "thread_use", thread_use(bench));
  if (bench->on_gpu) json_object_set_new(object, "kernels", kernel_times(bench));
  return object;
}

ExitStatus bench_report(const Bench *bench, bool json) {
  const Summary summary = first_pass_summary(bench);
  if (json) {
    print_json(bench_json(bench));
    return summary_verdict(&summary);
  }
  print_times(bench);
  if (bench->on_gpu) print_kernel_times(bench);
  if (streams_backend(bench->jobs->streams)->thread_use) print_thread_use(bench);
  printf("Over the repeats: %.2f to %.2f kHz, median %.2f\n", bench->slowest / 1000,
         bench->fastest / 1000, bench->median / 1000);
  printf("Input: %.0f MB a second. Pool: %.1f MB at most, %.3f MB an event\n",
         1e-6 * input_bytes_per_second(bench), 1e-6 * peak_pool(bench),
         1e-6 * pool_bytes_per_event(bench));
  const StreamCounts *timed = &bench->timed.stream;
  if (streams_backend(bench->jobs->streams)->like_gpu) {
    printf("Host waits: %.1f a batch\n", per_batch(bench, timed->requests.waits));
    printf("Launches: %.1f a batch, and %.1f fills\n", per_batch(bench, timed->requests.launches),
           per_batch(bench, timed->requests.fills));
    if (bench->on_gpu)
      printf("Driver calls: %.1f a batch\n", per_batch(bench, timed->requests.driver_calls));
    printf("Run again for want of rows: %.1f%% of batches\n",
           100 * per_batch(bench, timed->reruns));
  }
  summary_print_events(&summary);
  return summary_verdict(&summary);
}
