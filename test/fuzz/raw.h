/* What the targets for MDF and MEP share. */
#pragma once

#include "host/io/batch.h"
#include "test/fuzz/fuzz.h"

/* What a file holds, in a form that does not depend on the container or the batches. */
typedef struct {
  uint64_t n_events, n_faults;
  uint64_t hash; /* of the sound events' banks, in order */
} Contents;

/* Reads any bytes, and checks that:
 * - records, packets and damage cover the input, and each gives events or a message;
 * - the table of banks says what a plain walk along the banks says;
 * - the result is the same from memory and from a file, in large batches and in small ones. */
Contents read_and_check(const uint8_t *bytes, size_t size);

/* Only reads them. */
Contents contents_of(const uint8_t *bytes, size_t size);

/* For seeds: appends the record of a small event with a bank of each role. */
void add_event(Buffer *records, Odin odin);

/* Appends a production packet with the events of these records. */
void add_packet(Buffer *out, const Buffer *records);

/* Appends a record that holds a packet of the prototype layout. */
void add_prototype_packet(Buffer *out, uint16_t n_events);

/* A crossing of a time-alignment train of three. */
Odin train_crossing(unsigned place);
