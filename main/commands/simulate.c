#include "main/commands/simulate.h"

#include "base/clock.h"
#include "base/files.h"
#include "host/conditions/corrections.h"
#include "host/io/file_list.h"
#include "main/cli/geometry_options.h"
#include "main/record/recorded_file.h"
#include "stream/streams.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_EVENTS = 1000 };

typedef struct {
  OutputFile *file;
  Simulated *result;
  uint64_t wanted;
  double start;
  bool progress_bar, failed;
} Writer;

static bool write_records(const Buffer *records, uint32_t n_events, void *context, Error *error) {
  Writer *writer = context;
  Simulated *result = writer->result;
  writer->failed = !output_file_write(writer->file, records->data, records->size, error);
  if (writer->failed) return false;
  output_file_commit(writer->file);
  result->events += n_events;
  result->bytes += records->size;
  result->seconds = clock_seconds() - writer->start;
  if (writer->progress_bar)
    show_progress(writer->wanted ? (double)result->events / (double)writer->wanted : -1,
                  result->events, result->seconds);
  return true;
}

/* Says what of a HepMC file was left out, and whether enough was in it. */
static ExitStatus judge_import(const SimulateOptions *options, const Simulated *result) {
  const SimulationSettings *settings = &options->settings;
  const ImportTotals *totals = &result->imported;
  if (totals->particles_skipped)
    complain("%s: %" PRIu64 " particles were skipped, whose kind is not in constants/particles.txt "
             "or whose status is unknown; the first has the PDG code %d and the status %d",
             settings->hepmc, totals->particles_skipped, totals->skipped_pdg,
             totals->skipped_status);
  if (totals->without_signal)
    complain("%s: %" PRIu64 " collisions were passed over, which have no '%s'", settings->hepmc,
             totals->without_signal, settings->signal);
  if (result->events == 0 || result->events < options->events)
    complain("%s holds only %" PRIu64 " collisions%s", settings->hepmc, result->events,
             settings->signal ? " with the signal" : "");
  else if (totals->particles == 0)
    complain("%s has no final particle that can be simulated", settings->hepmc);
  else
    return EXIT_DONE;
  return EXIT_DAMAGED_INPUT;
}

static ExitStatus produce(Simulation *simulation, const SimulateOptions *options, Writer *writer) {
  const char *hepmc = options->settings.hepmc;
  const unsigned threads = (unsigned)(options->threads ? options->threads : usable_cores());
  Error error;
  const bool finished = simulation_run(simulation, options->events ? options->events : UINT64_MAX,
                                       threads, write_records, writer, &error);
  if (writer->progress_bar) clear_progress();
  const uint64_t written = writer->result->events;
  writer->result->pileup = simulation_pileup(simulation);
  writer->result->imported = simulation_import_totals(simulation);
  if (!finished) {
    complain("%s; %" PRIu64 " whole events were written before that", error.message, written);
    return hepmc && !writer->failed ? EXIT_DAMAGED_INPUT : EXIT_CANNOT_RUN;
  }
  return hepmc ? judge_import(options, writer->result) : EXIT_DONE;
}

static bool write_true_geometry(const Simulation *simulation, const SimulateOptions *options,
                                Error *error) {
  Corrections corrections = {0};
  simulation_true_places(simulation, &corrections);
  Geometry geometry = options->settings.geometry;
  geometry.corrections = &corrections;
  return geometry_write(&geometry, options->true_geometry, options->outputs, error);
}

/* The side files of a trigger's output of that name would describe the wrong events. */
static OutputFile *open_output(const Simulation *simulation, const SimulateOptions *options,
                               Error *error) {
  outputs_protect(options->outputs, options->settings.hepmc);
  protect_blobs(options->outputs, options->settings.geometry.folder);
  if (options->true_geometry && !write_true_geometry(simulation, options, error)) return NULL;
  OutputFile *file = outputs_add_growing(options->outputs, options->output, error);
  return file && remove_stale_record(options->outputs, options->output, error) ? file : NULL;
}

