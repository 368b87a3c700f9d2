/* A command's options are one table, which drives the parser, --help, and the description that
 * `--help --json` gives for the man page, the completions and the commands in Python. */
#pragma once

#include "base/outputs.h"
#include "main/cli/command.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char **items;
  size_t count;
} Texts;

/* Exactly one target is set, and what it holds beforehand is the default. */
typedef struct {
  const char *name;  /* "--streams" */
  const char *value; /* "N"; NULL for a flag */
  const char *help;
  bool *flag;
  const char **text;
  Texts *texts;    /* an option that may be repeated */
  uint64_t *count; /* a whole number */
  double *number;
  double min, max;     /* of a count or a number; both 0 for any count */
  const char *choices; /* "a, b, c": the values, where they are too many to stand in `value` */
  bool required;
} Option;

struct CommandLine {
  const Command *command;
  int argc; /* after the command's name */
  char **argv;

  /* From parse_command_line(). */
  bool json; /* every command takes --json, and --plugin */
  Texts plugins;
  Texts operands;  /* the arguments that are not options */
  Outputs outputs; /* all that the command writes; its operands and plug-ins are the first inputs */
  ExitStatus status;
};

#define FORCE_OPTION(line) \
  { "--force", NULL, "replace output files that exist", .flag = &(line)->outputs.force }

/* Its line, with the outputs and every Texts, lasts until it returns. */
ExitStatus run_command(const Command *command, int argc, char **argv);

/* `options` ends with {0}. Returns false if the command has nothing more to do, because help was
 * asked for or the usage is wrong: it then returns `line->status`. */
bool parse_command_line(CommandLine *line, const Option *options, size_t min_operands,
                        size_t max_operands);
