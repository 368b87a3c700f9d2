/* Lets scripts/fuzz ask a fuzzer for its seeds: they go to the folder $ROSSI_FUZZ_SEEDS. */
#include "test/fuzz/fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc, (void)argv;
  const char *folder = getenv("ROSSI_FUZZ_SEEDS");
  if (!folder) return 0;
  Seeds seeds = {0};
  fuzz_make_seeds(&seeds);
  for (size_t i = 0; i < seeds_count(&seeds); i++) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
    const Buffer *input = seeds_get(&seeds, i);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(input->data, 1, input->size, file) == input->size && fclose(file) == 0);
  }
  seeds_free(&seeds);
  exit(0);
}
