/* Raw events as kernels see them, whichever container they came in. */
#pragma once

#include "device/portable/compiler.h"

/* The groups of banks that an algorithm can ask for. Error banks are in none of them. */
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

/* Why an event could not be judged in full. A flagged event is counted and written out. */
typedef enum {
  FLAG_BAD_ODIN = 1 << 0,   /* the ODIN bank is missing, repeated or unreadable */
  FLAG_ERROR_BANK = 1 << 1, /* a readout source sent an error bank */
  FLAG_BAD_BANK = 1 << 2,   /* a bank's version, counts or channels are impossible */
  FLAG_OVERSIZED = 1 << 3,  /* a count is above its configured limit */
} EventFlag;

/* Shifted left by a RawKind, it says which kind of bank FLAG_BAD_BANK was raised for. */
#define FLAG_BAD_BANK_KIND (1u << 16)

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
