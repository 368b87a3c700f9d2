#include "host/io/sources.h"

#include "device/model/ut_geometry.h"
#include "host/io/banks.h"

enum { VELO_PAIR_BITS = 0x1FF, MUON_BOARD_BITS = 0xFF, NUMBER_BITS = (1 << SUBSYSTEM_SHIFT) - 1 };

/* Those of sides A and C, for a detector that has two. */
static const uint8_t subsystems[RAW_KINDS][2] = {[RAW_VELO_CLUSTERS] = {2, 3},
                                                 [RAW_VELO_PIXELS] = {2, 3},
                                                 [RAW_UT] = {5, 6},
                                                 [RAW_SCIFI] = {7, 8},
                                                 [RAW_MUON] = {13, 14},
                                                 [RAW_PLUME] = {10, 10},
                                                 [RAW_ECAL] = {SUBSYSTEM_ECAL, SUBSYSTEM_ECAL}};

static bool is_plain(uint16_t source) { return source >> SUBSYSTEM_SHIFT == 0; }

bool source_is_of_kind(RawKind kind, uint16_t source) {
  const unsigned subsystem = source >> SUBSYSTEM_SHIFT;
  return is_plain(source) || subsystem == subsystems[kind][0] || subsystem == subsystems[kind][1];
}

uint32_t source_board(RawKind kind, uint16_t source) {
  switch (kind) {
  case RAW_VELO_CLUSTERS:
  case RAW_VELO_PIXELS: return is_plain(source) ? source / 2u : source & VELO_PAIR_BITS;
  case RAW_UT: return ut_board(source);
  case RAW_MUON: return is_plain(source) ? source : source & MUON_BOARD_BITS;
  case RAW_ECAL: return source & NUMBER_BITS;
  default: return source; /* only the whole ID names the board */
  }
}

bool sources_overlap(RawKind kind, uint16_t one, uint16_t other) {
  if (is_plain(one) && is_plain(other)) return one == other;
  return source_board(kind, one) == source_board(kind, other);
}

uint32_t error_bank_kinds(uint8_t type, uint16_t source) {
  enum { PLAIN_SOURCES = 256 }; /* of any detector that is decoded */
  uint32_t of_source = 0;
  for (RawKind kind = 0; kind < RAW_KINDS; kind++)
    of_source |= (uint32_t)source_is_of_kind(kind, source) << kind;
  switch (type) {
  case BANK_VELO_ERROR: return 1U << RAW_VELO_CLUSTERS | 1U << RAW_VELO_PIXELS;
  case UT_ERROR_TYPE: return 1U << RAW_UT;
  case BANK_SCIFI_ERROR: return 1U << RAW_SCIFI;
  case MUON_ERROR_TYPE: return 1U << RAW_MUON;
  case BANK_ECAL_PACKED_ERROR: return 1U << RAW_ECAL;
  case BANK_CALO_ERROR: return of_source & 1U << RAW_ECAL;
  case BANK_PLUME_ERROR: return 1U << RAW_PLUME;
  case BANK_HCAL_PACKED_ERROR:
  case BANK_RICH_ERROR: return 0;
  default: return is_plain(source) && source >= PLAIN_SOURCES ? 0 : of_source;
  }
}
