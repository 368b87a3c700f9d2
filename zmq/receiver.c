/* Credit and tickets belong to one connection. ZeroMQ would reconnect by itself, with old messages
 * still in its queues, so the socket is thrown away at each disconnection. */
#include "zmq/receiver.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A sender reuses its segments, so they stay mapped until they have been idle this long. */
#define MAPPING_IDLE_SECONDS 10.0
#define RECONNECT_SECONDS 0.1

/* So that a flood of faulty messages cannot keep the caller from its other work. */
enum { MAX_MESSAGES_A_TURN = 256 };

/* A batch that is so little above the limit is still read, so that its sender hears the reason. */
enum { OVERSIZE_READ = 16 << 20 };

typedef struct {
  Segment *segment;
  double last_used;
} Mapping;

struct Receiver {
  Network *network;
  ReceiverOptions options;
  void *socket, *events; /* NULL between connections */
  uint64_t connection;
  double disconnected_at;
  bool failure_logged; /* since the last connection that worked */
  WireHeader credit;
  Buffer mappings; /* Mapping */
  ReceiverCounts counts;
};

static void send_credit(const Receiver *receiver) {
  if (receiver->counts.connected) wire_send(receiver->socket, receiver->credit);
}

static bool connect_afresh(Receiver *receiver, Error *error) {
  const ReceiverOptions *options = &receiver->options;
  receiver->credit.flags = options->can_map ? CREDIT_CAN_MAP : 0;
  receiver->socket = network_connect(receiver->network, ZMQ_DEALER, options->endpoint,
                                     (int64_t)options->max_batch_bytes + OVERSIZE_READ,
                                     options->server_key, &receiver->events, error);
  return receiver->socket != NULL;
}

static void unmap_older_than(Receiver *receiver, double time) {
  Mapping *mappings = (Mapping *)receiver->mappings.data;
  size_t kept = 0;
  for (size_t i = 0; i < receiver->mappings.size / sizeof *mappings; i++)
    if (mappings[i].last_used > time)
      mappings[kept++] = mappings[i];
    else
      segment_release(mappings[i].segment);
  receiver->mappings.size = kept * sizeof *mappings;
}

void receiver_hang_up(Receiver *receiver) {
  if (receiver->socket) {
    zmq_socket_monitor(receiver->socket, NULL, 0);
    if (!receiver->counts.connected) socket_set(receiver->socket, ZMQ_LINGER, 0);
    zmq_close(receiver->socket);
  }
  if (receiver->events) zmq_close(receiver->events);
  receiver->socket = receiver->events = NULL;
  receiver->counts.connected = false;
  receiver->counts.held = receiver->counts.held_bytes = 0;
  receiver->connection++;
  receiver->disconnected_at = clock_seconds();
  unmap_older_than(receiver, receiver->disconnected_at);
}

Receiver *receiver_open(Network *network, const ReceiverOptions *options, Error *error) {
  Receiver *receiver = allocate(1, sizeof *receiver);
  *receiver = (Receiver){.network = network, .options = *options, .credit.kind = WIRE_CREDIT};
  if (connect_afresh(receiver, error)) return receiver;
  receiver_close(receiver);
  return NULL;
}

void receiver_close(Receiver *receiver) {
  if (!receiver) return;
  receiver_hang_up(receiver);
  buffer_free(&receiver->mappings);
  free(receiver);
}

void receiver_grant(Receiver *receiver, uint64_t bytes, uint32_t batches) {
  receiver->credit.size = bytes;
  receiver->credit.count = batches;
  send_credit(receiver);
}

bool receiver_is_full(const Receiver *receiver) {
  return receiver->credit.count && (receiver->counts.held >= receiver->credit.count ||
                                    receiver->counts.held_bytes >= receiver->credit.size);
}

static void log_failure(Receiver *receiver, const char *cause) {
  if (!receiver->failure_logged)
    network_log(receiver->network)("%s: %s", receiver->options.endpoint, cause);
  receiver->failure_logged = true;
}

