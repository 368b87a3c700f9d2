/* A growing array of bytes. Zero-initialise it; setting `size` to 0 reuses its memory. */
#pragma once

#include "base/error.h"
#include "base/pin.h"

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct {
  uint8_t *data;
  size_t size, capacity;
  Pin *pin;
} Buffer;

/* Allocates zeroed memory. Like every allocation of a Buffer, it aborts if the host has none:
 * callers bound the sizes that come from input, so that this is never the answer to bad input. */
void *allocate(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

char *copy_string(const char *text) __attribute__((malloc, returns_nonnull));

/* Makes room for `extra` more bytes, and returns where they would start. `data` may move. */
uint8_t *buffer_reserve(Buffer *buffer, size_t extra) __attribute__((returns_nonnull));

/* Adds `size` uninitialised bytes and returns them. */
void *buffer_extend(Buffer *buffer, size_t size) __attribute__((returns_nonnull));

/* Makes it `size` uninitialised bytes, in place of what it held, and returns them. */
void *buffer_resize(Buffer *buffer, size_t size) __attribute__((returns_nonnull));

void buffer_append(Buffer *buffer, const void *bytes, size_t size);

/* Appends text. A NUL follows it, not counted in `size`. */
void buffer_printf(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends a whole file of at most `max_size` bytes. A NUL follows it, not counted in `size`. */
bool buffer_read_file(Buffer *buffer, const char *path, size_t max_size, Error *error);

Pinnable buffer_pinnable(Buffer *buffer);

void buffer_free(Buffer *buffer);
