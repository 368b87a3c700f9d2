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
