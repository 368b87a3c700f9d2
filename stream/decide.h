/* From the lines' event lists to the decisions of an event. */
#pragma once

#include "stream/runner.h"

/* The line's number of candidates, which is 0 if it rejects. */
uint8_t decide_line(const Line *line, const Results *results, uint32_t event);

/* Sets each line's number of candidates, which is 0 if it rejects, and the routing bits. Returns
 * whether any line accepts. Without a sound ODIN bank only error lines can, and never prescaled. */
bool decide_event(const Sequence *sequence, const Results *results, uint32_t event,
                  uint8_t *candidates, uint32_t routing_bits[3]);
