/* The signal's way through all the cuts behind a line, those on its daughters included.
 *
 * A candidate is a tree of slots: the tracks or clusters, and each combination of two. A decay is
 * left after a step if distinct particles of the signal can still fill all the slots that are open
 * by then. So no cut has to be told which particle it is meant for: one on muons costs nothing
 * while the decay's muons pass it. */
#pragma once

#include "main/output/tuple_truth.h"

/* Read-only, and shared by the streams. */
typedef struct SignalFlow SignalFlow;

/* Marks the tables that it reads as wanted. NULL for a tuple whose candidates have no truth. */
SignalFlow *signal_flow_create(const Sequence *sequence, const Tuple *tuple, bool *wanted);
void signal_flow_destroy(SignalFlow *flow);

size_t signal_flow_steps(const SignalFlow *flow);
const char *signal_flow_step_name(const SignalFlow *flow, size_t step);

/* How many of the steps the event's decay survives; 0 unless it is reconstructible. */
size_t signal_flow_follow(const SignalFlow *flow, TupleTruth *truth);
