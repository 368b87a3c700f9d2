/* --dump: reconstructed objects and decisions as CSV. Streams make the text, and the event loop
 * writes it in input order. */
#pragma once

#include "main/output/shown.h"

/* A file with a line for each row of a product. */
typedef struct {
  const char *name, *columns; /* the columns after `event` */
  ProductKind product;
  void (*print_row)(Buffer *text, const EventView *view, uint32_t row);
} DumpFile;

extern const DumpFile velo_hits_dump, ut_hits_dump, scifi_hits_dump;
extern const DumpFile velo_tracks_dump, scifi_seeds_dump, long_tracks_dump, downstream_tracks_dump,
    pvs_dump;
extern const DumpFile muon_hits_dump, ecal_digits_dump, plume_channels_dump;

/* A cell of text, quoted if it has a comma, a quote or a line break. An apostrophe comes before
 * text that a spreadsheet would take for a formula. */
void print_csv_text(Buffer *text, const char *cell);

/* --dump-table: any table, with a line for each row and the columns that its type declares. */
void print_table_columns(Buffer *text, const TableType *type);
void print_table_rows(Buffer *text, const TableType *type, const Table *table, uint32_t event,
                      uint64_t event_number);

/* The text of some events, for every file. */
typedef struct DumpText DumpText;

DumpText *dump_text_create(const Trigger *trigger);
void dump_text_clear(DumpText *text);
void dump_text_destroy(DumpText *text);

/* `candidates` has the event's decision for each line. */
void dump_event(DumpText *text, const Trigger *trigger, const Conditions *conditions,
                const Results *results, uint32_t event, const uint8_t *candidates);

typedef struct DumpFolder DumpFolder;

/* Makes the folder if need be, and starts every file with its header. */
DumpFolder *dump_folder_open(Outputs *outputs, const Trigger *trigger, Error *error);
bool dump_folder_write(DumpFolder *folder, const DumpText *text, Error *error);
void dump_folder_close(DumpFolder *folder);
