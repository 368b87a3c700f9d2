/* Each thread takes a few events at a time, simulates them, and waits its turn to hand them on. */
#include "host/sim/simulation.h"

#include "device/model/beamline.h"
#include "host/conditions/conditions.h"
#include "host/conditions/corrections.h"
#include "host/io/odin.h"
#include "host/io/output.h"
#include "host/io/stamp.h"
#include "host/sim/crossing.h"
#include "host/sim/placement.h"
#include "host/sim/transport.h"
#include "host/sim/truth_banks.h"

#include <pthread.h>
#include <stdlib.h>

enum { EVENTS_PER_TURN = 8 };

typedef struct {
  const char *name;
  const char *decay; /* the signal's chain, or NULL */
  bool gas_target;   /* the signal is a collision in the gas cell */
  bool lead;         /* the beams are ions */
} Process;

/* PROCESS_NAMES lists them. */
static const Process PROCESSES[] = {
    {"minbias", NULL, false, false},
    {"bs2phiphi", "Bs0 -> (phi -> K+ K-) (phi -> K+ K-)", false, false},
    {"b2kstmumu", "B0 -> (K*0 -> K+ pi-) mu+ mu-", false, false},
    {"b2kstee", "B0 -> (K*0 -> K+ pi-) e+ e-", false, false},
    {"bs2gammagamma", "Bs0 -> gamma gamma", false, false},
    {"d2kpi", "D0 -> K- pi+", false, false},
    {"jpsi2mumu", "J/psi -> mu+ mu-", false, false},
    {"z2mumu", "Z0 -> mu+ mu-", false, false},
    {"smog2", NULL, true, false},
    {"pbpb", NULL, false, true},
    {"pbpb_upc", "J/psi -> mu+ mu-", false, true},
    {"pbgas", NULL, true, true},
};

struct Simulation {
  SpeciesTable table;
  Generator generator;
  Chain chains[2];
  Placement placement;
  Beams beams;
  PackedField *field;
  Detector *detector;
  Material material;
  Importer *importer;
  const SimKernels *kernels;
  Stamp stamp;
  uint64_t skipped;
  uint8_t odin_version;
  bool without_truth;
};

static bool set_signal(Simulation *simulation, const SimulationSettings *settings, Error *error) {
  const Process *process = PROCESSES;
  while (strcmp(process->name, settings->process) != 0)
    if (++process == PROCESSES + COUNT_OF(PROCESSES))
      return FAIL(error, "unknown process '%s'; the processes are " PROCESS_NAMES,
                  settings->process);
  if ((process->decay || process->gas_target || process->lead) + !!settings->decay +
          !!settings->hepmc >
      1)
    return FAIL(error,
                "a crossing has one signal: give a process, a decay or a HepMC file (whose signal "
                "--signal names)");
  const char *decay = settings->decay ? settings->decay : process->decay;
  simulation->beams.gas_target = process->gas_target;
  simulation->beams.lead = process->lead;
  if (process->lead && settings->pileup != 0 && settings->pileup != DEFAULT_PILEUP)
    return FAIL(error, "lead ions have no pile-up: leave out --pileup");
  if (settings->signal && !settings->hepmc)
    return FAIL(error, "--signal picks particles of a HepMC file; to make a decay, use --decay");
  if (settings->hepmc) {
    if (settings->all_slots)
      return FAIL(error, "a HepMC file's collisions need both beams in every slot");
    simulation->importer =
        importer_open(settings->hepmc, settings->signal, &simulation->table, error);
    if (!simulation->importer) return false;
  }
  if (!decay) return true;
  simulation->beams.chains = simulation->chains;
  return chain_parse(simulation->chains, decay, &simulation->table, error) &&
         chain_can_be_made(simulation->chains, error);
}

