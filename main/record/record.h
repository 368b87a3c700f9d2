/* The run record of an output file, in OUTPUT.json, and its journal. docs/outputs.md has both
 * formats. */
#pragma once

#include "host/io/output.h"
#include "main/record/counts.h"

/* It says what a file that is not closed means. A daemon's lacks only what was never acknowledged,
 * whereas a replay's lacks the rest of the input. */
typedef enum { WRITER_REPLAY, WRITER_DAEMON } RecordWriter;

/* What tells a file's MDF records from those of another. */
typedef struct {
  uint64_t size, records;
  uint32_t checksum; /* the sum of theirs */
} Contents;

void contents_add_records(Contents *contents, const uint8_t *records, size_t size);

/* Why the record of a merged file may be wrong. */
typedef struct {
  bool too_high; /* some events may have been counted in two different batches */
  bool too_low;  /* some inputs had no record */
  bool mixed;    /* some events that it holds may have run under other adjustments than it says */
} Doubts;

/* Those of a --route file, which has only the events with any of them. Other files have none. */
typedef struct {
  uint32_t words[ROUTING_WORDS];
} RoutingBits;

enum { ROUTING_WORD_BITS = 32, ROUTING_BITS = ROUTING_WORDS * ROUTING_WORD_BITS };

void routing_bits_set(RoutingBits *bits, uint32_t bit);
bool is_route(const RoutingBits *bits);

typedef struct {
  RecordWriter writer;
  bool closed;
  Contents contents; /* until it is closed, only the size: of what the journal covers */
  Doubts doubts;
  RunList runs;
  RoutingBits route;
  uint64_t uncounted; /* records of a merged file that none of its counted batches kept */
} RunRecord;

/* A new object with the record's keys. */
json_t *run_record_json(const RunRecord *record);

/* Appends the journal's lines for a batch, which ends `size` bytes into the file. */
void journal_print(Buffer *text, const RunList *batch, uint64_t size);

/* The same for a merged file, which has no place for a batch. It takes `events` over, which may be
 * NULL. `runs` has the batch's adjustments. */
void journal_print_chosen(Buffer *text, const RunCounts *counts, const RunList *runs,
                          json_t *events, bool is_incomplete);

/* A line of a journal, or an entry of a record that has none. */
typedef struct {
  RunCounts counts;
  uint64_t end;                 /* of its records in the file; 0 if that is not known */
  size_t first_range, n_ranges; /* of its events, in order; none if it lists none */
  bool is_incomplete;           /* it was merged from files that may have lacked some records */
} StoredBatch;

/* What lies beside an output file. */
typedef struct {
  bool found; /* false for a file that no trigger wrote, or one of release 0.2.0 or earlier */
  RunRecord record;
  Buffer batches;           /* StoredBatch, whose counts add up to the record's */
  EventRanges batch_ranges; /* theirs, one batch after another */
  bool names_all_events;    /* in its ranges, as a daemon's journal does */
} StoredRecord;

size_t stored_batch_count(const StoredRecord *stored);
const StoredBatch *stored_batch_at(const StoredRecord *stored, size_t index);

/* Reads the record, and its journal if there is one. Fails if either is damaged. Call
 * stored_record_free() in any case. */
bool stored_record_read(StoredRecord *stored, const char *output, Error *error);
void stored_record_free(StoredRecord *stored);

/* The same from the two texts. `journal` may be empty. */
bool stored_record_parse(StoredRecord *stored, const Buffer *json, const Buffer *journal,
                         Error *error);

/* Fails, with the reason, unless a file of this size can hold all that its writer had for it. */
bool run_record_check_size(const RunRecord *record, uint64_t size, Error *error);

/* Fails unless these are the records that a closed file was closed with. */
bool run_record_check_contents(const RunRecord *record, const Contents *found, Error *error);
