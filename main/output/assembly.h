/* Makes the output records of a stream: the input's banks, then those of the trigger. */
#pragma once

#include "host/io/luminosity.h"
#include "host/io/output.h"
#include "main/output/objects.h"

typedef struct {
  bool keep_all, keep_old_reports, join_trains;
  bool checksum, no_checksum;
  const char *compress; /* a codec's name; may be NULL */
} OutputOptions;

/* What a trigger writes. It is read-only, and shared by its streams. */
typedef struct {
  const Sequence *sequence;
  OutputOptions options;
  DecisionKeys keys;
  Shape *shapes;        /* for each table: what the stream fetches of its accepted candidates */
  ObjectPlan **objects; /* for each table; NULL unless it makes objects of HltSelReports */
  LuminosityLayout *luminosity; /* NULL unless a line has luminosity counters */
  const Codec *codec;           /* NULL for no compression */
} OutputPlan;

OutputPlan *output_plan_create(const Sequence *sequence, const OutputOptions *options,
                               Error *error);
void output_plan_destroy(OutputPlan *plan);

typedef struct {
  const OutputPlan *plan;
  ObjectBuilder builder;
  Buffer incomplete; /* for each line: its candidates are not in the event's report */
  Buffer crossings;  /* the batch's events that belong to trains, if those are joined */
  Buffer spare;
} Assembler;

void assembler_open(Assembler *assembler, const OutputPlan *plan);
void assembler_close(Assembler *assembler);

typedef struct {
  const Batch *batch;
  uint32_t position; /* in the batch */
  const Results *results;
  uint32_t event; /* in the results */
} DecidedEvent;

/* Appends the event's record, if it is to be written. Returns false if its candidates were too many
 * for HltSelReports; their lines are then marked in HltDecReports. */
bool assemble_event(Assembler *assembler, const DecidedEvent *decided, Buffer *records);

/* Ends a batch: joins trains, compresses and adds checksums, as the options say. */
void assemble_batch(Assembler *assembler, Buffer *records);
