#include "main/trigger/trigger.h"

#include "base/suggest.h"
#include "configuration/load.h"
#include "host/conditions/conditions.h"
#include "main/output/assembly.h"
#include "main/output/shown.h"
#include "main/output/tuple.h"
#include "main/trigger/conditions.h"
#include "main/trigger/masks.h"
#include "main/trigger/profile.h"

#include <ctype.h>
#include <stdlib.h>

const void *conditions_find(const Conditions *conditions, const char *type) {
  for (size_t i = 0; i < conditions->count; i++)
    if (strcmp(conditions->tables[i].type, type) == 0) return conditions->tables[i].data;
  return NULL;
}

bool conditions_build(Conditions *conditions, const Sequence *sequence, const Geometry *geometry,
                      Error *error) {
  size_t most = 0;
  for (size_t n = 0; n < sequence->n_nodes; n++) most += sequence->nodes[n].algorithm->n_parameters;
  *conditions = (Conditions){.tables = allocate(most, sizeof(Condition)),
                             .stamp = stamp_of(geometry),
                             .id = conditions_id(geometry)};
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Algorithm *algorithm = sequence->nodes[n].algorithm;
    for (size_t p = 0; p < algorithm->n_parameters; p++) {
      const Parameter *parameter = &algorithm->parameters[p];
      if (parameter->kind != PARAMETER_CONDITION || conditions_find(conditions, parameter->text))
        continue;
      Condition table = {.type = parameter->text};
      table.data = condition_build(table.type, geometry, &table.size, error);
      if (!table.data) return false;
      conditions->tables[conditions->count++] = table;
      if (table.size != parameter->condition_size)
        return FAIL(error, "algorithm %s was built for another layout of %s: rebuild its plug-in",
                    algorithm->name, table.type);
    }
  }
  return true;
}

void conditions_free(Conditions *conditions) {
  for (size_t i = 0; i < conditions->count; i++) free(conditions->tables[i].data);
  free(conditions->tables);
}

static bool parse_devices(Trigger *trigger, const char *list, Error *error) {
  for (const char *next = list; isdigit((unsigned char)*next);) {
    char *end;
    const long device = strtol(next, &end, 10);
    if (device >= MAX_DEVICES || trigger->n_devices == MAX_DEVICES) break;
    trigger->devices[trigger->n_devices++] = (int)device;
    if (!*end) return true;
    if (*end != ',') break;
    next = end + 1;
  }
  return FAIL(error, "--device needs numbers below %d with commas between them, not '%s'",
              MAX_DEVICES, list);
}

static bool find_dump_tables(Trigger *trigger, Error *error) {
  const Sequence *sequence = trigger->sequence;
  const Texts names = trigger->options.dump_tables;
  if (names.count && !trigger->options.dump) return FAIL(error, "--dump-table needs --dump DIR");
  trigger->dump_tables = allocate(names.count, sizeof(int));
  for (size_t i = 0; i < names.count; i++) {
    Suggestion nearest = {.wrong = names.items[i]};
    size_t t = 0;
    for (; t < sequence->n_tables && strcmp(sequence->tables[t].name, names.items[i]) != 0; t++)
      suggest(&nearest, sequence->tables[t].name);
    if (t == sequence->n_tables)
      return FAIL(error, "the sequence has no table '%s'%s", names.items[i],
                  did_you_mean(&nearest));
    trigger->dump_tables[i] = (int)t;
    trigger->wanted[t] = true;
  }
  return true;
}

bool trigger_open(Trigger *trigger, const TriggerOptions *options, Error *error) {
  *trigger = (Trigger){0};
  Sequence *sequence =
      sequence_load(options->sequence, options->overrides.items, options->overrides.count, error);
  return sequence && trigger_open_loaded(trigger, options, sequence, error);
}

bool trigger_open_loaded(Trigger *trigger, const TriggerOptions *options, Sequence *sequence,
                         Error *error) {
  *trigger = (Trigger){.options = *options, .sequence = sequence};
  complain_by_line(sequence->changes);
  if (!parse_devices(trigger, options->devices, error) ||
      !geometry_from_options(&trigger->geometry, &options->geometry, error))
    return false;
  trigger->block_percent = allocate(trigger->sequence->n_nodes, sizeof(int));
  trigger->products = products_find(trigger->sequence);
  trigger->wanted = allocate(trigger->sequence->n_tables, sizeof *trigger->wanted);
  if (options->dump || options->validate) products_want(trigger->products, trigger->wanted);
  return (trigger->output = output_plan_create(trigger->sequence, options, error)) &&
         (trigger->tuples =
              tuple_plan_create(trigger->sequence, options->tuples, trigger->wanted, error)) &&
         find_dump_tables(trigger, error) && runs_open(trigger, error) &&
         (!options->tuned || profile_load(trigger, error)) &&
         conditions_build(&trigger->conditions, trigger->sequence, &trigger->geometry, error) &&
         masks_check(trigger->sequence, &trigger->geometry, error);
}

void trigger_close(Trigger *trigger) {
  runs_close(trigger);
  conditions_free(&trigger->conditions);
  output_plan_destroy(trigger->output);
  tuple_plan_destroy(trigger->tuples);
  free(trigger->dump_tables);
  free(trigger->block_percent);
  free(trigger->wanted);
  free(trigger->products);
  if (trigger->sequence) sequence_free(trigger->sequence);
}

void trigger_protect(const Trigger *trigger, Outputs *outputs) {
  const Sequence *sequence = trigger->sequence;
  if (strpbrk(trigger->options.sequence, "/.")) outputs_protect(outputs, trigger->options.sequence);
  for (const Node *node = sequence->nodes; node < sequence->nodes + sequence->n_nodes; node++)
    for (size_t p = 0; p < node->algorithm->n_parameters; p++)
      if (node->settings[p].constants) outputs_protect(outputs, node->settings[p].text);
  protect_blobs(outputs, trigger->options.geometry.folder);
  /* There may be very many runs, and without --force no file is replaced anyway. */
  if (outputs->force) protect_blobs(outputs, trigger->options.conditions);
}

RunnerOptions trigger_runner_options(const Trigger *trigger) {
  return (RunnerOptions){.pool_size = (size_t)(trigger->options.memory_mb * (1 << 20)),
                         .wanted = trigger->wanted,
                         .shapes = trigger->output->shapes,
                         .every_event = trigger->options.dump || trigger->options.validate};
}
