/* What happened to some events. Events in = accepted + rejected + flagged. */
#pragma once

#include "host/io/stamp.h"
#include "main/trigger/faulty_sources.h"
#include "stream/stream.h"

enum { STRAY_FLAGS = FLAG_NO_CONDITIONS | FLAG_NO_CONFIGURATION, EVENT_FLAGS = 6 };

typedef struct {
  uint64_t events_in, events_accepted, events_rejected, events_flagged;
  uint64_t events_degraded;    /* of the accepted and the rejected */
  uint64_t physics_crossings;  /* see is_physics_crossing() */
  FaultySources faulty;        /* in all events */
  uint64_t flags[EVENT_FLAGS]; /* events with each EventFlag bit */
  uint64_t absent[RAW_KINDS];  /* events without any bank of a kind */
  uint64_t unknown_banks, error_banks, odin_sync_errors;
  uint64_t damage; /* faults of the input, each of which has a message */
  Stamp foreign;   /* of events that were simulated with another detector; zero if none was */
  Stamp own;       /* of the conditions that those were given */
  uint64_t bytes_out;
  uint64_t incomplete_reports; /* events with too many candidates for HltSelReports */
  uint64_t *lines;             /* events that each line accepted */
  StreamCounts stream;
  double index_seconds, output_seconds;
} Tally;

Tally tally_create(const Sequence *sequence);
void tally_clear(Tally *tally, const Sequence *sequence);
void tally_add(Tally *sum, const Tally *part, const Sequence *sequence);
void tally_free(Tally *tally);
