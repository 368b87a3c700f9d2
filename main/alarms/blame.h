/* The channels that an event's decisions rest on. For a stream's thread. */
#pragma once

#include "main/alarms/monitors.h"
#include "main/output/assembly.h"

typedef enum {
  BLAME_FIRED,   /* it is in a candidate of a line that accepted */
  BLAME_PRESENT, /* the same, with a weight of 1. The check derives it from that */
  BLAME_LOUD,    /* it is an ECal cell that could fire a line by itself */
  BLAME_REASONS
} BlameReason;

/* A line shares a weight of 1 among its candidates, since a channel in one of many changes no
 * decision. A channel may have several entries. */
typedef struct {
  Channel channel;
  BlameReason reason;
  float weight;
} Blame;

/* Appends them. `scratch` is for its own use. */
void blame_channels(const OutputPlan *plan, const Monitors *monitors, const Results *results,
                    uint32_t event, Buffer *scratch, Buffer *blames);
