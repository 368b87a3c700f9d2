/* buffer_extend() for inner loops: no call is made while there is room. */
#pragma once

#include "base/buffer.h"

/* `size` must not be 0. */
static inline __attribute__((unused)) void *buffer_push(Buffer *buffer, size_t size) {
  if (buffer->capacity - buffer->size < size) buffer_reserve(buffer, size);
  buffer->size += size;
  return buffer->data + buffer->size - size;
}
