/* Chooses, of the copies of a batch, the one that a merged file counts and holds. The choice looks
 * at nothing but the copies, so it is the same in any order of inputs and in any stages. */
#pragma once

#include "base/outputs.h"
#include "main/record/record.h"

typedef struct Copies Copies;

/* What the counts say of one record of an input. */
typedef enum {
  EVENT_COUNTED,    /* a chosen copy ran its event, under the same adjustments */
  EVENT_SUPERSEDED, /* one ran it under others, and the inputs have all that this one kept */
  EVENT_UNSETTLED,  /* one may have run it under others, or some of what it kept may be missing */
  EVENT_UNCOUNTED   /* none ran it */
} EventStanding;

/* The chosen copies' counts, events and doubts go into `record`, which must outlast the result. */
Copies *copies_create(RunRecord *record, const char *scratch_folder);

/* Takes NULL. */
void copies_free(Copies *copies);

/* Takes the batches of an input. A damaged one may lack some of their records. */
bool copies_add(Copies *copies, const StoredRecord *stored, bool is_damaged, Error *error);

/* Once all inputs are added. It writes a line for each chosen copy, unless `journal` is NULL. */
bool copies_choose(Copies *copies, OutputFile *journal, Error *error);

/* These two come after the choice. `number` is as in a range. */
EventStanding copies_standing(const Copies *copies, uint32_t run, uint64_t number,
                              uint64_t adjustments);

/* Whether each chosen copy lists its events. A replay lists only those that were adjusted. */
bool copies_name_all_events(const Copies *copies);
