/* The commands that are written in Python. The process becomes the
 * interpreter, so that options, signals and the exit status are simply its own. */
#include "base/buffer.h"
#include "base/resources.h"
#include "configuration/load.h"
#include "main/cli/options.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const char launcher[] = "import sys\n"
                               "sys.path[:] = [sys.argv[1], *filter(None, sys.path)]\n"
                               "from rossi.commands import main\n"
                               "sys.exit(main(sys.argv[2:]))";

static ExitStatus become_python(CommandLine *line) {
  Path self = {0};
  if (readlink("/proc/self/exe", self.text, sizeof self.text - 1) > 0)
    setenv("ROSSI_PROGRAM", self.text, true);
  const Path package = resource_path("python");
  const char *const head[] = {python_interpreter(), "-B", "-c", launcher, package.text,
                              line->command->name};
  const char **arguments = allocate(COUNT_OF(head) + (size_t)line->argc + 1, sizeof *arguments);
  memcpy(arguments, head, sizeof head);
  memcpy(arguments + COUNT_OF(head), line->argv, (size_t)line->argc * sizeof *arguments);
  execvp(head[0], (char *const *)arguments);
  complain("cannot run %s: %s (ROSSI_PYTHON names the interpreter to use)", head[0],
           strerror(errno));
  free(arguments);
  return EXIT_CANNOT_RUN;
}

const Command distribute_command = {
    "distribute", .summary = "Replay files in shards on Dask, HTCondor or Slurm, and merge them",
    .run = become_python};
const Command export_command = {"export", .summary = "Write tuples as Parquet or ROOT",
                                .run = become_python};
const Command report_command = {
    "report", .summary = "Make a web page of rates, efficiencies, mass peaks and an event",
    .run = become_python};
const Command tune_command = {
    "tune", .summary = "Move thresholds to meet a rate budget at the best signal efficiency",
    .run = become_python};
const Command train_command = {
    "train", .summary = "Refit the networks and parametrisations, into a folder for --constants",
    .run = become_python};
