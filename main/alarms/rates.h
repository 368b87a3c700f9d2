/* Alarms for too many flagged events, and for a line that passes its max_share. */
#pragma once

#include "main/alarms/alarms.h"
#include "main/alarms/share.h"
#include "stream/sequence.h"

enum { FLAG_CAUSES = 4 };

/* Zero-initialise it. */
typedef struct {
  Share flagged;
  uint64_t causes[FLAG_CAUSES]; /* among the events that it has counted */
  Buffer lines;                 /* a LineShare for each line with a max_share */
} RateCheck;

void rate_check_open(RateCheck *check, const Sequence *sequence);
void rate_check_close(RateCheck *check);

void check_flags(RateCheck *check, uint32_t flags, Alarms *alarms);

/* `accepting` are the lines with a max_share that accepted an event, in rising order. */
void check_lines(RateCheck *check, const Sequence *sequence, const uint32_t *accepting,
                 size_t n_accepting, Alarms *alarms);
