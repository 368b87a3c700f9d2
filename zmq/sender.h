/* The end that has batches. It deals them out to receivers as their credit allows, and keeps each
 * until it is acknowledged. */
#pragma once

#include "zmq/network.h"
#include "zmq/segment.h"

/* One batch. Its owner sets the first three members and zeroes the rest. */
typedef struct Parcel {
  Segment *segment;
  size_t size;
  uint32_t n_events;

  uint32_t attempts; /* that ended in a refusal or in the loss of the receiver */
  uint32_t returns;
  bool exposed;  /* a receiver that did not acknowledge may still read it: never write there */
  bool suspect;  /* so it travels alone */
  bool on_trial; /* it was last sent when others had got through since it first failed */
  uint64_t ticket_at_failure, acknowledged_at_failure; /* the sender's, at the first of those */
  uint64_t ticket;
  struct Parcel *next;
} Parcel;

/* Gives a parcel back to its owner. `failure` is NULL if it was acknowledged. */
typedef void ParcelHandler(Parcel *parcel, const char *failure, void *context);

typedef struct {
  uint64_t receivers, waiting, under_way; /* now */
  uint64_t sent, sent_shared, sent_again, refused_messages, receivers_lost;
  double first_sent;   /* by clock_seconds(); 0 if none was */
  double dead_seconds; /* since then, in which a batch waited for credit */
} SenderCounts;

typedef struct Sender Sender;

/* sender_serve() is due this often, even if the socket is silent. */
enum { SENDER_PATIENCE_MS = 100 };

/* A parcel fails after `max_attempts`, if it is to blame; never if that is 0. */
Sender *sender_open(Network *network, const char *endpoint, uint32_t max_attempts,
                    ParcelHandler *handle, void *context, Error *error);

/* Recalls all parcels. Takes NULL. */
void sender_close(Sender *sender);

void sender_post(Sender *sender, Parcel *parcel);

/* Whether a new parcel would be sent soon: none waits, or only a few suspects do. */
bool sender_wants_more(const Sender *sender);

/* Reads the answers and sends what it can, without waiting. */
void sender_serve(Sender *sender);

/* Gives every parcel back as failed. */
void sender_recall(Sender *sender);

zmq_pollitem_t sender_item(const Sender *sender);
const SenderCounts *sender_counts(const Sender *sender);
