/* A simulated event is stamped with the detector and the polarity that it was made with. The
 * polarity and the built-in cabling are followed, and options that contradict them are refused. For
 * the streams. */
#pragma once

#include "main/trigger/conditions.h"
#include "main/trigger/tally.h"

/* The stamps of one batch. */
typedef struct {
  ConditionsStore *store;
  const Conditions *given; /* for the batch's run */
  const Batch *batch;
  bool simulated; /* its first event is */
} Stamps;

Stamps stamps_of(ConditionsStore *store, const Conditions *given, const Batch *batch);

/* The conditions for event `first`. It lowers `count` to the events from there on that have the
 * same stamp, and notes in the tally one that is suspect but allowed. */
const Conditions *stamped_conditions(const Stamps *stamps, uint32_t first, uint32_t *count,
                                     Tally *tally, Error *error);

/* Whether events that Rossi did not simulate are given its built-in detector. */
bool is_unlikely_geometry(const Stamps *stamps);

/* Says which options fit events with the stamp `foreign`, unless that is zero. */
void warn_of_foreign_geometry(const Stamp *foreign, const Stamp *own);
