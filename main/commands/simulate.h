/* Simulating into a file, for `rossi simulate` and `rossi demo`. */
#pragma once

#include "host/sim/simulation.h"
#include "main/cli/options.h"

typedef struct {
  SimulationSettings settings;
  uint64_t events;  /* 0 for all that the HepMC file holds */
  uint64_t threads; /* 0 for one a core */
  const char *output;
  const char *true_geometry; /* a folder to write, or NULL */
  Outputs *outputs;
} SimulateOptions;

#define SIMULATION_DEFAULTS \
  { .process = "minbias", .seed = 1, .pileup = DEFAULT_PILEUP, .lumi_share = DEFAULT_LUMI_SHARE }

typedef struct {
  uint64_t events, bytes;
  double seconds, pileup;
  ImportTotals imported;
} Simulated;

/* Writes the file, and prints nothing but progress and errors. */
ExitStatus simulate(const SimulateOptions *options, Simulated *result);
