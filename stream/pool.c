#include "stream/pool.h"

#include "base/buffer.h"

#include <stdlib.h>

bool pool_open(Pool *pool, Backend *backend, size_t size, size_t max_buffers, Error *error) {
  size -= size % SCRATCH_ALIGNMENT;
  *pool = (Pool){.size = size, .on_host = backend->host_memory, .max_taken = max_buffers};
  pool->memory = backend->allocate(backend, size, error);
  if (!pool->memory) return false;
  pool->taken = allocate(max_buffers, sizeof *pool->taken);
  if (pool->on_host) poison(pool->memory, size);
  return true;
}

void pool_close(Pool *pool, Backend *backend) {
  if (!pool->memory) return;
  if (pool->on_host) unpoison(pool->memory, pool->size);
  backend->release(backend, pool->memory);
  free(pool->taken);
}

/* The free space before buffer i, or after the last. */
static Extent gap_before(const Pool *pool, size_t i) {
  const size_t start = i ? pool->taken[i - 1].offset + pool->taken[i - 1].size : 0;
  const size_t end = i < pool->n_taken ? pool->taken[i].offset : pool->size;
  return (Extent){.offset = start, .size = end - start};
}

void *pool_take(Pool *pool, size_t size) {
  if (size > pool->size || pool->n_taken == pool->max_taken) return NULL;
  const size_t padded = pool_padded(size);
  for (size_t i = 0; i <= pool->n_taken; i++) {
    const Extent gap = gap_before(pool, i);
    if (gap.size < padded) continue;
    memmove(pool->taken + i + 1, pool->taken + i, (pool->n_taken++ - i) * sizeof *pool->taken);
    pool->taken[i] = (Extent){gap.offset, padded, 1};
    if (gap.offset + padded > pool->peak) pool->peak = gap.offset + padded;
    if (pool->on_host) unpoison(pool->memory + gap.offset, size);
    return pool->memory + gap.offset;
  }
  return NULL;
}

void pool_guard(const Pool *pool, const uint8_t *start, size_t size) {
  if (pool->on_host) poison(start + size, pool_padded(size) - size);
}

static Extent *find(const Pool *pool, const void *buffer) {
  const uintptr_t offset = (uintptr_t)buffer - (uintptr_t)pool->memory;
  if (!pool->n_taken || offset >= pool->size) return NULL;
  Extent *extent = pool->taken;
  for (size_t count = pool->n_taken; count > 1; count -= count / 2)
    extent += extent[count / 2].offset <= offset ? count / 2 : 0;
  return extent->offset == offset ? extent : NULL;
}

void pool_share(Pool *pool, const void *buffer) {
  Extent *extent = find(pool, buffer);
  if (extent) extent->users++;
}

void pool_give(Pool *pool, const void *buffer) {
  Extent *extent = find(pool, buffer);
  if (!extent || --extent->users) return;
  if (pool->on_host) poison(buffer, extent->size);
  const Extent *end = pool->taken + --pool->n_taken;
  memmove(extent, extent + 1, (size_t)(end - extent) * sizeof *extent);
}

void pool_give_all(Pool *pool) {
  for (size_t i = 0; i < pool->n_taken && pool->on_host; i++)
    poison(pool->memory + pool->taken[i].offset, pool->taken[i].size);
  pool->n_taken = 0;
}

void pool_shrink(Pool *pool, const void *buffer, size_t size) {
  Extent *extent = find(pool, buffer);
  if (!extent) return;
  if (pool->on_host) poison((const uint8_t *)buffer + size, extent->size - size);
  extent->size = pool_padded(size);
}

Extent pool_largest_gap(const Pool *pool) {
  Extent largest = gap_before(pool, pool->n_taken);
  for (size_t i = pool->n_taken; i-- > 0 && pool->taken[i].offset > largest.size;) {
    const Extent gap = gap_before(pool, i);
    if (gap.size > largest.size) largest = gap;
  }
  return largest;
}
