/* Which readout sources degraded events, why, and how often. */
#pragma once

#include "host/io/index.h"
#include "stream/events.h"

#include <jansson.h>

/* Beside the decoders' causes. */
enum { FAULT_ERROR_BANK = FAULT_CAUSES };

typedef struct {
  uint8_t kind; /* a RawKind; RAW_KINDS for an error bank that does not say whose it is */
  uint8_t cause;
  uint16_t source;
  uint64_t events;
  uint64_t physics_crossings; /* among those; not counted for error banks */
} FaultySource;

/* In order of kind, source and cause. Zero-initialise it. */
typedef struct {
  Buffer entries;
} FaultySources;

size_t faulty_count(const FaultySources *list);
const FaultySource *faulty_at(const FaultySources *list, size_t index);
void faulty_add_all(FaultySources *list, const FaultySources *other);

/* Counts the faults of one of `results`' events, whose banks `index` has. Error banks count only if
 * the sequence would have read their source. Returns whether any data were left out. */
bool faulty_add_event(FaultySources *list, const Sequence *sequence, const BankIndex *index,
                      const Results *results, uint32_t event);

/* As masked_sources takes it: "scifi:20". */
typedef struct {
  char text[32];
} SourceName;
SourceName faulty_source_name(const FaultySource *entry);

const char *faulty_cause_name(const FaultySource *entry);

/* The events, by source and then by cause. */
json_t *faulty_json(const FaultySources *list);
