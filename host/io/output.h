/* Builds MDF records. */
#pragma once

#include "host/io/batch.h"
#include "host/io/compression.h"
#include "host/io/reports.h"

enum { ROUTING_WORDS = 3 };

/* The first words of HltDecReports. LHCb finds the names of the lines by the first, and the
 * configuration by the second. */
typedef struct {
  uint32_t encoding_key, tck;
} DecisionKeys;

/* A record is begun, has banks appended, and is finished. This returns its offset in `out`.
 * Without routing bits (NULL) the trigger mask is all ones, as in untriggered data. */
size_t record_begin(Buffer *out, const Odin *odin, const uint32_t routing_bits[3]);

/* Adds HltDecReports. Each line has one byte in `candidates`: 0 if it rejected, else its number of
 * candidates (1 for a line that selects whole events). It has another in `incomplete`: whether
 * HltSelReports lacks its candidates. */
void record_add_decisions(Buffer *out, DecisionKeys keys, const uint8_t *candidates,
                          const uint8_t *incomplete, uint32_t n_lines);

/* Adds HltRoutingBits. */
void record_add_routing_bits(Buffer *out, const uint32_t routing_bits[3]);

/* Writes the record's size. Its checksum is 0, which means none. */
void record_finish(Buffer *out, size_t record);

/* Appends the finished records to `out`, each compressed if that makes it smaller. */
void records_compress(const Buffer *records, const Codec *codec, Buffer *out);

/* Fills in the checksums of the finished records that make up `out`, several at a time. */
void records_add_checksums(Buffer *out);

/* HltDecReports, read back. */
typedef struct {
  DecisionKeys keys;
  uint32_t n_lines;
  const uint8_t *reports;
} Decisions;

/* Returns false if the bank is not HLT1's HltDecReports, of version 3. */
bool decisions_open(const Bank *bank, Decisions *decisions);

/* Whether the line of a report accepted. `*line` gets its number, from 0. */
bool decisions_accepted(const Decisions *decisions, uint32_t report, uint32_t *line);
bool decisions_incomplete(const Decisions *decisions, uint32_t report);
