/* Notices events from another detector than the one that the trigger was given: in each of the
 * first ten, too many banks of some kind are impossible, whereas a faulty board spoils only its
 * own.
 *
 * Too many is more than half. But the built-in detector is cabled much like LHCb, and is unlikely
 * to be meant for events that Rossi did not simulate. For those it is more than a tenth. */
#pragma once

#include "host/io/index.h"
#include "stream/events.h"

enum { CHECKED_EVENTS = 10 };

/* The first events of a job, or of a whole input. Zero-initialise it. */
typedef struct {
  uint32_t n_events;
  uint32_t impossible[CHECKED_EVENTS]; /* bit k if too many banks of RawKind k are */
} GeometryCheck;

/* For a stream, with one of `results`' events, whose banks `index` has. */
void geometry_check_note(GeometryCheck *check, const BankIndex *index, const Results *results,
                         uint32_t event, bool unlikely_geometry);

/* For the event loop, with each job's in turn. `folder` is --geometry, or NULL. */
bool geometry_check_add(GeometryCheck *input, const GeometryCheck *job, const char *folder,
                        Error *error);
