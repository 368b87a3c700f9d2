#include "main/alarms/roster.h"

#include "device/model/ecal_geometry.h"
#include "device/model/plume.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/io/sources.h"

#include <stdlib.h>

/* Packed banks name their cards themselves, so the geometry does not list their sources. */
enum { ECAL_PACKED_BANKS = 28, FIRST_PLUME_SOURCE = 0x5001 };
enum { VELO_PAIRED_VERSION = 4 };

static const RawKind kinds[WATCHED_DETECTORS] = {RAW_VELO_CLUSTERS, RAW_UT, RAW_SCIFI, RAW_MUON,
                                                 RAW_ECAL};

const char *cabling_type(RawKind kind) {
  static const char *const types[RAW_KINDS] = {[RAW_UT] = "UtGeometry",
                                               [RAW_SCIFI] = "SciFiGeometry",
                                               [RAW_MUON] = "MuonGeometry",
                                               [RAW_ECAL] = "EcalGeometry"};
  return types[kind];
}

static bool ecal_has_board(const EcalGeometry *ecal, uint32_t board) {
  if (!ecal->has_sources) return board < ECAL_PACKED_BANKS;
  for (int slot = 0; slot < ECAL_SOURCE_SLOTS; slot++)
    if (ecal->card_of_slot[board][slot] < ecal->n_cards) return true;
  return false;
}

