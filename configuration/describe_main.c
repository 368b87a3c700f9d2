/* Writes to a file what `rossi algorithms --json` prints. The build makes the Python
 * wrappers from it, without waiting for the vector and GPU builds of the kernels. */
#include "configuration/describe.h"

int main(int argc, char **argv) {
  Error error;
  json_t *description = describe_algorithms(NULL, &error);
  const bool ok = argc == 2 && json_dump_file(description, argv[1], JSON_INDENT(2)) == 0;
  json_decref(description);
  if (!ok) fputs("describe: needs the name of one file that it can write\n", stderr);
  return !ok;
}