static void follow_connection(Receiver *receiver) {
  Log *log = network_log(receiver->network);
  for (uint16_t event;
       receiver->socket && zmq_recv(receiver->events, &event, sizeof event, ZMQ_DONTWAIT) >= 0;) {
    socket_skip_frames(receiver->events);
    const bool was_connected = receiver->counts.connected;
    receiver->counts.connected = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
    if (receiver->counts.connected) {
      log("%s: connected", receiver->options.endpoint);
      receiver->failure_logged = false;
      send_credit(receiver);
      continue;
    }
    /* ZeroMQ does not say why it has dropped a peer. */
    const bool limited = receiver->options.max_batch_bytes < UINT32_MAX;
    if (was_connected)
      log("%s: disconnected%s", receiver->options.endpoint,
          limited ? ": the sender has gone, or sent a batch far above the limit" : "");
    else
      log_failure(receiver, "the handshake failed: check the keys at both ends");
    receiver_hang_up(receiver);
  }
  Error error;
  if (receiver->socket || clock_seconds() - receiver->disconnected_at < RECONNECT_SECONDS ||
      connect_afresh(receiver, &error))
    return;
  log_failure(receiver, error.message);
  receiver_hang_up(receiver);
}

static Segment *find_or_map(Receiver *receiver, const Locator *locator, Error *error) {
  Mapping *mappings = (Mapping *)receiver->mappings.data;
  for (size_t i = 0; i < receiver->mappings.size / sizeof *mappings; i++)
    if (mappings[i].segment->token == locator->token) {
      mappings[i].last_used = clock_seconds();
      return segment_share(mappings[i].segment);
    }
  const Mapping mapping = {segment_map(locator, error), clock_seconds()};
  if (!mapping.segment) return NULL;
  buffer_append(&receiver->mappings, &mapping, sizeof mapping);
  return segment_share(mapping.segment);
}

static void stop_mapping(Receiver *receiver, const Error *cause) {
  if (!(receiver->credit.flags & CREDIT_CAN_MAP)) return;
  network_log(receiver->network)("%s: batches will come through the socket, since shared memory "
                                 "is out of reach (%s)",
                                 receiver->options.endpoint, cause->message);
  receiver->credit.flags = 0;
  send_credit(receiver);
}

typedef enum { TAKE, IGNORE, RETURN, REFUSE } Verdict;

static Verdict find_shared_bytes(Receiver *receiver, Delivery *delivery, Error *fault) {
  if (!(receiver->credit.flags & CREDIT_CAN_MAP)) return RETURN;
  Locator locator;
  memcpy(&locator, zmq_msg_data(&delivery->message.body), sizeof locator);
  const Segment *segment = delivery->segment = find_or_map(receiver, &locator, fault);
  if (!segment) {
    stop_mapping(receiver, fault);
    return RETURN;
  }
  if (locator.offset > segment->capacity || delivery->size > segment->capacity - locator.offset) {
    error_set(fault, "the batch runs past the end of its shared memory");
    return REFUSE;
  }
  delivery->bytes = segment->bytes + locator.offset;
  return TAKE;
}

static bool check_batch(const Receiver *receiver, WireMessage *message, Error *fault) {
  const WireHeader *header = &message->header;
  if (header->kind != WIRE_BATCH && header->kind != WIRE_SHARED_BATCH)
    return FAIL(fault, "a receiver takes no message of kind %u", header->kind);
  if (header->size > receiver->options.max_batch_bytes)
    return FAIL(fault, "a batch of %" PRIu64 " bytes is above the limit of %" PRIu64, header->size,
                receiver->options.max_batch_bytes);
  const size_t expected = header->kind == WIRE_BATCH ? header->size : sizeof(Locator);
  if (zmq_msg_size(&message->body) != expected)
    return FAIL(fault, "the body has %zu bytes, not %zu", zmq_msg_size(&message->body), expected);
  return !receiver_is_full(receiver) || FAIL(fault, "the batch was sent without credit");
}

static Verdict judge(Receiver *receiver, Delivery *delivery, Error *fault) {
  WireMessage *message = &delivery->message;
  if (message->header.kind == WIRE_PING) return IGNORE;
  if (message->header.kind == WIRE_REFUSE) {
    *fault = wire_reason(message);
    error_prefix(fault, "the sender has refused one of ours");
    return REFUSE;
  }
  if (!check_batch(receiver, message, fault)) return REFUSE;
  if (!receiver->credit.count) return RETURN; /* it has crossed the withdrawal of the credit */
  delivery->size = message->header.size;
  delivery->bytes = zmq_msg_data(&message->body);
  return message->header.kind == WIRE_BATCH ? TAKE : find_shared_bytes(receiver, delivery, fault);
}

