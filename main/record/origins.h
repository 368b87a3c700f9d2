/* An event's MDF record does not say which adjustments it ran under, and so which copy of its batch
 * it belongs to. The run record beside its file does. */
#pragma once

#include "main/record/record.h"

/* In place of an id of adjustments. Those are odd, or 0. */
enum {
  ORIGIN_UNCOUNTED = 2, /* no batch of its file has it: it was never acknowledged */
  ORIGIN_UNKNOWN = 4    /* several may have it, under different adjustments */
};

/* How far a file's origins can be relied on. */
typedef enum {
  TRUST_NONE,    /* it has records that never had a run record */
  TRUST_PARTIAL, /* enough to prefer another file's record of an event, but not to drop one */
  TRUST_FULL
} Trust;

Trust trust_in_origins(const StoredRecord *stored, bool is_damaged);

/* Give it `stored`, and zero the rest. */
typedef struct {
  const StoredRecord *stored;
  size_t batch; /* none before this one reaches the latest position */
} Origins;

/* The adjustments of the record at this position. Ask in the order of the file. `number` is as in a
 * range. */
uint64_t origin_of(Origins *origins, uint64_t position, uint32_t run, uint64_t number);
