/* A command of the program. main.c lists them. */
#pragma once

#include "main/cli/json.h"
#include "main/cli/messages.h"

typedef struct CommandLine CommandLine;

typedef struct {
  const char *name, *operands, *summary;
  const char *examples; /* command lines, each ended by a newline */
  ExitStatus (*run)(CommandLine *line);
  const char *choices; /* "a, b, c": the words that an operand may be, for a shell to offer */
} Command;