ExitStatus simulate(const SimulateOptions *options, Simulated *result) {
  Error error;
  *result = (Simulated){0};
  /* The output comes last, so that a run which cannot start leaves no file. */
  Simulation *simulation = simulation_open(&options->settings, &error);
  Writer writer = {simulation ? open_output(simulation, options, &error) : NULL, result,
                   options->events, clock_seconds(), .progress_bar = isatty(STDERR_FILENO)};
  const ExitStatus status = writer.file ? produce(simulation, options, &writer) : give_up(&error);
  simulation_close(simulation);
  if (status == EXIT_CANNOT_RUN || !result->events) return status;
  return outputs_finish(options->outputs, &error) ? status : give_up(&error);
}

static bool set_bank_version(BankVersions *versions, const char *text, Error *error) {
  const struct {
    const char *prefix;
    uint8_t *version;
  } banks[] = {{"velo_pixels=", &versions->velo_pixels},
               {"velo_clusters=", &versions->velo_clusters},
               {"ut=", &versions->ut},
               {"scifi=", &versions->scifi},
               {"muon=", &versions->muon},
               {"ecal=", &versions->ecal}};
  for (size_t i = 0; i < COUNT_OF(banks); i++) {
    if (strncmp(text, banks[i].prefix, strlen(banks[i].prefix)) != 0) continue;
    char *end;
    const long version = strtol(text + strlen(banks[i].prefix), &end, 10);
    if (*end || version < 1 || version > UINT8_MAX) break;
    *banks[i].version = (uint8_t)version;
    return true;
  }
  return FAIL(error,
              "--bank-version takes velo_pixels, velo_clusters, ut, scifi, muon or ecal, then '=' "
              "and a number, not '%s'",
              text);
}

/* What was picked at random, and where each element went. */
static json_t *describe_fault(const Fault *fault) {
  const Struck *struck = (const Struck *)fault->struck.data;
  json_t *ids = json_array(), *shifts = fault->kind == KIND_MOVE ? json_array() : NULL;
  for (size_t i = 0; i < fault->struck.size / sizeof *struck; i++) {
    const double *shift = struck[i].shift;
    json_array_append_new(ids, json_integer(struck[i].id));
    if (shifts) json_array_append_new(shifts, json_pack("[fff]", shift[0], shift[1], shift[2]));
  }
  return json_pack("{s:s, s:o, s:o*}", "fault", fault->text, "ids", ids, "shifts", shifts);
}

static void report(const SimulateOptions *options, const Simulated *result, bool json) {
  const SimulationSettings *settings = &options->settings;
  const char *signal = settings->hepmc   ? settings->hepmc
                       : settings->decay ? settings->decay
                                         : settings->process;
  const double rate = (double)result->events / result->seconds;
  if (!json) {
    printf("%" PRIu64 " events of %s in %s: run %" PRIu32 ", %.1f MB, %.0f events a second\n",
           result->events, signal, options->output, settings->seed, (double)result->bytes / 1e6,
           rate);
    return;
  }
  const Stamp stamp = stamp_of(&settings->geometry);
  json_t *faults = json_array();
  for (size_t i = 0; i < settings->faults.count; i++)
    json_array_append_new(faults, describe_fault(&settings->faults.items[i]));
  print_json(json_pack(
      "{s:o?, s:I, s:I, s:I, s:f, s:f, s:o, s:s, s:I, s:I, s:o}", "process", json_string(signal),
      "events", (json_int_t)result->events, "run", (json_int_t)settings->seed, "bytes_out",
      (json_int_t)result->bytes, "events_per_second", rate, "pileup", result->pileup, "geometry_id",
      json_sprintf("%016" PRIx64, stamp.geometry_id), "polarity", polarity_name(stamp.polarity),
      "particles_skipped", (json_int_t)result->imported.particles_skipped,
      "collisions_without_signal", (json_int_t)result->imported.without_signal, "faults", faults));
}

/* A report would end up among the events. */
static bool writes_to_standard_output(const SimulateOptions *options) {
  return is_same_file(options->output, "/dev/stdout") &&
         !is_same_file(options->output, "/dev/null");
}

