/* Each memoryful is sorted and written out as a run. The memory is then shared among the runs,
 * which are merged in one pass through a heap. */
#include "main/record/sorter.h"

#include "base/buffer.h"
#include "base/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SORTER_MEMORY = 1 << 20 };

struct Sorter {
  int (*compare)(const void *, const void *);
  const char *folder;
  size_t item_size, run_size;
  Buffer memory;
  int scratch; /* -1 until it is needed */
  uint64_t spilled;
};

typedef struct {
  uint8_t *memory;        /* its share */
  size_t head, filled;    /* in that */
  uint64_t position, end; /* in the scratch file */
} Run;

Sorter *sorter_create(size_t item_size, int (*compare)(const void *, const void *),
                      const char *folder) {
  Sorter *sorter = allocate(1, sizeof *sorter);
  *sorter =
      (Sorter){compare, folder, item_size, SORTER_MEMORY / item_size * item_size, .scratch = -1};
  buffer_reserve(&sorter->memory, sorter->run_size);
  return sorter;
}

void sorter_destroy(Sorter *sorter) {
  if (!sorter) return;
  if (sorter->scratch >= 0) close(sorter->scratch);
  buffer_free(&sorter->memory);
  free(sorter);
}

static void sort_memory(Sorter *sorter) {
  qsort(sorter->memory.data, sorter->memory.size / sorter->item_size, sorter->item_size,
        sorter->compare);
}

static bool spill(Sorter *sorter, Error *error) {
  if (sorter->scratch < 0 && (sorter->scratch = open_scratch_file(sorter->folder, error)) < 0)
    return false;
  sort_memory(sorter);
  const size_t size = sorter->memory.size;
  sorter->spilled += size;
  sorter->memory.size = 0;
  return write_all(sorter->scratch, sorter->memory.data, size, error) ||
         FAIL_IN(error, "cannot write a scratch file in %s", sorter->folder);
}

bool sorter_add(Sorter *sorter, const void *item, Error *error) {
  if (sorter->memory.size == sorter->run_size && !spill(sorter, error)) return false;
  buffer_append(&sorter->memory, item, sorter->item_size);
  return true;
}

static bool refill(const Sorter *sorter, Run *run, size_t share, Error *error) {
  run->head = 0;
  run->filled = run->end - run->position < share ? run->end - run->position : share;
  run->position += run->filled;
  return read_at(sorter->scratch, run->memory, run->filled, run->position - run->filled, error) ||
         FAIL_IN(error, "cannot read a scratch file in %s", sorter->folder);
}

static bool precedes(const Sorter *sorter, const Run *one, const Run *other) {
  return sorter->compare(one->memory + one->head, other->memory + other->head) < 0;
}

static void sift_down(const Sorter *sorter, Run *heap, size_t count, size_t at) {
  const Run sinking = heap[at];
  for (size_t child; (child = 2 * at + 1) < count; at = child) {
    if (child + 1 < count && precedes(sorter, &heap[child + 1], &heap[child])) child++;
    if (!precedes(sorter, &heap[child], &sinking)) break;
    heap[at] = heap[child];
  }
  heap[at] = sinking;
}

static bool merge_runs(Sorter *sorter, SortedItemTaker *take, void *context, Error *error) {
  size_t count = (sorter->spilled + sorter->run_size - 1) / sorter->run_size;
  const size_t items = sorter->run_size / sorter->item_size / count,
               share = (items ? items : 1) * sorter->item_size;
  uint8_t *memory = buffer_reserve(&sorter->memory, count * share);
  Run *heap = allocate(count, sizeof *heap);
  bool ok = true;
  for (size_t r = count; ok && r-- > 0;) {
    heap[r] = (Run){memory + r * share, .position = r * sorter->run_size,
                    .end = r + 1 < count ? (r + 1) * sorter->run_size : sorter->spilled};
    ok = refill(sorter, &heap[r], share, error);
    sift_down(sorter, heap, count, r);
  }
  while (ok && count) {
    ok = take(heap->memory + heap->head, context, error);
    heap->head += sorter->item_size;
    if (ok && heap->head == heap->filled) ok = refill(sorter, heap, share, error);
    if (!heap->filled) *heap = heap[--count];
    if (ok) sift_down(sorter, heap, count, 0);
  }
  free(heap);
  return ok;
}

bool sorter_drain(Sorter *sorter, SortedItemTaker *take, void *context, Error *error) {
  if (sorter->spilled) return spill(sorter, error) && merge_runs(sorter, take, context, error);
  sort_memory(sorter);
  for (size_t at = 0; at < sorter->memory.size; at += sorter->item_size)
    if (!take(sorter->memory.data + at, context, error)) return false;
  return true;
}
