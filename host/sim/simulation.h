/* The detector simulation, from settings to MDF records. */
#pragma once

#include "host/sim/import_totals.h"
#include "host/sim/readout.h"

#define PROCESS_NAMES                                                                        \
  "minbias, bs2phiphi, b2kstmumu, b2kstee, bs2gammagamma, d2kpi, jpsi2mumu, z2mumu, smog2, " \
  "pbpb, pbpb_upc, pbgas"

typedef struct {
  const char *process; /* one of PROCESS_NAMES */
  const char *decay;   /* a chain such as "B0 -> (D- -> K+ pi- pi-) pi+", or NULL */
  const char *hepmc;   /* a file that gives one collision of each crossing, or NULL */
  const char *signal;  /* which of that file's particles are the signal, or NULL */
  uint32_t seed;       /* also the run number */
  uint64_t skipped;    /* events of that run that come before the first */
  double pileup, lumi_share;
  bool all_slots;        /* also simulate the slots with one beam or none */
  bool without_truth;    /* the other banks are the same */
  double beam_offset[3]; /* mm, from the geometry's beam line */
  Geometry geometry;
  BankVersions versions;
  Faults faults;             /* the stamp tells nothing of them */
  const SimKernels *kernels; /* NULL for the quickest */
} SimulationSettings;

#define DEFAULT_PILEUP 7.6
#define DEFAULT_LUMI_SHARE 0.001 /* 30 kHz of 30 MHz */

typedef struct Simulation Simulation;

/* The settings' texts and faults must outlive it. */
Simulation *simulation_open(const SimulationSettings *settings, Error *error);
void simulation_close(Simulation *simulation);

/* Sets the shifts that take the geometry to where the faults have put the detector and the beam. */
void simulation_true_places(const Simulation *simulation, Corrections *corrections);

/* That of the settings, or 0 for lead ions. */
double simulation_pileup(const Simulation *simulation);

/* All zero without a HepMC file. */
ImportTotals simulation_import_totals(const Simulation *simulation);

/* Takes the records of `n_events` events. It is called in order of events, by one thread at a time.
 */
typedef bool RecordSink(const Buffer *records, uint32_t n_events, void *context, Error *error);

/* Simulates `n_events`, or fewer if the HepMC file ends first. An event's bytes depend on the
 * settings and its number alone. After a failure the sink has had all the events before it. */
bool simulation_run(Simulation *simulation, uint64_t n_events, unsigned n_threads, RecordSink *sink,
                    void *context, Error *error);
