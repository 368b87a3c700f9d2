/* --tuple LINE: the variables of every row that a line judges, and how far each gets through the
 * line's cuts. The tables come to the host whole, and the cuts run there again. */
#pragma once

#include "host/io/batch.h"
#include "main/output/tuple_plan.h"
#include "stream/events.h"

/* The plan of tuple_plan.h, with each line's flow of signal_flow.h. */
TuplePlan *tuples_create(const Sequence *sequence, Texts lines, bool *wanted, Error *error);
void tuples_destroy(TuplePlan *plan);

/* The rows and the cut flows of some events. */
typedef struct TupleText TupleText;

TupleText *tuple_text_create(const TuplePlan *plan);
void tuple_text_clear(TupleText *text);
void tuple_text_destroy(TupleText *text);

/* `position` is the event's place in the batch. Unreadable truth is reported as its damage. */
void tuple_event(TupleText *text, const Results *results, uint32_t event, Batch *batch,
                 uint32_t position);

/* FOLDER/LINE.csv, LINE.cutflow.csv and LINE.signal.cutflow.csv, for each line. */
typedef struct TupleFiles TupleFiles;

TupleFiles *tuple_files_open(Outputs *outputs, const TuplePlan *plan, const char *folder,
                             Error *error);
bool tuple_files_write(TupleFiles *files, const TupleText *text, Error *error);

/* Writes the cut flows. */
bool tuple_files_finish(TupleFiles *files, Error *error);
void tuple_files_close(TupleFiles *files);