static ExitStatus run(CommandLine *line) {
  SimulateOptions o = {.settings = SIMULATION_DEFAULTS};
  SimulationSettings *s = &o.settings;
  GeometryOptions geometry = {0};
  uint64_t seed = s->seed, first_event = 1;
  Texts versions, faults;
  const Option options[] = {
      {"--output", "FILE", "write the events, with their truth, as MDF", .text = &o.output,
       .required = true},
      FORCE_OPTION(line),
      {"--process", "NAME", "what to simulate (default: minbias)", .text = &s->process,
       .choices = PROCESS_NAMES},
      {"--decay", "CHAIN", "any other signal decay. NAME[mass=,ctau=] defines a particle",
       .text = &s->decay},
      {"--hepmc", "FILE", "take one collision of each event from a text file of HepMC 2 or 3",
       .text = &s->hepmc},
      {"--signal", "PARTICLE|CHAIN", "the signal in that file: a name, a PDG code or a decay",
       .text = &s->signal},
      {"--events", "N", "how many (default: 1000, or all of a HepMC file)", .count = &o.events,
       .min = 1, .max = 1e15},
      {"--first-event", "NUMBER", "to make a sample in parts (default: 1)", .count = &first_event,
       .min = 1, .max = 1e12},
      {"--seed", "S", "also the run number (default: 1)", .count = &seed, .max = UINT32_MAX},
      {"--pileup", "MEAN", "collisions a crossing, besides a signal (default: 7.6)",
       .number = &s->pileup, .max = 200},
      GEOMETRY_OPTIONS(geometry),
      {"--beam-x", "MM", "move the collisions", .number = &s->beam_offset[0], .min = -2, .max = 2},
      {"--beam-y", "MM", "likewise", .number = &s->beam_offset[1], .min = -2, .max = 2},
      {"--beam-z", "MM", "likewise", .number = &s->beam_offset[2], .min = -500, .max = 500},
      {"--fault", "KIND[:PART][,KEY=VALUE]...",
       "break the detector; may be repeated. See the examples", .texts = &faults},
      {"--true-geometry", "DIR",
       "also write the blobs of the detector and the beam as they were moved",
       .text = &o.true_geometry},
      {"--all-slots", NULL, "include crossings with one beam or none", .flag = &s->all_slots},
      {"--no-truth", NULL, "leave out the truth, which a rate does not need",
       .flag = &s->without_truth},
      {"--lumi-share", "SHARE", "of events flagged for luminosity and no-bias (default: 0.001)",
       .number = &s->lumi_share, .max = 1},
      {"--bank-version", "BANK=N", "such as scifi=5; may be repeated", .texts = &versions},
      {"--streams", "N", "threads (default: one a core)", .count = &o.threads, .min = 1,
       .max = 1024},
      {0}};
  if (!parse_command_line(line, options, 0, 0)) return line->status;
  o.outputs = &line->outputs;
  s->seed = (uint32_t)seed;
  s->skipped = first_event - 1;
  if (s->hepmc) s->hepmc = path_of_input(s->hepmc);
  if (!o.events && !s->hepmc) o.events = DEFAULT_EVENTS;
  Error error;
  bool ok = geometry_from_options(&s->geometry, &geometry, &error);
  for (size_t i = 0; ok && i < versions.count; i++)
    ok = set_bank_version(&s->versions, versions.items[i], &error);
  for (size_t i = 0; ok && i < faults.count; i++)
    ok = faults_add(&s->faults, faults.items[i], &error);
  Simulated result = {0};
  const ExitStatus status = ok ? simulate(&o, &result) : give_up(&error);
  if (status != EXIT_CANNOT_RUN && result.events > 0 && !writes_to_standard_output(&o))
    report(&o, &result, line->json);
  faults_free(&s->faults);
  return status;
}

const Command simulate_command = {
    "simulate", "", "Simulate collisions in the detector, and write raw events with their truth",
    "rossi simulate --process bs2phiphi --events 1000 --seed 7 --output signal.mdf\n"
    "rossi simulate --decay 'B0 -> (D- -> K+ pi- pi-) pi+' --output b2dpi.mdf\n"
    "rossi simulate --decay 'X[mass=2.5GeV,ctau=100mm] -> mu+ mu-' --output llp.mdf\n"
    "rossi simulate --hepmc pythia.hepmc --pileup 0 --output pythia.mdf\n"
    "rossi simulate --hepmc pythia.hepmc --signal B0 --output b0.mdf\n"
    "rossi simulate --fault usual_fill --output fill.mdf\n"
    "rossi simulate --fault hot:ecal,count=2 --fault silent:velo_module,id=23 --output broken.mdf\n"
    "rossi simulate --fault move:scifi_half_layer,spread=0.5 --output misaligned.mdf\n",
    .run = run};
