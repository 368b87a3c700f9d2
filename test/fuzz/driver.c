/* Runs a fuzz target as a property test, without libFuzzer: fuzz_NAME RUNS [FOLDER].
 * It tries the target's seeds, the files in FOLDER, and RUNS mutations of them, the same each time.
 */
#include "host/sim/random.h"
#include "test/fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SEED_SIZE = 16 << 20, MAX_CHANGES = 4, LONGEST_PIECE = 64 };

static void add_folder(Seeds *seeds, const char *folder) {
  Buffer pattern = {0}, input = {0};
  buffer_printf(&pattern, "%s/*", folder);
  glob_t found = {0};
  glob((const char *)pattern.data, 0, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    Error error;
    input.size = 0;
    REQUIRE(buffer_read_file(&input, found.gl_pathv[i], MAX_SEED_SIZE, &error));
    seeds_add(seeds, input.data, input.size);
  }
  globfree(&found);
  buffer_free(&pattern);
  buffer_free(&input);
}

static const Buffer *any_seed(const Seeds *seeds, Random *random) {
  return seeds_get(seeds, random_below(random, seeds_count(seeds)));
}

static size_t piece_size(size_t available, Random *random) {
  return random_below(random, (available < LONGEST_PIECE ? available : LONGEST_PIECE) + 1);
}

static void insert_piece(Buffer *input, size_t at, const Buffer *from, Random *random) {
  const size_t start = random_below(random, from->size + 1), rest = input->size - at;
  const size_t size = piece_size(from->size - start, random);
  buffer_extend(input, size);
  memmove(input->data + at + size, input->data + at, rest);
  memcpy(input->data + at, from->data + start, size);
}

static void remove_piece(Buffer *input, size_t at, size_t size) {
  memmove(input->data + at, input->data + at + size, input->size - at - size);
  input->size -= size;
}

static void change(Buffer *input, const Seeds *seeds, Random *random) {
  static const uint32_t edges[] = {0, 1, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF};
  if (!input->size) return;
  const size_t at = random_below(random, input->size), rest = input->size - at;
  const size_t width = (size_t)1 << random_below(random, 3), aligned = at - at % width;
  const uint32_t kind = random_below(random, 16);
  if (kind < 4)
    input->data[at] ^= 1 << random_below(random, 8);
  else if (kind < 6)
    input->data[at] = (uint8_t)random_bits(random);
  else if (kind < 8)
    input->data[at] += random_below(random, 9) - 4;
  else if (kind < 11 && aligned + width <= input->size)
    memcpy(input->data + aligned, &edges[random_below(random, COUNT_OF(edges))], width);
  else if (kind < 13)
    insert_piece(input, at, any_seed(seeds, random), random);
  else
    remove_piece(input, at, kind < 15 ? piece_size(rest, random) : rest);
}

static void try_input(const Buffer *input) {
  uint8_t *copy = fuzz_copy(input->data, input->size);
  LLVMFuzzerTestOneInput(copy, input->size);
  free(copy);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s RUNS [FOLDER]\n", argv[0]);
    return 2;
  }
  const unsigned long n_runs = strtoul(argv[1], NULL, 10);
  Seeds seeds = {0};
  fuzz_make_seeds(&seeds);
  if (argc > 2) add_folder(&seeds, argv[2]);
  REQUIRE(seeds_count(&seeds) > 0);
  for (size_t i = 0; i < seeds_count(&seeds); i++) try_input(seeds_get(&seeds, i));

  Buffer input = {0};
  for (unsigned long run = 0; run < n_runs; run++) {
    Random random = random_seeded(1, run);
    const Buffer *seed = any_seed(&seeds, &random);
    input.size = 0;
    buffer_append(&input, seed->data, seed->size);
    for (uint32_t n = 1 + random_below(&random, MAX_CHANGES); n > 0; n--)
      change(&input, &seeds, &random);
    try_input(&input);
  }
  printf("%zu seeds and %lu mutations passed\n", seeds_count(&seeds), n_runs);
  buffer_free(&input);
  seeds_free(&seeds);
  return 0;
}