static void hold(Receiver *receiver, const Delivery *delivery) {
  ReceiverCounts *counts = &receiver->counts;
  counts->held++;
  counts->held_bytes += delivery->size;
  counts->received++;
  counts->received_shared += delivery->segment != NULL;
  counts->received_bytes += delivery->size;
}

static void send_return(Receiver *receiver, const Delivery *delivery) {
  receiver->counts.returned++;
  if (!delivery_is_stale(delivery))
    wire_send(receiver->socket,
              (WireHeader){.kind = WIRE_RETURN, .ticket = delivery->message.header.ticket});
}

static void send_refusal(Receiver *receiver, const Delivery *delivery, const char *reason) {
  const WireHeader *header = &delivery->message.header;
  if (worth_logging(++receiver->counts.refused_messages))
    network_log(receiver->network)("%s: refused a message: %s", receiver->options.endpoint, reason);
  if (!delivery_is_stale(delivery) && header->kind != WIRE_REFUSE)
    wire_refuse(receiver->socket, header->ticket, reason);
}

static void empty(Delivery *delivery) {
  zmq_msg_close(&delivery->message.body);
  segment_release(delivery->segment);
}

Delivery *receiver_next(Receiver *receiver) {
  follow_connection(receiver);
  unmap_older_than(receiver, clock_seconds() - MAPPING_IDLE_SECONDS);
  Delivery *delivery = allocate(1, sizeof *delivery);
  for (int i = 0; i < MAX_MESSAGES_A_TURN && receiver->socket; i++) {
    *delivery = (Delivery){.receiver = receiver, .connection = receiver->connection};
    Error fault;
    const WireResult result = wire_receive(receiver->socket, &delivery->message, &fault);
    if (result == WIRE_NOTHING) break;
    const Verdict verdict = result == WIRE_SOUND ? judge(receiver, delivery, &fault) : REFUSE;
    if (verdict == TAKE) {
      hold(receiver, delivery);
      return delivery;
    }
    if (verdict == RETURN) send_return(receiver, delivery);
    if (verdict == REFUSE) send_refusal(receiver, delivery, fault.message);
    empty(delivery);
  }
  free(delivery);
  return NULL;
}

int receiver_items(const Receiver *receiver, zmq_pollitem_t items[RECEIVER_ITEMS]) {
  if (!receiver->socket) return 0;
  items[0] = (zmq_pollitem_t){.socket = receiver->socket, .events = ZMQ_POLLIN};
  items[1] = (zmq_pollitem_t){.socket = receiver->events, .events = ZMQ_POLLIN};
  return RECEIVER_ITEMS;
}

const ReceiverCounts *receiver_counts(const Receiver *receiver) { return &receiver->counts; }

const char *receiver_endpoint(const Receiver *receiver) { return receiver->options.endpoint; }

bool delivery_is_stale(const Delivery *delivery) {
  return delivery->connection != delivery->receiver->connection;
}

static void let_go(Delivery *delivery) {
  if (!delivery_is_stale(delivery)) {
    delivery->receiver->counts.held--;
    delivery->receiver->counts.held_bytes -= delivery->size;
  }
  empty(delivery);
  free(delivery);
}

void delivery_acknowledge(Delivery *delivery, uint32_t n_events) {
  const WireHeader answer = {
      .kind = WIRE_ACKNOWLEDGE, .ticket = delivery->message.header.ticket, .count = n_events};
  if (!delivery_is_stale(delivery)) {
    wire_send(delivery->receiver->socket, answer);
    delivery->receiver->counts.acknowledged++;
  }
  let_go(delivery);
}

void delivery_return(Delivery *delivery) {
  send_return(delivery->receiver, delivery);
  let_go(delivery);
}

void delivery_refuse(Delivery *delivery, const char *reason) {
  send_refusal(delivery->receiver, delivery, reason);
  let_go(delivery);
}
