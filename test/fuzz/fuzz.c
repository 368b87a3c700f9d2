#include "test/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void seeds_add(Seeds *seeds, const void *bytes, size_t size) {
  Buffer input = {0};
  buffer_reserve(&input, size);
  buffer_append(&input, bytes, size);
  buffer_append(&seeds->inputs, &input, sizeof input);
}

void seeds_add_text(Seeds *seeds, const char *text) { seeds_add(seeds, text, strlen(text)); }

size_t seeds_count(const Seeds *seeds) { return seeds->inputs.size / sizeof(Buffer); }

const Buffer *seeds_get(const Seeds *seeds, size_t index) {
  return (const Buffer *)seeds->inputs.data + index;
}

void seeds_free(Seeds *seeds) {
  for (size_t i = 0; i < seeds_count(seeds); i++) free(seeds_get(seeds, i)->data);
  buffer_free(&seeds->inputs);
}

uint8_t *fuzz_copy(const void *bytes, size_t size) {
  uint8_t *copy = allocate(size, 1);
  return size ? memcpy(copy, bytes, size) : copy;
}

const char *fuzz_file(const void *bytes, size_t size) {
  static int descriptor = -1;
  static char path[32];
  if (descriptor < 0) {
    descriptor = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  }
  REQUIRE(pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
  REQUIRE(ftruncate(descriptor, (off_t)size) == 0);
  return path;
}

void fuzz_fail(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
  abort();
}
