/* Joins the records of a time-alignment train into one, which starts with a TAEHeader bank. */
#pragma once

#include "host/io/banks.h"

/* An entry of the TAEHeader bank. The offset counts from the end of that bank. */
typedef struct {
  int32_t crossing;
  uint32_t offset, size;
} TrainEntry;

/* An event of a train, and its uncompressed record. */
typedef struct {
  size_t record;     /* its offset */
  uint32_t position; /* in the batch */
  bool first, central;
  bool kept; /* it is to be written even outside a train */
} TrainMember;

static inline UNUSED bool odin_in_train(const Odin *odin) {
  return odin->tae_window || odin->tae_first || odin->tae_central;
}

/* Appends `records` to `out`, with each whole train of which some crossing is kept as one record.
 * Of the other crossings, only those that are kept remain. */
void records_join_trains(const Buffer *records, const TrainMember *crossings, size_t n_crossings,
                         Buffer *out);
