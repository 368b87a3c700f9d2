/* The readout sources that a sequence counts on, and what each of them sent in one event. */
#pragma once

#include "device/model/channel_masks.h"
#include "device/model/scifi_geometry.h"
#include "host/io/index.h"
#include "stream/events.h"

/* The type of the conditions that hold a kind's cabling; NULL if it cannot vary. */
const char *cabling_type(RawKind kind);

/* `cabling` is the table of that type. */
bool source_exists(RawKind kind, uint16_t source, const void *cabling);

/* Detectors are numbered as MaskedDetector. PLUME, the last, decides no event. A source's place is
 * its board's number; for the VELO its sensor, and for the SciFi its row in the cabling. */
enum { WATCHED_DETECTORS = MASKED_PLUME, SOURCE_PLACES = 256 };

typedef struct {
  /* 1 for each source of the geometry that the sequence reads, unless it is masked. */
  uint8_t expected[WATCHED_DETECTORS][SOURCE_PLACES];
  uint32_t n_expected[WATCHED_DETECTORS];
  const SciFiGeometry *scifi;
  bool prefers_clusters; /* of the VELO, to its super-pixels */
} Roster;

/* It refers to the conditions. */
Roster roster_of(const Sequence *sequence, const ConditionSet *conditions);

/* Appends a source's name, as masked_sources takes it. */
void roster_print_source(const Roster *roster, MaskedDetector detector, uint32_t place,
                         Buffer *text);

/* Any higher state is that of a sound bank, and changes with the bank's number of hits. */
enum { SOURCE_MISSING, SOURCE_FAULTY, SOURCE_SOUND };

typedef struct {
  uint8_t states[WATCHED_DETECTORS][SOURCE_PLACES];
  uint32_t banks[WATCHED_DETECTORS], bytes[WATCHED_DETECTORS];
} RollCall;

/* Fills a call for each event of the index. */
void roll_call(const Roster *roster, const BankIndex *index, RollCall *calls);

/* Marks the sources that the decoders found faulty. `index` has the banks of `results`. */
void roll_call_add_faults(const Roster *roster, const BankIndex *index, const Results *results,
                          uint32_t event, RollCall *call);
