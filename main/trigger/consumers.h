/* A replay's sink for `--output ENDPOINT`. It waits for consumers, however long that takes. */
#pragma once

#include "main/trigger/loop.h"
#include "zmq/sender.h"

typedef struct {
  Sink sink;
  Sink *next; /* gets every job too */
  Network *network;
  Sender *sender; /* NULL if the sink is not in use */
} ConsumerSink;

/* Call consumer_sink_close() even if it fails. */
bool consumer_sink_open(ConsumerSink *consumers, const char *endpoint, const Access *access,
                        Sink *next, Error *error);

/* Returns once all is acknowledged. */
void consumer_sink_finish(ConsumerSink *consumers);
void consumer_sink_close(ConsumerSink *consumers);

/* A copy of a job's output, for a sender. */
typedef struct {
  Parcel parcel;
  void *origin; /* the job's */
} Consignment;

void consign(Sender *sender, const Job *job);
void consignment_free(Parcel *parcel);
