#include "main/trigger/trigger.h"

#include "base/files.h"
#include "configuration/load.h"
#include "main/cli/backend_choice.h"
#include "main/trigger/masks.h"
#include "main/trigger/profile.h"

#include <ctype.h>
#include <stdlib.h>

static bool parse_devices(StreamsOptions *streams, const char *list, Error *error) {
  for (const char *next = list; isdigit((unsigned char)*next);) {
    char *end;
    const long device = strtol(next, &end, 10);
    if (device >= MAX_DEVICES || streams->n_devices == MAX_DEVICES) break;
    streams->devices[streams->n_devices++] = (int)device;
    if (!*end) return true;
    if (*end != ',') break;
    next = end + 1;
  }
  return FAIL(error, "--device needs numbers below %d with commas between them, not '%s'",
              MAX_DEVICES, list);
}

static bool admit_stream(const Stream *stream, const void *trigger, Error *error) {
  const char *notice = stream_not_specialised(stream);
  if (*notice) complain("--specialise: %s; running the built kernels", notice);
  return accept_backend(stream_backend(stream), ((const Trigger *)trigger)->options.no_fallback,
                        error);
}

static void say_why(const char *why) { complain("%s", why); }

static bool shows_all(const TriggerOptions *options) {
  return options->dump || options->dump_rows || options->validate || options->observe;
}

static bool plan_streams(Trigger *trigger, Error *error) {
  TriggerOptions *o = &trigger->options;
  trigger->streams = (StreamsOptions){
      .stream = {.sequence = trigger->sequence,
                 .conditions = &trigger->conditions->own.set,
                 .wanted = trigger->wanted,
                 .shapes = trigger->output->shapes,
                 .every_event = shows_all(o),
                 .on_refusal = strcmp(o->backend, "auto") == 0 && !o->no_fallback ? say_why : NULL,
                 .pool_size = (size_t)(o->memory_mb * (1 << 20)),
                 .specialise = o->specialise,
                 .block_percent = allocate(trigger->sequence->n_nodes, sizeof(int))},
      .backends = o->backend,
      .count = o->streams,
      .admit = admit_stream,
      .context = trigger};
  return parse_devices(&trigger->streams, o->devices, error) &&
         (!o->tuned || profile_load(&trigger->streams, &o->batch, o->no_fallback, error));
}

bool trigger_open(Trigger *trigger, const TriggerOptions *options, Error *error) {
  *trigger = (Trigger){0};
  Sequence *sequence =
      sequence_load_with(options->sequence, options->geometry.constants, options->overrides.items,
                         options->overrides.count, error);
  return sequence && trigger_open_loaded(trigger, options, sequence, error);
}

bool trigger_open_loaded(Trigger *trigger, const TriggerOptions *options, Sequence *sequence,
                         Error *error) {
  complain_by_line(sequence->changes);
  const Monitors monitors = monitors_add(sequence);
  *trigger =
      (Trigger){*options, sequence, monitors, .wanted = allocate(sequence->n_tables, sizeof(bool))};
  memset(trigger->wanted, shows_all(options), sequence->n_tables);
  monitors_want(&monitors, trigger->wanted);
  Geometry geometry = options->given_geometry ? *options->given_geometry : (Geometry){0};
  return (options->given_geometry || geometry_from_options(&geometry, &options->geometry, error)) &&
         (trigger->output = output_plan_create(sequence, &options->output, error)) &&
         (trigger->tuples = tuples_create(sequence, options->tuples, trigger->wanted, error)) &&
         dump_plan_open(&trigger->dump, sequence, options->dump, options->dump_rows,
                        options->dump_tables, error) &&
         (trigger->conditions = conditions_open(sequence, &geometry, options->conditions, error)) &&
         masks_check(sequence, &geometry, error) && plan_streams(trigger, error);
}

void trigger_close(Trigger *trigger) {
  conditions_close(trigger->conditions);
  output_plan_destroy(trigger->output);
  tuples_destroy(trigger->tuples);
  free(trigger->dump.tables);
  free(trigger->streams.stream.block_percent);
  free(trigger->wanted);
  sequence_free(trigger->sequence);
}

void trigger_protect(const Trigger *trigger, Outputs *outputs) {
  const Sequence *sequence = trigger->sequence;
  if (strpbrk(trigger->options.sequence, "/.")) outputs_protect(outputs, trigger->options.sequence);
  for (const Node *node = sequence->nodes; node < sequence->nodes + sequence->n_nodes; node++)
    for (size_t p = 0; p < node->algorithm->n_parameters; p++)
      if (node->settings[p].constants) outputs_protect(outputs, node->settings[p].text);
  if (trigger->options.geometry.constants)
    outputs_protect(outputs, path_in(trigger->options.geometry.constants, FIELD_CONSTANTS).text);
  protect_blobs(outputs, trigger->options.geometry.folder);
  /* There may be very many runs, and without --force no file is replaced anyway. */
  if (outputs->force) protect_blobs(outputs, trigger->options.conditions);
}
