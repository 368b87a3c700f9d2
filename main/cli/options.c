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
  printf("  %-30s  %s%s\n", usage, option->help, option->required ? " (required)" : "");
}

static void print_help(const Command *command, const Option *options, const Option *common) {
  printf("Usage: rossi %s %s%s[OPTION...]\n\n%s.\n\nOptions:\n", command->name, command->operands,
         *command->operands ? " " : "", command->summary);
  for (const Option *option = options; option->name; option++) print_option(option);
  for (const Option *option = common; option->name; option++) print_option(option);
  printf("\nExamples:\n");
  for (const char *line = command->examples, *end; (end = strchr(line, '\n')); line = end + 1)
    printf("  %.*s\n", (int)(end - line), line);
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

static const Option *find_option(const Option *options, const Option *common, const char *argument,
                                 Error *error) {
  char name[64];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
  Suggestion nearest = {.wrong = name};
  const Option *const lists[] = {options, common};
  for (size_t l = 0; l < COUNT_OF(lists); l++)
    for (const Option *option = lists[l]; option->name; option++) {
      if (strcmp(name, option->name) == 0) return option;
      suggest(&nearest, option->name);
    }
  error_set(error, "unknown option '%s'%s", name, did_you_mean(&nearest));
  return NULL;
}

/* `given` gets a true for each required option that occurs. */
static bool parse(const Option *options, const Option *common, int argc, char **argv,
                  Texts *operands, bool *given, Error *error) {
  bool options_ended = false;
  for (int i = 0; i < argc; i++) {
    const char *argument = argv[i], *equals = strchr(argument, '=');
    if (options_ended || argument[0] != '-' || !argument[1]) {
      operands->items[operands->count++] = argument;
    } else if (strcmp(argument, "--") == 0) {
      options_ended = true;
    } else {
      const Option *option = find_option(options, common, argument, error);
      if (!option) return false;
      if (option->required) given[option - options] = true;
      if (option->flag && equals) return FAIL(error, "%s takes no value", option->name);
      const bool value_follows = i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0;
      if (option->flag)
        *option->flag = true;
      else if (!set_value(option, equals ? equals + 1 : value_follows ? argv[++i] : NULL, error))
        return false;
    }
  }
  for (const Option *option = options; option->name; option++)
    if (option->required && !given[option - options])
      return FAIL(error, "%s %s is required", option->name, option->value);
  return true;
}

static bool asks_for_help(int argc, char **argv) {
  for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
    if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) return true;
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

bool parse_command_line(const Command *command, const Option *options, size_t min_operands,
                        size_t max_operands, int argc, char **argv, CommandLine *line) {
  *line = (CommandLine){.status = EXIT_DONE};
  Texts plugins = {0};
  const Option common[] = {
      {"--plugin", "FILE", "load the algorithms of a plug-in; may be repeated", .texts = &plugins},
      {"--json", NULL, "print one JSON object in place of tables", .flag = &line->json},
      {0}};
  if (asks_for_help(argc, argv)) {
    print_help(command, options, common);
    return false;
  }
  size_t n_options = 0;
  while (options[n_options].name) n_options++;
  /* Each list has room for all the arguments. */
  line->storage = allocate((n_options + 2) * (size_t)argc + 1, sizeof *line->storage);
  line->operands.items = line->storage;
  plugins.items = line->storage + (n_options + 1) * (size_t)argc;
  for (size_t i = 0; i < n_options; i++)
    if (options[i].texts) *options[i].texts = (Texts){line->storage + (i + 1) * (size_t)argc, 0};

  Error error;
  bool *given = allocate(n_options + 1, sizeof *given);
  const bool parsed = parse(options, common, argc, argv, &line->operands, given, &error) &&
                      check_operands(command, line->operands, min_operands, max_operands, &error);
  free(given);
  bool loaded = parsed;
  for (size_t i = 0; i < plugins.count && loaded; i++)
    loaded = plugin_load(plugins.items[i], &error);
  if (loaded) {
    protect_all(&line->outputs, line->operands);
    protect_all(&line->outputs, plugins);
    return true;
  }
  if (parsed)
    complain("%s", error.message);
  else
    complain("%s: %s (see `rossi %s --help`)", command->name, error.message, command->name);
  command_line_free(line);
  line->status = EXIT_CANNOT_RUN;
  return false;
}

void command_line_free(CommandLine *line) {
  outputs_close(&line->outputs);
  free(line->storage);
}