bool source_exists(RawKind kind, uint16_t source, const void *cabling) {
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

static uint16_t source_at(const Roster *roster, MaskedDetector detector, uint32_t place) {
  return (uint16_t)(detector == MASKED_SCIFI ? roster->scifi->source_of_row[place] : place);
}

/* The built-in ECal lacks the last of LHCb's packed banks. */
static bool is_cabled(const Roster *roster, MaskedDetector detector, const void *geometry,
                      uint32_t place) {
  if (detector == MASKED_VELO) {
    const uint32_t station = place / (2 * VELO_MODULE_SENSORS);
    return place < VELO_SENSORS &&
           !(((const VeloGeometry *)geometry)->incomplete_stations >> station & 1);
  }
  if (detector == MASKED_SCIFI) return place < roster->scifi->n_banks;
  if (detector == MASKED_ECAL && !((const EcalGeometry *)geometry)->has_sources)
    return place < ECAL_PACKED_BANKS - 1;
  return source_exists(kinds[detector], (uint16_t)place, geometry);
}

/* By board, since a mask of one VELO sensor takes out a bank of two. */
static bool is_excused(const Sequence *sequence, RawKind kind, uint16_t source) {
  for (const MaskedSource *m = sequence->masked; m < sequence->masked + sequence->n_masked; m++)
    if ((m->kind == RAW_VELO_PIXELS ? RAW_VELO_CLUSTERS : m->kind) == kind &&
        source_board(kind, m->source) == source_board(kind, source))
      return true;
  return false;
}

Roster roster_of(const Sequence *sequence, const ConditionSet *conditions) {
  const uint32_t preferred = sequence_preferred_banks(sequence, RAW_VELO_PIXELS);
  Roster roster = {.scifi = condition_of(conditions, "SciFiGeometry"),
                   .prefers_clusters = preferred >> RAW_VELO_CLUSTERS & 1};
  for (MaskedDetector d = 0; d < (int)WATCHED_DETECTORS; d++) {
    const void *geometry =
        condition_of(conditions, d == MASKED_VELO ? "VeloGeometry" : cabling_type(kinds[d]));
    if (!geometry || !(sequence_banks(sequence) >> kinds[d] & 1)) continue;
    for (uint32_t place = 0; place < SOURCE_PLACES; place++) {
      roster.expected[d][place] = is_cabled(&roster, d, geometry, place) &&
                                  !is_excused(sequence, kinds[d], source_at(&roster, d, place));
      roster.n_expected[d] += roster.expected[d][place];
    }
  }
  return roster;
}

void roster_print_source(const Roster *roster, MaskedDetector detector, uint32_t place,
                         Buffer *text) {
  buffer_printf(text, "%s:%u", raw_kind_name(kinds[detector]), source_at(roster, detector, place));
}

/* Where a bank's state goes: one place, or two for a pair of VELO sensors. */
typedef struct {
  uint32_t first, last;
} Places;

HOT Places places_of_bank(const Roster *roster, MaskedDetector detector, const RawBank *bank) {
  const bool is_pair = detector == MASKED_VELO && bank->version == VELO_PAIRED_VERSION;
  uint32_t place = bank->source;
  if (detector == MASKED_SCIFI)
    place = scifi_bank_row(roster->scifi, bank->source);
  else if (is_pair)
    place = 2 * source_board(RAW_VELO_CLUSTERS, bank->source | 1 << SUBSYSTEM_SHIFT);
  else if (bank->source >> SUBSYSTEM_SHIFT)
    place = source_board(kinds[detector], bank->source);
  return (Places){place, place + is_pair};
}

HOT void set_state(uint8_t *states, Places places, uint8_t state) {
  if (places.first < SOURCE_PLACES) states[places.first] = states[places.last] = state;
}

/* A UT bank of Run 3 has the same size for a few hits as for none, but its header counts them. */
HOT uint8_t state_of(MaskedDetector detector, const uint8_t *bytes, const RawBank *bank) {
  enum { UT_HEADER_SIZE = 8, UT_LANES_VERSION = 4 };
  if (bank->type == UT_ERROR_TYPE || bank->type == MUON_ERROR_TYPE) return SOURCE_FAULTY;
  uint32_t mark = bank->size;
  if (detector == MASKED_UT && bank->version >= UT_LANES_VERSION && bank->size >= UT_HEADER_SIZE)
    mark += load_u32(bytes + bank->offset) + load_u32(bytes + bank->offset + 4);
  return (uint8_t)(mark * 0x9E3779B1U >> 24 | SOURCE_SOUND);
}

static uint32_t count_banks(const RawBanks *raw, uint32_t event) {
  return raw->first[event + 1] - raw->first[event];
}

/* The kind of bank that stands for the detector in this event. */
HOT RawKind kind_in_event(const Roster *roster, const BankIndex *index, MaskedDetector detector,
                          uint32_t event) {
  const bool has_clusters =
      roster->prefers_clusters && count_banks(&index->raw[RAW_VELO_CLUSTERS], event);
  return detector == MASKED_VELO && !has_clusters ? RAW_VELO_PIXELS : kinds[detector];
}

HOT void call_banks(const Roster *roster, MaskedDetector d, const RawBanks *raw, uint32_t event,
                    RollCall *call) {
  uint32_t bytes = 0;
  for (uint32_t b = raw->first[event], end = raw->first[event + 1]; b < end; b++) {
    const RawBank *bank = &raw->banks[b];
    set_state(call->states[d], places_of_bank(roster, d, bank), state_of(d, raw->bytes, bank));
    bytes += bank->size;
  }
  call->bytes[d] = bytes;
}

/* The same for a packet, a source at a time. `always_counts` says that the kind does in every
 * event. */
HOT void call_block(const Roster *roster, const BankIndex *index, MaskedDetector d, RawKind kind,
                    FragmentBlock block, bool always_counts, RollCall *calls, uint32_t *sums) {
  const uint8_t *bytes = index->raw[kind].bytes;
  const RawBank named = {.source = block.source, .version = block.version};
  const Places places = places_of_bank(roster, d, &named);
  const bool is_plain = block.is_whole && always_counts;
  for (uint32_t e = 0, n = index->n_events, offset = block.data; e < n; e++) {
    const RawBank bank = block_bank(bytes, &block, e, offset);
    offset += block_padded_size(bytes, &block, e);
    if (!is_plain &&
        (!block_has_bank(bytes, &block, e) || kind_in_event(roster, index, d, e) != kind))
      continue;
    set_state(calls[e].states[d], places, state_of(d, bytes, &bank));
    sums[e] += bank.size;
  }
}

HOT void call_blocks(const Roster *roster, const BankIndex *index, MaskedDetector d, RawKind kind,
                     RollCall *calls) {
  uint32_t counting = 0;
  for (uint32_t e = 0; e < index->n_events; e++)
    counting += kind_in_event(roster, index, d, e) == kind;
  uint32_t *sums = allocate(index->n_events, sizeof *sums); /* side by side, unlike the calls' */
  for (uint32_t b = 0; counting && b < index->blocks[kind].count; b++)
    call_block(roster, index, d, kind, index->blocks[kind].blocks[b], counting == index->n_events,
               calls, sums);
  for (uint32_t e = 0; e < index->n_events; e++) calls[e].bytes[d] += sums[e];
  free(sums);
}

void roll_call(const Roster *roster, const BankIndex *index, RollCall *calls) {
  memset(calls, 0, index->n_events * sizeof *calls);
  UNROLL for (MaskedDetector d = 0; d < (int)WATCHED_DETECTORS; d++) {
    for (uint32_t e = 0; e < index->n_events; e++) {
      const RawBanks *raw = &index->raw[kind_in_event(roster, index, d, e)];
      calls[e].banks[d] = count_banks(raw, e);
      if (roster->n_expected[d] && !index->has_blocks) call_banks(roster, d, raw, e, &calls[e]);
    }
    if (!roster->n_expected[d] || !index->has_blocks) continue;
    call_blocks(roster, index, d, kinds[d], calls);
    if (d == MASKED_VELO) call_blocks(roster, index, d, RAW_VELO_PIXELS, calls);
  }
}

void roll_call_add_faults(const Roster *roster, const BankIndex *index, const Results *results,
                          uint32_t event, RollCall *call) {
  const uint32_t indexed = results->first + event;
  if (!(results->flags[event] & FLAG_BAD_BANK)) return;
  for (MaskedDetector d = 0; d < (int)WATCHED_DETECTORS; d++) {
    const RawKind kind = kind_in_event(roster, index, d, indexed);
    for (int word = 0; word < FAULT_WORDS && call->banks[d] && roster->n_expected[d]; word++) {
      uint32_t bits = 0;
      for (FaultCause cause = 0; cause < FAULT_CAUSES; cause++)
        bits |= results->faults[event].banks[kind][cause][word];
      for (; bits; bits &= bits - 1) {
        const RawBank bank = bank_index_name(index, kind, indexed, 32 * word + __builtin_ctz(bits));
        set_state(call->states[d], places_of_bank(roster, d, &bank), SOURCE_FAULTY);
      }
    }
  }
}
