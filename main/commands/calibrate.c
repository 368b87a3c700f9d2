#include "base/files.h"
#include "host/io/reader.h"
#include "main/calibrate/findings.h"
#include "main/record/side_files.h"

enum { DEFAULT_EVENTS = 5000, MAX_EVENTS = 50000, BATCH_EVENTS = 50 };
_Static_assert(MAX_EVENTS <= (int)MAX_COUNTED_EVENTS, "the occupancy would overflow");

/* Protects the files, and finds the stamp of the first event. */
static bool look_at_input(Texts inputs, Outputs *outputs, Stamp *stamp, Error *error) {
  Reader *reader = reader_open(inputs.items, inputs.count, error);
  if (!reader) return false;
  protect_event_files(outputs, reader_files(reader));
  const bool ok = file_list_size(reader_files(reader)) >= 0 ||
                  FAIL(error, "the events are read several times, so a pipe will not do");
  Batch *batch = batch_create();
  *stamp = (Stamp){0};
  for (bool found = !ok; !found && reader_next(reader, batch, 1);) {
    batch_unpack(batch);
    found = batch_size(batch) > 0;
    if (found) *stamp = stamp_read(batch, 0, UINT32_MAX);
  }
  batch_destroy(batch);
  reader_close(reader);
  return ok;
}

/* So that a folder which cannot be written is known before the work, and not after it. */
static bool check_output(const char *folder, const Outputs *outputs, Error *error) {
  for (size_t i = 0; access(folder, F_OK) == 0 && geometry_blob_name(i); i++) {
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, geometry_blob_name(i));
    if (!check_folder(folder, W_OK, error) || !outputs_allow(outputs, path.text, error))
      return false;
  }
  return true;
}

static ExitStatus calibrate_into(const char *folder, const PassOptions *options,
                                 CommandLine *line) {
  Error error;
  Geometry geometry;
  Stamp stamp;
  protect_blobs(&line->outputs, options->trigger.geometry.folder);
  if (!geometry_from_options(&geometry, &options->trigger.geometry, &error) ||
      !look_at_input(options->inputs, &line->outputs, &stamp, &error) ||
      !check_output(folder, &line->outputs, &error))
    return give_up(&error);
  geometry = geometry_cabled_as(geometry, stamp.detector);

  Calibration calibration;
  bool ok = calibrate(&calibration, &geometry, *options, &error);
  calibration.corrections.calibrated_on = stamp.geometry_id;
  if (stamp.polarity) geometry.polarity = stamp.polarity;
  geometry.corrections = &calibration.corrections;
  ok = ok && geometry_write(&geometry, folder, &line->outputs, &error) &&
       outputs_finish(&line->outputs, &error);
  if (ok && line->json) print_json(findings_json(&calibration));
  if (ok && !line->json) findings_print(&calibration, folder);
  if (ok) findings_warn(&calibration);
  const bool clean = calibration.settled && !calibration.damage;
  calibration_free(&calibration);
  return !ok ? give_up(&error) : clean ? EXIT_DONE : EXIT_DAMAGED_INPUT;
}

static ExitStatus run(CommandLine *line) {
  PassOptions o = {.trigger = TRIGGER_DEFAULTS, .max_events = DEFAULT_EVENTS};
  o.trigger.sequence = "calibration";
  o.trigger.backend = "cpu";
  o.trigger.batch = BATCH_EVENTS;
  const char *folder = NULL;
  const Option options[] = {
      {"--output", "DIR", "write the corrected geometry, for --geometry or --conditions",
       .text = &folder, .required = true},
      FORCE_OPTION(line),
      GEOMETRY_OPTIONS(o.trigger.geometry),
      {"--events", "N", "use the first N (default: 5000)", .count = &o.max_events, .min = 1,
       .max = MAX_EVENTS},
      {"--set", "ALGORITHM.PROPERTY=VALUE",
       "change a property of the reconstruction; may be repeated", .texts = &o.trigger.overrides},
      {"--backend", "BACKEND", "cpu (the default), or one that `rossi devices` lists",
       .text = &o.trigger.backend},
      {"--streams", "N", "threads (default: one a core)", .count = &o.trigger.streams, .min = 1,
       .max = 1024},
      {0}};
  if (!parse_command_line(line, options, 1, SIZE_MAX)) return line->status;
  o.inputs = line->operands;
  return calibrate_into(folder, &o, line);
}

const Command calibrate_command = {
    "calibrate", "FILE...", "Find the beam, the alignment and bad channels from ordinary events",
    "rossi calibrate run.mdf --geometry geometry/ --output aligned/\n"
    "rossi calibrate run.mdf --geometry geometry/ --output conditions/301234/\n",
    .run = run};
