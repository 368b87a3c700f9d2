/* Simulates minimum bias and a signal, triggers both, and shows the one beside the other. */
#include "base/files.h"
#include "main/commands/replay.h"
#include "main/commands/simulate.h"
#include "main/trigger/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_EVENTS = 1000, EVENTS_PER_SIGNAL = 4, DEMO_BATCH = 50 };

typedef struct {
  TriggerOptions trigger;
  Geometry geometry;
  const char *process;
  uint64_t events, seed;
} Demo;

static ExitStatus simulate_and_trigger(const Demo *demo, const char *process, uint64_t events,
                                       bool validate, json_t **summary) {
  Error error;
  const int file = open_scratch_file(temporary_folder(), &error);
  if (file < 0) return give_up(&error);
  char name[32];
  snprintf(name, sizeof name, "/proc/self/fd/%d", file);
  const char *path = name;

  Outputs scratch = {0}, none = {0};
  SimulateOptions simulation = {SIMULATION_DEFAULTS, events, demo->trigger.streams, path,
                                .outputs = &scratch};
  simulation.settings.process = process;
  simulation.settings.seed = (uint32_t)demo->seed;
  simulation.settings.geometry = demo->geometry;
  ReplayOptions triggering = {
      demo->trigger, {&path, 1}, .outputs = &none, .max_events = events, .summary = summary};
  triggering.trigger.validate = validate;
  Simulated simulated;
  ExitStatus status = simulate(&simulation, &simulated);
  if (status == EXIT_DONE) status = replay(&triggering);
  outputs_close(&scratch);
  outputs_close(&none);
  close(file);
  return status;
}

/* Follows a path such as "tracks.long.ghosts". */
static json_t *find(json_t *object, const char *path) {
  for (size_t length; *path; path += length + (path[length] == '.')) {
    length = strcspn(path, ".");
    object = json_object_getn(object, path, length);
  }
  return object;
}

static double share_of_events(json_t *summary, json_t *count) {
  return json_number_value(count) / json_number_value(json_object_get(summary, "events_in"));
}

static void print_reconstruction(json_t *signal) {
  static const struct {
    const char *label, *path;
  } figures[] = {
      {"VELO tracks found", "tracks.velo.categories.velo.efficiency"},
      {"VELO tracks that are ghosts", "tracks.velo.ghosts"},
      {"long tracks found, above 5 GeV", "tracks.long.categories.long_p5.efficiency"},
      {"long tracks that are ghosts", "tracks.long.ghosts"},
      {"primary vertices found", "pvs.efficiency"},
      {"muons identified", "muon_id.efficiency"},
  };
  printf("\nReconstruction, against the truth\n");
  for (size_t i = 0; i < COUNT_OF(figures); i++) {
    json_t *figure = find(json_object_get(signal, "validation"), figures[i].path);
    const json_int_t total = json_integer_value(json_object_get(figure, "total"));
    if (total > 0)
      printf("  %-40s %9.1f%%   of %" JSON_INTEGER_FORMAT "\n", figures[i].label,
             100 * json_number_value(json_object_get(figure, "rate")), total);
  }
}

static void print_line(const char *name, double minbias_share, double signal_share) {
  printf("  %-40s %6.0f kHz %15.1f%%\n", name, CROSSING_RATE_KHZ * minbias_share,
         100 * signal_share);
}

static void print_lines(const Demo *demo, json_t *minbias, json_t *signal) {
  printf("\n%-42s %10s %16s\n", "Lines, at 30 MHz of crossings", "minbias", demo->process);
  const char *name;
  json_t *count;
  size_t silent = 0;
  json_object_foreach(json_object_get(minbias, "lines"), name, count) {
    json_t *signal_count = json_object_get(json_object_get(signal, "lines"), name);
    if (json_integer_value(count) + json_integer_value(signal_count) == 0)
      silent++;
    else
      print_line(name, share_of_events(minbias, count), share_of_events(signal, signal_count));
  }
  if (silent) printf("  (%zu more accepted nothing)\n", silent);
  print_line("any line", share_of_events(minbias, json_object_get(minbias, "events_accepted")),
             share_of_events(signal, json_object_get(signal, "events_accepted")));
}

static void print_summary(const Demo *demo, json_t *minbias, json_t *signal) {
  print_reconstruction(signal);
  print_lines(demo, minbias, signal);
  const json_int_t streams = json_integer_value(json_object_get(minbias, "streams"));
  printf("\nTriggered %.0f minimum-bias events a second on %s, with %" JSON_INTEGER_FORMAT
         " stream%s.\n",
         json_number_value(json_object_get(minbias, "events_per_second")),
         json_text_at(minbias, "backend"), streams, streams == 1 ? "" : "s");
  printf("To go on: `rossi simulate --help`, then `rossi replay --help`.\n");
}

static ExitStatus run_demo(const Demo *demo, bool json) {
  const uint64_t signal_events = demo->events / EVENTS_PER_SIGNAL;
  if (!json) {
    printf("Simulating and triggering %" PRIu64 " %s and %" PRIu64 " minimum-bias events.\n",
           signal_events, demo->process, demo->events);
    fflush(stdout);
  }
  /* Only the signal is compared with its truth, which would slow the timed minimum bias. */
  json_t *minbias = NULL, *signal = NULL;
  ExitStatus status = simulate_and_trigger(demo, demo->process, signal_events, true, &signal);
  if (status == EXIT_DONE)
    status = simulate_and_trigger(demo, "minbias", demo->events, false, &minbias);
  if (status == EXIT_DONE && json) {
    json_object_set_new(signal, "process", json_string(demo->process));
    json_object_set(minbias, "signal", signal);
    print_json(json_incref(minbias));
  } else if (status == EXIT_DONE) {
    print_summary(demo, minbias, signal);
  }
  json_decref(minbias);
  json_decref(signal);
  return status;
}

static ExitStatus run(CommandLine *line) {
  Demo demo = {TRIGGER_DEFAULTS, .process = "bs2phiphi", .events = DEFAULT_EVENTS, .seed = 1};
  demo.trigger.batch = DEMO_BATCH;
  const Option options[] = {
      {"--events", "N", "of minimum bias, and a quarter as many of signal (default: 1000)",
       .count = &demo.events, .min = EVENTS_PER_SIGNAL, .max = 1e6},
      {"--process", "NAME", "the signal (default: bs2phiphi)", .text = &demo.process,
       .choices = PROCESS_NAMES},
      {"--seed", "S", "of the simulation (default: 1)", .count = &demo.seed, .max = UINT32_MAX},
      TRIGGER_OPTIONS(demo.trigger),
      {0}};
  if (!parse_command_line(line, options, 0, 0)) return line->status;
  Error error;
  return geometry_from_options(&demo.geometry, &demo.trigger.geometry, &error)
             ? run_demo(&demo, line->json)
             : give_up(&error);
}

const Command demo_command = {
    "demo", "", "Simulate events, trigger them, and show rates and efficiencies",
    "rossi demo\nrossi demo --process b2kstmumu --events 4000\n", .run = run};
