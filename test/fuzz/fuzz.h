/* What a fuzz target defines, and what it can call. It runs in the root of the source tree. */
#pragma once

#include "base/buffer.h"

/* Gives the parser any bytes, and checks what must hold for all of them. Returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Makes sound inputs to start from, the same each time, and gives each to seeds_add(). */
typedef struct {
  Buffer inputs; /* Buffer */
} Seeds;
void fuzz_make_seeds(Seeds *seeds);

void seeds_add(Seeds *seeds, const void *bytes, size_t size);
void seeds_add_text(Seeds *seeds, const char *text);
size_t seeds_count(const Seeds *seeds);
const Buffer *seeds_get(const Seeds *seeds, size_t index);
void seeds_free(Seeds *seeds);

/* A copy in memory of just that size, so that a sanitizer sees any read past it. */
uint8_t *fuzz_copy(const void *bytes, size_t size);

/* Puts the bytes in a file in memory and returns its path. The next call replaces the file. */
const char *fuzz_file(const void *bytes, size_t size);

/* An assertion that holds in every kind of build. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
