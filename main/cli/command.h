/* The program's commands. Each is defined in the file of its name. */
#pragma once

#include "main/cli/json.h"
#include "main/cli/messages.h"

typedef struct {
  const char *name, *operands, *summary;
  const char *examples;                     /* command lines, each ended by a newline */
  ExitStatus (*run)(int argc, char **argv); /* the arguments after the command's name */
  const char *choices; /* "a, b, c": the words that an operand may be, for a shell to offer */
} Command;

extern const Command replay_command;
extern const Command distribute_command;
extern const Command bench_command;
extern const Command daemon_command;
extern const Command feed_command;
extern const Command ctl_command;
extern const Command keys_command;
extern const Command merge_command;
extern const Command diff_command;
extern const Command simulate_command;
extern const Command demo_command;
extern const Command inspect_command;
extern const Command report_command;
extern const Command tune_command;
extern const Command algorithms_command;
extern const Command devices_command;
extern const Command clue_command;
extern const Command split_command;
