/* Raw banks: their header, their types, and the walk along the banks of an event. */
#pragma once

#include "base/buffer.h"
#include "device/model/raw.h"

/* A bank is a header (u16 magic, u16 length with the header, u8 type, u8 version, u16 source), a
 * payload, and padding to a whole word. */
enum {
  BANK_MAGIC = 0xCBCB,
  BANK_HEADER_SIZE = 8,
  BANK_MAX_PAYLOAD = UINT16_MAX - BANK_HEADER_SIZE,
  MAX_EVENT_BANKS = 100000, /* LHCb has about 1300, and a packet can hold 65535 */
};

typedef enum {
  BANK_RICH = 9,
  BANK_MUON = 13,
  BANK_DAQ = 15,
  BANK_ODIN = 16,
  BANK_DECISIONS = 17,
  BANK_ECAL_PACKED = 21,
  BANK_HCAL_PACKED = 22,
  BANK_VELO_ERROR = 29,
  BANK_TRUE_CHAIN = 31,
  BANK_TRUE_PARTICLES = 32,
  BANK_TRUE_VERTICES = 33,
  BANK_ECAL_PACKED_ERROR = 34,
  BANK_HCAL_PACKED_ERROR = 35,
  BANK_TAE_HEADER = 48,
  BANK_ROUTING_BITS = 53,
  BANK_SELECTIONS = 54,
  BANK_LUMINOSITY = 56,
  BANK_VELO_PIXELS = 63,
  BANK_SCIFI = 64,
  BANK_UT = 66,
  BANK_VELO_CLUSTERS = 73,
  BANK_CALO = 77,
  BANK_CALO_ERROR = 78,
  BANK_RICH_ERROR = 81,
  BANK_PLUME = 84,
  BANK_PLUME_ERROR = 86,
  BANK_SCIFI_ERROR = 88,
} BankType;

/* In Run 3, bits 11 to 15 of a source ID name the subsystem. In older simulation they are 0. */
enum { SUBSYSTEM_SHIFT = 11, SUBSYSTEM_ECAL = 11 };

typedef struct {
  const uint8_t *payload;
  uint16_t size, source;
  uint8_t type, version;
} Bank;

/* What a bank is to the trigger: a RawKind, or one of these. */
enum { ROLE_ODIN = RAW_KINDS, ROLE_ERROR, ROLE_CARRIED, ROLE_UNKNOWN };
unsigned bank_role(uint8_t type, uint16_t source);

/* Those of ROLE_ERROR, and those that are decoded all the same. */
bool bank_is_error(uint8_t type);

/* LHCb's name for a type, such as "VPRetinaCluster"; "retired" for a detector of Runs 1 and 2, and
 * "unknown" for a number that LHCb does not define. */
const char *bank_type_name(uint8_t type);

static inline UNUSED size_t pad_to_word(size_t size) { return (size + 3) & ~(size_t)3; }

/* Reads the bank at `*offset` of an event's bytes and steps past it. Returns false, without moving,
 * at the end of the event or at a malformed bank. */
bool bank_next(const uint8_t *body, size_t size, size_t *offset, Bank *bank);

/* Fails with the place and the cause if the banks do not fill the event's bytes exactly, or are
 * too many. */
bool banks_check(const uint8_t *body, size_t size, Error *error);

void bank_append(Buffer *out, const Bank *bank);

/* Cuts a long payload into banks like `first`, whose source IDs count up from its own. */
void bank_append_pieces(Buffer *out, const Buffer *payload, size_t piece_size, Bank first);

/* For a caller that appends the payload itself, in whole words. */
void bank_append_header(Buffer *out, const Bank *bank);
