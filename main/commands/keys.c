/* rossi keys: makes a key pair. */
#include "zmq/keys.h"

#include "main/cli/options.h"

#include <stdio.h>

static ExitStatus run(CommandLine *line) {
  if (!parse_command_line(line, (Option[]){FORCE_OPTION(line), {0}}, 1, 1)) return line->status;
  const char *name = line->operands.items[0];
  char public_key[KEY_TEXT_SIZE + 1];
  Error error;
  const bool made = key_pair_create(&line->outputs, name, public_key, &error);
  if (made && line->json)
    print_json(json_pack("{s:s}", "public_key", public_key));
  else if (made)
    printf("The secret key is in %s.key, and the public one in %s.pub.\n", name, name);
  return made ? EXIT_DONE : give_up(&error);
}

const Command keys_command = {"keys", "NAME", "Make a CURVE key pair, NAME.key and NAME.pub",
                              "rossi keys node01 && cat node01.pub >> allowed.pub\n", .run = run};
