/* A stream's memory: allocated once, and cut into buffers by first fit. The books are kept on the
 * host, so the memory itself may be a GPU's. */
#pragma once

#include "base/poison.h"
#include "stream/backend/backend.h"

typedef struct {
  size_t offset, size;
  uint32_t users;
} Extent;

typedef struct {
  uint8_t *memory;
  size_t size;
  size_t peak; /* the most that buffers and the kernels' scratch memory have needed */
  bool on_host;
  Extent *taken; /* in order of offset */
  size_t n_taken, max_taken;
} Pool;

bool pool_open(Pool *pool, Backend *backend, size_t size, size_t max_buffers, Error *error);
void pool_close(Pool *pool, Backend *backend);

/* The room that a buffer takes up, with its alignment and the guard zone of sanitizer builds. */
static inline UNUSED size_t pool_padded(size_t size) {
  return ((size + POISON_GAP) / SCRATCH_ALIGNMENT + 1) * SCRATCH_ALIGNMENT;
}

/* Returns NULL if it does not fit. */
void *pool_take(Pool *pool, size_t size);

/* Marks the padding after the first `size` bytes at `start` as out of bounds. */
void pool_guard(const Pool *pool, const uint8_t *start, size_t size);

/* A buffer is freed once it has been given back by its taker and by each who shared it. Both do
 * nothing to memory from elsewhere. */
void pool_share(Pool *pool, const void *buffer);
void pool_give(Pool *pool, const void *buffer);
void pool_give_all(Pool *pool);

/* Gives back all but the first `size` bytes of a buffer. */
void pool_shrink(Pool *pool, const void *buffer, size_t size);

Extent pool_largest_gap(const Pool *pool);
