/* Decides which MDF records of a merge's inputs are kept: none twice, and of a batch that ran more
 * than once only those of the copy that is counted. */
#pragma once

#include "main/record/merge_inputs.h"
#include "main/record/merged.h"
#include "main/record/origins.h"
#include "main/record/sorter.h"

/* One MDF record of an input. */
typedef struct {
  uint64_t event, hash, position;
  uint64_t identity;    /* a hash of the input banks and of the TCK */
  uint64_t number;      /* of the event, as in a range */
  uint64_t adjustments; /* their id, or what else origin_of() gives */
  uint32_t run, size, file;
  uint32_t checksum;
} MergeEntry;

typedef struct Distinct Distinct;

/* `inputs` and `side_files` must outlast the result. */
Distinct *distinct_create(MergeInputs *inputs, MergedRecord *side_files,
                          const char *scratch_folder);

/* Takes NULL. */
void distinct_free(Distinct *distinct);

bool distinct_add(Distinct *distinct, const MergeEntry *entry, Error *error);

/* Until this is called, a file has TRUST_NONE. */
void distinct_trust(Distinct *distinct, uint32_t file, Trust trust);

/* Once `side_files` has all inputs: gives `take` each entry that is kept, in (run, event) order. */
bool distinct_drain(Distinct *distinct, SortedItemTaker *take, void *context, Error *error);
