#include "main/cli/options.h"

#include "base/buffer.h"
#include "base/suggest.h"
#include "host/io/file_list.h"
#include "stream/plugin.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_option(const Option *option) {
  char usage[64];
  snprintf(usage, sizeof usage, "%s %s", option->name, option->value ? option->value : "");
  printf("  %-30s  %s", usage, option->help);
  if (option->choices) printf(": %s", option->choices);
  puts(option->required ? " (required)" : "");
}

static void print_help(const Command *command, const Option *options) {
  printf("Usage: rossi %s %s%s[OPTION...]\n\n%s.\n\nOptions:\n", command->name, command->operands,
         *command->operands ? " " : "", command->summary);
  for (const Option *option = options; option->name; option++) print_option(option);
  printf("\nExamples:\n");
  for (const char *line = command->examples, *end; (end = strchr(line, '\n')); line = end + 1)
    printf("  %.*s\n", (int)(end - line), line);
}

static json_t *describe(const Command *command, const Option *options) {
  json_t *list = json_array();
  for (const Option *option = options; option->name; option++)
    json_array_append_new(list, json_pack("{s:s, s:s?, s:s, s:s?, s:b, s:b}", "name", option->name,
                                          "value", option->value, "help", option->help, "choices",
                                          option->choices, "required", option->required, "repeated",
                                          option->texts != NULL));
  return json_pack("{s:s, s:s?, s:o, s:s}", "operands", command->operands, "choices",
                   command->choices, "options", list, "examples", command->examples);
}

static bool set_count(const Option *option, const char *text, Error *error) {
  char *end;
  errno = 0;
  const unsigned long long count = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || errno)
    return FAIL(error, "%s needs a whole number, not '%s'", option->name, text);
  if (option->max && ((double)count < option->min || (double)count > option->max))
    return FAIL(error, "%s must be from %.0f to %.0f, not %s", option->name, option->min,
                option->max, text);
  *option->count = count;
  return true;
}

static bool set_number(const Option *option, const char *text, Error *error) {
  char *end;
  const double number = strtod(text, &end);
  if (end == text || *end) return FAIL(error, "%s needs a number, not '%s'", option->name, text);
  if (!(number >= option->min && number <= option->max))
    return FAIL(error, "%s must be from %g to %g, not %s", option->name, option->min, option->max,
                text);
  *option->number = number;
  return true;
}

static bool set_value(const Option *option, const char *text, Error *error) {
  if (!text || !*text) return FAIL(error, "%s needs a value: %s", option->name, option->value);
  if (option->count) return set_count(option, text, error);
  if (option->number) return set_number(option, text, error);
  if (option->texts) option->texts->items[option->texts->count++] = text;
  if (option->text) *option->text = text;
  return true;
}

static const Option *find_option(const Option *options, const char *argument, Error *error) {
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
  Suggestion nearest = {.wrong = name};
  for (const Option *option = options; option->name; option++) {
    if (strcmp(name, option->name) == 0) return option;
    suggest(&nearest, option->name);
  }
  error_set(error, "unknown option '%s'%s", name, did_you_mean(&nearest));
  return NULL;
}

/* An option that occurs is no longer marked as required. */
static bool parse(Option *options, int argc, char **argv, Texts *operands, Error *error) {
  bool options_ended = false;
  for (int i = 0; i < argc; i++) {
    const char *argument = argv[i], *equals = strchr(argument, '=');
    if (options_ended || argument[0] != '-' || !argument[1]) {
      operands->items[operands->count++] = argument;
    } else if (strcmp(argument, "--") == 0) {
      options_ended = true;
    } else {
      const Option *option = find_option(options, argument, error);
      if (!option) return false;
      options[option - options].required = false;
      if (option->flag && equals) return FAIL(error, "%s takes no value", option->name);
      const bool value_follows = i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0;
      if (option->flag)
        *option->flag = true;
      else if (!set_value(option, equals ? equals + 1 : value_follows ? argv[++i] : NULL, error))
        return false;
    }
  }
  for (const Option *option = options; option->name; option++)
    if (option->required) return FAIL(error, "%s %s is required", option->name, option->value);
  return true;
}

static bool has_flag(const CommandLine *line, const char *flag) {
  for (int i = 0; i < line->argc && strcmp(line->argv[i], "--") != 0; i++)
    if (strcmp(line->argv[i], flag) == 0) return true;
  return false;
}

static bool check_operands(const Command *command, Texts operands, size_t min, size_t max,
                           Error *error) {
  if (operands.count < min) return FAIL(error, "expected %s", command->operands);
  if (operands.count > max) return FAIL(error, "unexpected argument '%s'", operands.items[max]);
  return true;
}

static void protect_all(Outputs *outputs, Texts names) {
  for (size_t i = 0; i < names.count; i++) outputs_protect(outputs, path_of_input(names.items[i]));
}

/* The command's options, then those of every command. The caller frees the result. */
static Option *all_options(const Option *own, CommandLine *line) {
  const Option common[] = {
      {"--plugin", "FILE", "load the algorithms of a plug-in; may be repeated",
       .texts = &line->plugins},
      {"--json", NULL, "print one JSON object in place of tables", .flag = &line->json},
      {0}};
  Buffer table = {0};
  for (; own->name; own++) buffer_append(&table, own, sizeof *own);
  buffer_append(&table, common, sizeof common);
  Option *options = (Option *)table.data;
  /* Each list has room for all the arguments. The first is that of the operands. */
  const char **room = allocate(table.size / sizeof *options * (size_t)line->argc, sizeof *room);
  line->operands.items = room;
  for (Option *option = options; option->name; option++)
    if (option->texts) *option->texts = (Texts){room += line->argc, 0};
  return options;
}

static bool load_plugins(Texts paths, Error *error) {
  for (size_t i = 0; i < paths.count; i++)
    if (!plugin_load(paths.items[i], error)) return false;
  return true;
}

bool parse_command_line(CommandLine *line, const Option *options, size_t min_operands,
                        size_t max_operands) {
  const Command *command = line->command;
  Option *all = all_options(options, line);
  const bool wants_help = has_flag(line, "--help") || has_flag(line, "-h");
  Error error;
  if (wants_help && has_flag(line, "--json")) {
    print_json(describe(command, all));
  } else if (wants_help) {
    print_help(command, all);
  } else if (!parse(all, line->argc, line->argv, &line->operands, &error) ||
             !check_operands(command, line->operands, min_operands, max_operands, &error)) {
    complain("%s: %s (see `rossi %s --help`)", command->name, error.message, command->name);
    line->status = EXIT_CANNOT_RUN;
  } else if (!load_plugins(line->plugins, &error)) {
    line->status = give_up(&error);
  }
  free(all);
  protect_all(&line->outputs, line->operands);
  protect_all(&line->outputs, line->plugins);
  return !wants_help && line->status == EXIT_DONE;
}

ExitStatus run_command(const Command *command, int argc, char **argv) {
  CommandLine line = {.command = command, .argc = argc, .argv = argv};
  const ExitStatus status = command->run(&line);
  outputs_close(&line.outputs);
  free(line.operands.items);
  return status;
}
