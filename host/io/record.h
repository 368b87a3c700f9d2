/* The header of an MDF record. */
#pragma once

#include "host/io/checksum.h"

/* Limits on what is read. An event of LHCb has about 100 kB, and a packet up to 3 GB. */
#define MAX_EVENT_SIZE ((size_t)64 << 20)
#define MAX_PACKET_SIZE ((size_t)UINT32_MAX)

/* Version 3, as it is in a file. Every version has the fields up to `spare`. */
typedef struct {
  uint32_t size[3]; /* of header and stored body, three times */
  uint32_t checksum;
  uint8_t compression; /* bits 0-3: the level, 0 for none */
  uint8_t layout;      /* bits 4-7: the version; bits 0-3: the words after `spare` */
  uint8_t body_type, spare;
  uint32_t trigger_mask[4];
  uint32_t run, orbit, bunch;
} RecordHeader;

enum {
  SHORTEST_HEADER_SIZE = offsetof(RecordHeader, trigger_mask),
  LAYOUT_VERSION_3 = 0x37,
  BODY_BANKS = 1,
  BODY_PACKET = 2,
};

/* What the header says. */
typedef struct {
  uint32_t size, header_size, checksum;
  bool compressed, holds_packet;
} Record;

/* These three read SHORTEST_HEADER_SIZE bytes. */

/* The three sizes agree: the bytes are meant as a header, though it may be faulty. */
bool record_sizes_agree(const uint8_t *bytes);
bool record_parse(const uint8_t *bytes, Record *record, Error *error);

/* A stricter test than record_parse(), for finding the next record among damaged bytes. */
bool record_starts_here(const uint8_t *bytes);

/* The run number in a whole record's header; 0 if it has none. */
uint32_t record_run(const uint8_t *bytes, const Record *record);

/* The bytes that a record's checksum covers. */
ChecksumJob record_checksum_job(const uint8_t *bytes, size_t size);

bool record_check_checksum(const Record *record, uint32_t computed, Error *error);
