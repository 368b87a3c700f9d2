/* An MDF file that the trigger writes, with its side files. Until it is closed, its record says so
 * and its counts are in the journal. A pipe or a device has no side files. */
#pragma once

#include "base/outputs.h"
#include "host/io/luminosity.h"
#include "main/record/record.h"
#include "stream/sequence.h"

/* For json_dumps(). Nine digits keep a float. */
#define SIDE_FILE_LAYOUT (JSON_INDENT(1) | JSON_REAL_PRECISION(9))

typedef struct {
  OutputFile *events;
  OutputFile *yaml, *json; /* NULL for a pipe or a device */
  OutputFile *journal;     /* also NULL while the file is the hidden successor of another */
  json_t *tables;          /* LHCb's, which share a file with the record */
  RunRecord record;        /* of the batches that are committed */
  Contents written;        /* those, and the batch that is being written */
  RunList batch;
} RecordedFile;

/* Adds the files to `outputs`. Call recorded_file_free() even if it fails. */
bool recorded_file_open(RecordedFile *file, Outputs *outputs, const char *path, RoutingBits route,
                        const Sequence *sequence, RecordWriter writer, Error *error);
void recorded_file_free(RecordedFile *file);

/* Adds MDF records to the present batch, with the counts of the events that they were chosen from.
 */
bool recorded_file_write(RecordedFile *file, const Buffer *records, const RunList *counts,
                         Error *error);

/* Ends the batch. For a daemon, it returns once the batch and its counts are on the disk, under
 * their names. */
bool recorded_file_commit(RecordedFile *file, Error *error);

/* Drops a batch that was not committed, and writes the record as closed. It takes effect in
 * outputs_finish(). */
bool recorded_file_close(RecordedFile *file, Error *error);

/* For other events that take the name of a trigger's output: has the set remove its side files. */
bool remove_stale_record(Outputs *outputs, const char *path, Error *error);

/* Writes a record, before LHCb's tables, in place of what the file held. `tables` may be NULL. */
bool write_record(OutputFile *file, json_t *tables, const RunRecord *record, Error *error);

/* The layout of luminosity counters, under the keys that the sequence gives it. */
LuminosityLayout *luminosity_layout_of(const Sequence *sequence);