static bool set_beams(Simulation *simulation, const SimulationSettings *settings, Error *error) {
  Beamline *line = condition_build("Beamline", &settings->geometry, NULL, error);
  if (!line) return false;
  Beams *beams = &simulation->beams;
  Placement *placement = &simulation->placement;
  double *offset = placement->beam;
  for (int axis = 0; axis < 3; axis++) offset[axis] += settings->beam_offset[axis];
  beams->centre = (Vector){line->x + offset[0], line->y + offset[1], line->z + offset[2]};
  beams->tx = line->tx + placement->half_angle[0];
  beams->ty = line->ty + placement->half_angle[1];
  beams->run = settings->seed;
  beams->pileup = beams->lead ? 0 : settings->pileup;
  beams->lumi_share = settings->lumi_share;
  beams->all_slots = settings->all_slots;
  beams->velo_open = placement->opening > 0;
  free(line);
  return true;
}

static bool set_detector(Simulation *simulation, const SimulationSettings *settings, Error *error) {
  const Geometry *geometry = &settings->geometry;
  simulation->detector = detector_open(geometry, settings->versions, error);
  if (!simulation->detector ||
      !detector_break(simulation->detector, &settings->faults, &simulation->placement, error))
    return false;
  MagneticField *field = condition_build("MagneticField", geometry, NULL, error);
  if (!field) return false;
  if (simulation->placement.magnet_off) memset(field->node, 0, sizeof field->node);
  simulation->field = packed_field_of(field);
  free(field);
  material_build(&simulation->material, simulation->detector);
  simulation->odin_version = geometry->run3_cabling ? 7 : 6;
  simulation->stamp = stamp_of(geometry);
  return true;
}

Simulation *simulation_open(const SimulationSettings *settings, Error *error) {
  Simulation *simulation = allocate(1, sizeof *simulation);
  simulation->kernels = settings->kernels ? settings->kernels : sim_kernels_best();
  simulation->skipped = settings->skipped;
  simulation->without_truth = settings->without_truth;
  if (placement_of(&settings->faults, &simulation->placement, error) &&
      species_load(&simulation->table, settings->geometry.constants, error) &&
      generator_load(&simulation->generator, &simulation->table, settings->geometry.constants,
                     error) &&
      set_signal(simulation, settings, error) && set_beams(simulation, settings, error) &&
      set_detector(simulation, settings, error))
    return simulation;
  simulation_close(simulation);
  return NULL;
}

void simulation_close(Simulation *simulation) {
  if (!simulation) return;
  importer_close(simulation->importer);
  detector_close(simulation->detector);
  free(simulation->field);
  free(simulation);
}

void simulation_true_places(const Simulation *simulation, Corrections *corrections) {
  const Placement *placement = &simulation->placement;
  memcpy(corrections->beam, placement->beam, sizeof placement->beam);
  memcpy(corrections->modules, placement->modules, sizeof placement->modules);
  memcpy(corrections->quarters, placement->quarters, sizeof placement->quarters);
  for (int m = 0; m < VELO_MODULES; m++)
    corrections->modules[m][0] += m % 2 ? placement->opening : -placement->opening;
  corrections->calibrated_on = simulation->stamp.geometry_id;
}

double simulation_pileup(const Simulation *simulation) { return simulation->beams.pileup; }

ImportTotals simulation_import_totals(const Simulation *simulation) {
  return simulation->importer ? importer_totals(simulation->importer) : (ImportTotals){0};
}

/* What the threads share. The mutex guards all that changes, the importer and the sink. */
typedef struct {
  const Simulation *simulation;
  RecordSink *sink;
  void *context;
  pthread_mutex_t mutex;
  pthread_cond_t turn_changed;
  uint64_t n_events, events_taken;
  uint64_t turns_taken, turns_done;
  bool failed;
  Error *error;
} Production;

typedef struct {
  Production *production;
  pthread_t thread;
  Readout *readout;
  Event event;
  Transport transport;
  TruthMemory truth;
  /* The present turn: */
  uint64_t turn, first;
  uint32_t count;
  Imported imported[EVENTS_PER_TURN];
  Buffer records;
  bool ok;
  Error error;
} Worker;

