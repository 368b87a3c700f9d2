/* Raw events as kernels see them, whichever container they came in. */
#pragma once

#include "device/portable/compiler.h"

/* The groups of banks that an algorithm can ask for. Of error banks they have only those of the
 * UT and the muon system, which still hold hits. */
typedef enum {
  RAW_VELO_CLUSTERS, /* retina clusters */
  RAW_VELO_PIXELS,   /* super-pixels */
  RAW_UT,
  RAW_SCIFI,
  RAW_MUON,
  RAW_ECAL,
  RAW_PLUME,
  RAW_KINDS
} RawKind;

enum { ALL_RAW_KINDS = (1 << RAW_KINDS) - 1 };
enum { MUON_ERROR_TYPE = 50, UT_ERROR_TYPE = 68 };

static inline UNUSED const char *raw_kind_name(RawKind kind) {
  static const char *const names[RAW_KINDS] = {"velo_clusters", "velo_pixels", "ut",   "scifi",
                                               "muon",          "ecal",        "plume"};
  return names[kind];
}

typedef struct {
  uint32_t offset; /* of the payload in RawBanks.bytes, with no promise of alignment */
  uint16_t size;   /* of the payload, in bytes */
  uint16_t source;
  uint8_t type, version;
  uint16_t unused;
} RawBank;

/* The banks of one kind. Event e has banks[first[e]] to banks[first[e + 1] - 1], in input order. */
typedef struct {
  const uint8_t *bytes;
  const RawBank *banks;
  const uint32_t *first;
} RawBanks;

/* One source's fragments of consecutive events, as a multi-event packet holds them. Those whose
 * type has its bit in `own_types` are the banks of one kind. Offsets count from RawBanks.bytes. */
typedef struct {
  uint32_t types, sizes; /* a u8 and a u16 for each event */
  uint32_t data, size;   /* of the fragments together */
  uint32_t padding_mask; /* their alignment, less 1 */
  uint16_t source;
  uint8_t version;
  uint8_t is_whole; /* every one is such a bank */
  uint32_t own_types[8];
} FragmentBlock;

/* Those that hold the banks of one kind, in input order. */
typedef struct {
  const FragmentBlock *blocks;
  uint32_t count;
} RawBlocks;

HOT bool block_has_bank(const uint8_t *bytes, const FragmentBlock *block, size_t event) {
  const uint8_t type = bytes[block->types + event];
  return block->own_types[type / 32] >> type % 32 & 1;
}

HOT uint32_t block_padded_size(const uint8_t *bytes, const FragmentBlock *block, size_t event) {
  return (load_u16(bytes + block->sizes + 2 * event) + block->padding_mask) & ~block->padding_mask;
}

/* An event's fragment, which starts at `offset`. */
HOT RawBank block_bank(const uint8_t *bytes, const FragmentBlock *block, size_t event,
                       uint32_t offset) {
  const RawBank bank = {offset,         (uint16_t)load_u16(bytes + block->sizes + 2 * event),
                        block->source,  bytes[block->types + event],
                        block->version, 0};
  return bank;
}

/* What is amiss with an event. */
typedef enum {
  FLAG_BAD_ODIN = 1 << 0,   /* the ODIN bank is missing, repeated or unreadable */
  FLAG_ERROR_BANK = 1 << 1, /* a readout source sent an error bank */
  FLAG_BAD_BANK = 1 << 2,   /* a decoder left data out: see BankFaults */
  FLAG_OVERSIZED = 1 << 3,  /* a count of the whole event is above its configured limit */
  /* For the stray events of main/trigger/strays.h, which have FLAG_BAD_ODIN as well. */
  FLAG_NO_CONDITIONS = 1 << 4,
  FLAG_NO_CONFIGURATION = 1 << 5,
} EventFlag;

/* These at most degrade an event, and the lines decide on the rest of it. With any other it cannot
 * be judged: it is flagged, and written out. */
enum { DEGRADING_FLAGS = FLAG_ERROR_BANK | FLAG_BAD_BANK };
HOT bool is_flagged(uint32_t flags) { return (flags & ~(uint32_t)DEGRADING_FLAGS) != 0; }

/* Why a decoder left data out. */
typedef enum {
  FAULT_IMPOSSIBLE_BANK, /* for its version, source or size, or it came twice: all of it goes */
  FAULT_IMPOSSIBLE_WORD, /* a word, or the smallest part that can be stepped over */
  FAULT_NOISY,           /* a sensor, a card or a bank with far more data than the others */
  FAULT_CAUSES
} FaultCause;

/* The faults of one event: a bit for each of its banks of a kind, in input order. No detector has
 * more banks than there are bits; the last stands for any beyond it. */
enum { FAULT_WORDS = 8 };
typedef struct {
  uint32_t banks[RAW_KINDS][FAULT_CAUSES][FAULT_WORDS];
} BankFaults;

/* The ODIN bank, decoded. All zero where `valid` is. */
typedef struct {
  uint64_t event_number;
  uint64_t gps_time_us;
  uint32_t run, orbit, requested_tck;
  uint16_t bunch, event_type;
  uint8_t crossing_type; /* 0 no beam, 1 beam 1, 2 beam 2, 3 both */
  uint8_t trigger_type, calibration_type;
  uint8_t tae_window, tae_first, tae_central;
  uint8_t non_zero_suppressed;
  uint8_t valid;
} Odin;
