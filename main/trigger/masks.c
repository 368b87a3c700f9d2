#include "main/trigger/masks.h"

#include "device/model/ecal_geometry.h"
#include "device/model/muon_geometry.h"
#include "device/model/plume.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/conditions/conditions.h"
#include "host/io/sources.h"

#include <stdlib.h>

/* Packed banks name their cards themselves, so the geometry does not list their sources. */
enum { ECAL_PACKED_BANKS = 28, FIRST_PLUME_SOURCE = 0x5001 };

/* The conditions that hold each kind's cabling, if it can vary. */
static const char *const cabling_types[RAW_KINDS] = {[RAW_UT] = "UtGeometry",
                                                     [RAW_SCIFI] = "SciFiGeometry",
                                                     [RAW_MUON] = "MuonGeometry",
                                                     [RAW_ECAL] = "EcalGeometry"};

static bool ecal_has_board(const EcalGeometry *ecal, uint32_t board) {
  if (!ecal->has_sources) return board < ECAL_PACKED_BANKS;
  for (int slot = 0; slot < ECAL_SOURCE_SLOTS; slot++)
    if (ecal->card_of_slot[board][slot] < ecal->n_cards) return true;
  return false;
}

static bool source_exists(RawKind kind, uint16_t source, const void *cabling) {
  if (!source_is_of_kind(kind, source)) return false;
  const uint32_t board = source_board(kind, source);
  switch (kind) {
  case RAW_UT: return board < UT_MAX_BOARDS && ((const UtGeometry *)cabling)->board_exists[board];
  case RAW_SCIFI: return scifi_bank_row(cabling, source) != SCIFI_NO_BANK;
  case RAW_MUON: return board < ((const MuonGeometry *)cabling)->n_banks;
  case RAW_ECAL: return ecal_has_board(cabling, board);
  case RAW_PLUME: return board - FIRST_PLUME_SOURCE < PLUME_BOARDS;
  default: return board < VELO_SENSORS / 2;
  }
}

static bool check_kind(const Sequence *sequence, RawKind kind, const Geometry *geometry,
                       Error *error) {
  void *cabling = NULL;
  bool ok = true;
  for (size_t i = 0; ok && i < sequence->n_masked; i++) {
    if (sequence->masked[i].kind != kind) continue;
    if (!cabling && cabling_types[kind]) {
      cabling = condition_build(cabling_types[kind], geometry, NULL, error);
      if (!cabling) return false;
    }
    const uint16_t source = sequence->masked[i].source;
    ok = source_exists(kind, source, cabling) ||
         FAIL(error, "there is no such source as %s:%u (%#x) in %s", raw_kind_name(kind), source,
              source, geometry->folder ? geometry->folder : "the built-in detector");
  }
  free(cabling);
  return ok;
}

bool masks_check(const Sequence *sequence, const Geometry *geometry, Error *error) {
  for (RawKind kind = 0; kind < RAW_KINDS; kind++)
    if (!check_kind(sequence, kind, geometry, error)) return FAIL_IN(error, "masked_sources");
  return true;
}
