/* What a calibration needs of each event. A stream notes it in its job, and the event loop gathers
 * the jobs' notes in the order of the input. */
#pragma once

#include "base/buffer.h"
#include "stream/events.h"

/* The hits' IDs come first, in the order of MaskedDetector. */
typedef enum {
  NOTED_VELO_IDS,
  NOTED_UT_IDS,
  NOTED_SCIFI_IDS,
  NOTED_MUON_IDS,
  NOTED_ECAL_ADC,
  NOTED_HALF_TRACKS,
  NOTED_VERTEX_OFFSETS,
  NOTED_FOLLOWED_TRACKS,
  NOTED_NEARBY_HITS,
  NOTED_LISTS
} NotedList;

/* An event's notes are this, and then each list. All are whole words. */
typedef struct {
  uint32_t sizes[NOTED_LISTS]; /* in bytes */
} NotesHeader;

/* The results are those of the sequence `calibration`. */
void observe_event(const Results *results, uint32_t event, Buffer *notes);
