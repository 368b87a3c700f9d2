/* From the lines' event lists to the decisions of events. */
#pragma once

#include "base/buffer.h"
#include "stream/decide/launch.h"
#include "stream/events.h"

typedef struct {
  const Sequence *sequence;
  LineRule *rules;
  Buffer verdicts; /* as they come from the device */
  Buffer events;   /* Decision */
} Decider;

Decider decider_create(const Sequence *sequence);
void decider_free(Decider *decider);

/* Follows the last node. Returns where the verdicts are on the device. */
Verdicts decider_launch(Decider *decider, Step *step, const Table *on_device);

/* In place of that, for a lone event of which nothing was reconstructed. */
void decider_judge_by_flags(Decider *decider, const Odin *odin, uint32_t flags);

/* Fills `events`, once the device has been waited for. */
void decider_finish(Decider *decider, uint32_t n_events);
