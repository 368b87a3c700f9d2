/* The table of banks that kernels read, built over the untouched bytes of part of a batch. */
#pragma once

#include "host/io/batch.h"

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  uint32_t n_events;  /* the sound events; arrays below have one entry for each */
  uint32_t *position; /* of the event in its batch */
  Odin *odin;
  bool *out_of_sync;       /* by its sound ODIN bank */
  uint32_t *flags;         /* EventFlag bits that the container shows */
  uint32_t *present;       /* bit k: the event has a bank of RawKind k, wanted or not */
  uint32_t unknown_banks;  /* in all these events: banks of a type that LHCb does not define */
  RawBanks raw[RAW_KINDS]; /* filled for the wanted kinds */
  RawBanks errors;         /* the error banks of all detectors */
  bool has_blocks;         /* then `raw` has no `banks`: they are to be listed from these */
  RawBlocks blocks[RAW_KINDS];
  struct IndexStorage *storage;
} BankIndex;

/* Indexes events [first, first + count) of an unpacked batch, for the kinds whose bit is set in
 * `wanted`. An event whose banks are malformed is left out and reported as damage of the batch. */
void batch_index(Batch *batch, uint32_t first, uint32_t count, uint32_t wanted, BankIndex *index);

/* The same, but it leaves the banks of a packet in their blocks, for a GPU to list. */
void batch_index_blocks(Batch *batch, uint32_t first, uint32_t count, uint32_t wanted,
                        BankIndex *index);

/* One of an event's banks of a kind, in either form of index. Its offset may be missing. */
RawBank bank_index_name(const BankIndex *index, RawKind kind, uint32_t event, uint32_t number);

/* Takes a source's banks out of the table of one kind, whichever form their IDs have. */
void bank_index_drop(BankIndex *index, RawKind kind, uint16_t source);

void bank_index_free(BankIndex *index);
