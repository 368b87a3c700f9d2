/* Cuts MDF and MEP files into batches. */
#pragma once

#include "host/io/batch.h"
#include "host/io/shard.h"

typedef struct Reader Reader;

/* Each path is an MDF file, a MEP file, a text file that lists such files, or "-" for standard
 * input. Files are opened as their turn comes; one that is missing or unreadable then counts as
 * damage. Fails only if none of the files can be opened. */
Reader *reader_open(const char *const *paths, size_t n_paths, Error *error);

/* Reads MDF records or MEPs that are already in memory, without a copy: the bytes must stay until
 * the reader is closed and its batches are cleared or refilled. `name` is for messages. */
Reader *reader_open_memory(const uint8_t *bytes, size_t size, const char *name);

/* Has the reader see a change of TCK among compressed records too, by decompressing each. */
void reader_mind_tck(Reader *reader);

/* Keeps a new reader of files to shard "I/N" of them. */
bool reader_choose_shard(Reader *reader, const char *text, Error *error);
const Shard *reader_shard(const Reader *reader);

/* The input files, with lists expanded. */
const FileList *reader_files(const Reader *reader);

/* Empties the batch and fills it with up to `max_events` events of one run, or with a few more if
 * that keeps a time-alignment train whole. After damage, reading
 * goes on from the next sound record. Returns false at the end of the input, when the batch has
 * neither events nor damage. */
bool reader_next(Reader *reader, Batch *batch, uint32_t max_events);

/* The share of the input read so far, from 0 to 1; negative if its size is unknown. */
double reader_progress(const Reader *reader);

/* What has been read so far. Records are counted before they are verified. */
typedef struct {
  uint64_t records, compressed_records, checksummed_records, packets;
} ReaderCounts;
ReaderCounts reader_counts(const Reader *reader);

/* Likewise for one of the files. */
typedef struct {
  uint64_t records;
  uint32_t checksum_sum;
} FileCounts;
FileCounts reader_file_counts(const Reader *reader, size_t index);

void reader_close(Reader *reader);
