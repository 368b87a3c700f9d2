/* Notices events from another detector than the one that the trigger was given: in each of the
 * first ten, too many banks of some kind are impossible, whereas a faulty board spoils only its
 * own.
 *
 * Too many is more than half. But the built-in detector is cabled much like LHCb, and is unlikely
 * to be meant for events that Rossi did not simulate. For those it is more than a tenth. */
#pragma once

#include "host/io/batch.h"
#include "stream/stream.h"

enum { CHECKED_EVENTS = 10 };

/* The first events of a job, or of a whole input. Zero-initialise it. */
typedef struct {
  uint32_t n_events;
  uint32_t positions[CHECKED_EVENTS];  /* in the job's batch */
  uint32_t impossible[CHECKED_EVENTS]; /* bit k for RawKind k */
} GeometryCheck;

/* For a stream. It notes each event with the flags that it got, which say only that some bank of a
 * kind is impossible. The probe then decodes banks one by one, and keeps the kinds of which too
 * many are. */
void geometry_check_note(GeometryCheck *check, uint32_t position, uint32_t flags);
bool geometry_check_probe(GeometryCheck *check, Batch *batch, Stream *stream,
                          const Sequence *sequence, bool unlikely_geometry, Error *error);

/* For the event loop, with each job's in turn. `folder` is --geometry, or NULL. */
bool geometry_check_add(GeometryCheck *input, const GeometryCheck *job, const char *folder,
                        Error *error);
