/* What index.c and index_blocks.c share. */
#pragma once

#include "host/io/index.h"

enum { N_WALKS = 4 };

/* There is a table for each kind, and one of error banks. */
enum { ERRORS = RAW_KINDS, N_TABLES };

struct IndexStorage {
  Buffer walked[N_WALKS], runs[N_WALKS];
  Buffer position, odin, out_of_sync, flags, present;
  Buffer banks[N_TABLES], first[N_TABLES];
  Buffer blocks[RAW_KINDS], tallies, scattered_errors;
};

/* What the banks of one event add up to. */
typedef struct {
  uint32_t present;
  uint32_t n_odin, n_errors, n_unknown;
  Bank odin;
} Tally;

void begin_index(BankIndex *index, uint32_t count);

/* Adds an event to all but the tables. */
void keep_event(BankIndex *index, uint32_t position, const Tally *tally);

/* bank_index_drop(), for an index of blocks. */
void drop_blocks(BankIndex *index, RawKind kind, uint16_t source);
