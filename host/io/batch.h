/* A batch of raw events on its way from a source, through a stream, to a sink.
 *
 * The source only frames records. The work that grows with the data (checksums, decompression,
 * walking the banks) is left to batch_unpack() and batch_index(), which the streams call. */
#pragma once

#include "host/io/banks.h"

typedef struct Batch Batch;

Batch *batch_create(void);
void batch_destroy(Batch *batch);

/* Drops the events and the damage, and keeps the memory. */
void batch_clear(Batch *batch);

/* Verifies checksums and decompresses. Records that fail are dropped and reported as damage.
 * A second call does nothing. */
void batch_unpack(Batch *batch);

/* The number of events. It can fall in batch_unpack(), or rise there if a record holds a whole
 * time-alignment train. */
uint32_t batch_size(const Batch *batch);

/* The run that the events belong to; 0 if none of them says. */
uint32_t batch_run(const Batch *batch);
bool batch_has_run(const Batch *batch);

/* The configuration that ODIN asks for; 0 if no event says. */
uint32_t batch_tck(const Batch *batch);

/* The memory that an unpacked batch's events lie in. A batch knows of borrowed memory only if it is
 * told, after it was filled. */
Pinnable batch_memory(Batch *batch);
void batch_set_lender(Batch *batch, Pinnable lender);

/* Exchanges the contents of two batches. */
void batch_swap(Batch *one, Batch *other);

/* Appends a copy of an event of an unpacked batch to another batch, which is empty or was filled in
 * this way, and which stays unpacked. */
void batch_copy_event(Batch *to, const Batch *from, uint32_t event);

/* An event of an unpacked batch as the body of an MDF record: its banks, in input order. */
size_t batch_event_size(const Batch *batch, uint32_t event);
void batch_append_banks(const Batch *batch, uint32_t event, Buffer *out);

/* The name of the file that an event came from. */
const char *batch_event_file(const Batch *batch, uint32_t event);

/* Where an event came from, for messages: "run1.mdf, byte 349460". */
void batch_describe_event(const Batch *batch, uint32_t event, char *text, size_t size);

/* Damage found so far in the input that this batch covers, each as "file, byte N: cause". */
uint32_t batch_damage_count(const Batch *batch);
const char *batch_damage(const Batch *batch, uint32_t index);

/* Adds a fault that the caller found in an event to the damage. */
void batch_report(Batch *batch, uint32_t event, const char *cause);

/* Calls `visit` for every bank of an event in input order, until it returns false. Returns false if
 * the event's banks are malformed. */
typedef bool BankVisitor(const Bank *bank, void *context);
bool batch_visit_banks(const Batch *batch, uint32_t event, BankVisitor *visit, void *context);
