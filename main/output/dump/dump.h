/* --dump: reconstructed objects and decisions as CSV. Streams make the text, and the event loop
 * writes it in input order. */
#pragma once

#include "host/io/batch.h"
#include "main/cli/options.h"
#include "main/output/shown.h"

/* A file with a line for each row of the table that the sequence shows of a type. */
typedef struct {
  const char *name, *columns; /* the columns after `event` */
  const char *type;
  void (*print_row)(Buffer *text, EventView view, uint32_t row);
} DumpFile;

enum { OBJECT_FILES = 11 };
extern const DumpFile object_files[OBJECT_FILES];

/* A cell of text, quoted if it has a comma, a quote or a line break. An apostrophe comes before
 * text that a spreadsheet would take for a formula. */
void print_csv_text(Buffer *text, const char *cell);

/* --dump-table: any table, with a line for each row and the columns that its type declares. */
void print_table_columns(Buffer *text, const TableType *type);
void print_table_rows(Buffer *text, const TableType *type, const Table *table, uint32_t event,
                      uint64_t event_number);

/* What to dump. It is read-only, and shared by the streams. */
typedef struct {
  const Sequence *sequence;
  const char *folder, *rows; /* of --dump and --dump-rows; at least one is NULL */
  int *tables;               /* those of --dump-table */
  size_t n_tables, n_files;
} DumpPlan;

/* --dump-rows: the start of its one file, and an event of it. */
void print_rows_header(Buffer *text, const DumpPlan *plan);
void dump_rows(const DumpPlan *plan, Buffer *bytes, const Results *results, uint32_t event,
               Batch *batch, uint32_t position);

/* The caller frees `tables`, even if it fails. */
bool dump_plan_open(DumpPlan *plan, const Sequence *sequence, const char *folder, const char *rows,
                    Texts tables, Error *error);

/* `texts` has a buffer for each of the plan's files. `position` is the event's in its batch. */
void dump_event(const DumpPlan *plan, Buffer *texts, const Results *results, uint32_t event,
                Batch *batch, uint32_t position);

/* Makes the folder if need be, and starts each of `files` with its header. */
bool dump_files_open(const DumpPlan *plan, Outputs *outputs, OutputFile **files, Error *error);