static bool simulate_event(Worker *worker, uint64_t index, const Imported *imported) {
  const Simulation *simulation = worker->production->simulation;
  Event *event = &worker->event;
  Buffer *out = &worker->records;
  Odin odin;
  event_begin(event, simulation->beams.run, index);
  if (!crossing_fill(&simulation->beams, &simulation->generator, index, imported, event, &odin,
                     &worker->error))
    return false;
  readout_begin_event(worker->readout);
  readout_choose_faults(worker->readout, odin.run, odin.event_number);
  transport_event(&worker->transport);

  const size_t record = record_begin(out, &odin, NULL);
  uint32_t odin_words[ODIN_WORDS];
  const Bank odin_bank = odin_encode(&odin, simulation->odin_version, odin_words);
  bank_append(out, &odin_bank);
  record_add_stamp(out, &simulation->stamp, simulation->beams.pileup);
  readout_finish_event(worker->readout, &event->random, out);
  if (!simulation->without_truth)
    record_add_simulated_truth(out, event, worker->readout, &worker->truth);
  record_finish(out, record);
  return true;
}

/* Returns false if there is nothing left to do. */
static bool take_turn(Worker *worker) {
  Production *production = worker->production;
  Importer *importer = production->simulation->importer;
  pthread_mutex_lock(&production->mutex);
  const bool has_work = !production->failed && production->events_taken < production->n_events;
  worker->turn = production->turns_taken;
  production->turns_taken += has_work;
  worker->first = production->simulation->skipped + production->events_taken;
  worker->count = 0;
  worker->ok = true;
  while (has_work && worker->count < EVENTS_PER_TURN &&
         production->events_taken < production->n_events) {
    bool ended = false;
    if (importer)
      worker->ok =
          importer_next(importer, &worker->imported[worker->count], &ended, &worker->error);
    if (!worker->ok || ended) {
      production->n_events = production->events_taken;
      break;
    }
    worker->count++;
    production->events_taken++;
  }
  pthread_mutex_unlock(&production->mutex);
  return has_work;
}

static void hand_on(Worker *worker) {
  Production *production = worker->production;
  pthread_mutex_lock(&production->mutex);
  while (production->turns_done != worker->turn)
    pthread_cond_wait(&production->turn_changed, &production->mutex);
  if (!production->failed) {
    const bool written =
        worker->count == 0 ||
        production->sink(&worker->records, worker->count, production->context, &worker->error);
    production->failed = !written || !worker->ok;
    if (production->failed) *production->error = worker->error;
  }
  production->turns_done++;
  pthread_cond_broadcast(&production->turn_changed);
  pthread_mutex_unlock(&production->mutex);
}

static void *work(void *argument) {
  Worker *worker = argument;
  const Simulation *simulation = worker->production->simulation;
  worker->readout = readout_create(simulation->detector, simulation->kernels);
  worker->transport.world =
      (World){simulation->field, &simulation->material, &simulation->table, simulation->kernels};
  worker->transport.event = &worker->event;
  worker->transport.readout = worker->readout;
  while (take_turn(worker)) {
    worker->records.size = 0;
    for (uint32_t i = 0; i < worker->count; i++) {
      const Imported *imported = simulation->importer ? &worker->imported[i] : NULL;
      if (simulate_event(worker, worker->first + i, imported)) continue;
      worker->ok = false;
      worker->count = i;
    }
    hand_on(worker);
  }
  readout_destroy(worker->readout);
  truth_memory_free(&worker->truth);
  event_free(&worker->event);
  buffer_free(&worker->records);
  for (int i = 0; i < EVENTS_PER_TURN; i++) imported_free(&worker->imported[i]);
  return NULL;
}

bool simulation_run(Simulation *simulation, uint64_t n_events, unsigned n_threads, RecordSink *sink,
                    void *context, Error *error) {
  Production production = {simulation,
                           sink,
                           context,
                           PTHREAD_MUTEX_INITIALIZER,
                           PTHREAD_COND_INITIALIZER,
                           .n_events = n_events,
                           .error = error};
  Worker *workers = allocate(n_threads, sizeof *workers);
  for (unsigned i = 0; i < n_threads; i++) workers[i].production = &production;
  /* The caller is the first worker. If the system refuses a thread, the others do its share. */
  unsigned started = 1;
  while (started < n_threads &&
         pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
    started++;
  work(&workers[0]);
  for (unsigned i = 1; i < started; i++) pthread_join(workers[i].thread, NULL);
  free(workers);
  return !production.failed;
}
