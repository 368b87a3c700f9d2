/* The end that takes batches from one sender. It grants credit, refuses what is malformed, and
 * connects afresh after a disconnection. */
#pragma once

#include "zmq/segment.h"
#include "zmq/wire.h"

typedef struct Receiver Receiver;

typedef struct {
  const char *endpoint, *server_key;
  uint64_t max_batch_bytes;
  bool can_map;
} ReceiverOptions;

/* A batch that has arrived. The bytes stay until it is answered. */
typedef struct {
  const uint8_t *bytes;
  size_t size;

  Receiver *receiver;
  uint64_t connection;
  WireMessage message;
  Segment *segment;
} Delivery;

typedef struct {
  bool connected;
  uint64_t held, held_bytes; /* now */
  uint64_t received, received_shared, received_bytes;
  uint64_t acknowledged, returned, refused_messages;
} ReceiverCounts;

enum { RECEIVER_ITEMS = 2 };

/* It starts without credit. */
Receiver *receiver_open(Network *network, const ReceiverOptions *options, Error *error);

/* Takes NULL. */
void receiver_close(Receiver *receiver);

/* Ends the connection, so that the sender takes back all that is unanswered. Another follows. */
void receiver_hang_up(Receiver *receiver);

/* The sender may send while fewer bytes and fewer batches than these are unanswered. */
void receiver_grant(Receiver *receiver, uint64_t bytes, uint32_t batches);

/* Whether it has credit, and all of that is in use. */
bool receiver_is_full(const Receiver *receiver);

/* The next batch that has arrived, or NULL. It does not wait, and is due ten times a second. */
Delivery *receiver_next(Receiver *receiver);

/* Fills in what to poll, and returns how many. It changes in receiver_next(). */
int receiver_items(const Receiver *receiver, zmq_pollitem_t items[RECEIVER_ITEMS]);

const ReceiverCounts *receiver_counts(const Receiver *receiver);
const char *receiver_endpoint(const Receiver *receiver);

/* Whether its connection is gone, so that the sender has taken it back. */
bool delivery_is_stale(const Delivery *delivery);

/* The three answers, each of which frees the delivery: its output is safe; it is not at fault, but
 * must go elsewhere; it is at fault. */
void delivery_acknowledge(Delivery *delivery, uint32_t n_events);
void delivery_return(Delivery *delivery);
void delivery_refuse(Delivery *delivery, const char *reason);
