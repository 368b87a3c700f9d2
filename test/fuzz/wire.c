/* What a peer can send to a receiver, to a sender or to a control socket, and when it can vanish.
 * Every message must get exactly the answer that is due, and no batch may be lost. */
#include "test/fuzz/wire.h"
#include "test/fuzz/sockets.h"
#include "zmq/control.h"
#include "zmq/receiver.h"
#include "zmq/sender.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ENDPOINT "tcp://127.0.0.1:1"

typedef struct {
  const uint8_t *at, *end;
  unsigned n_steps;
  Action action;
  unsigned argument;
} Script;

static bool next_step(Script *script) {
  if (script->at == script->end || script->n_steps++ == MAX_STEPS) return false;
  script->action = *script->at & ((1 << ACTION_BITS) - 1);
  script->argument = *script->at++ >> ACTION_BITS;
  if (script->action == WAIT) world_wait(script->argument * script->argument * 10);
  return true;
}

/* Queues the script's next message, and returns as much of a header as its first frame has. What
 * could be a locator is made to point at `segment`'s descriptor, and so never out of this process.
 */
static WireHeader deliver(Script *script, Socket *socket, const Segment *segment) {
  WireHeader header = {0};
  for (bool first = true, more = true; more; first = false) {
    const unsigned lead = script->at < script->end ? *script->at++ : 0;
    const size_t left = (size_t)(script->end - script->at), wanted = lead & ~MORE_FRAMES;
    const size_t size = wanted < left ? wanted : left;
    uint8_t bytes[MORE_FRAMES] = {0};
    memcpy(bytes, script->at, size);
    script->at += size;
    more = lead & MORE_FRAMES;
    if (first) memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
    if (segment && !first && size == sizeof(Locator))
      memcpy(bytes, (uint32_t[]){getpid(), bytes[0] ? UINT32_MAX : (uint32_t)segment->descriptor},
             offsetof(Locator, token));
    if (socket) socket_deliver(socket, bytes, size, more);
  }
  return header;
}

static void log_nowhere(const char *format, ...) {
  char text[sizeof(Error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
}

/* The messages of this kind that were sent from frame `start` on. A ROUTER's have an address. */
static size_t count_sent(const Socket *socket, size_t start, WireKind kind, uint64_t *ticket) {
  size_t count = 0;
  for (size_t i = start; i < socket_n_sent(socket); i++) {
    i += socket->type == ZMQ_ROUTER;
    REQUIRE(i < socket_n_sent(socket) && socket_sent(socket, i)->size == sizeof(WireHeader));
    WireHeader header;
    memcpy(&header, socket_sent(socket, i)->bytes, sizeof header);
    i += socket_sent(socket, i)->more;
    REQUIRE(i < socket_n_sent(socket) && !socket_sent(socket, i)->more);
    count += header.kind == kind;
    if (header.kind == kind) *ticket = header.ticket;
  }
  return count;
}

static void answer(Delivery *delivery, unsigned how) {
  if (delivery->size) REQUIRE(delivery->bytes[delivery->size - 1] == 0 || !delivery->segment);
  if (how % 3 == 0) delivery_acknowledge(delivery, 1);
  if (how % 3 == 1) delivery_return(delivery);
  if (how % 3 == 2) delivery_refuse(delivery, "no sound event");
}

/* A message is taken, or answered once, unless it is a ping or a refusal. */
static Delivery *receive(Receiver *receiver, Script *script, const Segment *segment) {
  receiver_next(receiver); /* it may be time to connect again */
  Socket *socket = socket_of_type(ZMQ_DEALER);
  const WireHeader header = deliver(script, socket, segment);
  if (!socket) return NULL;
  const size_t start = socket_n_sent(socket);
  const bool was_full = receiver_is_full(receiver);
  Delivery *delivery = receiver_next(receiver);
  uint64_t ticket = 0;
  const size_t n_outcomes = (delivery != NULL) + count_sent(socket, start, WIRE_REFUSE, &ticket) +
                            count_sent(socket, start, WIRE_RETURN, &ticket);
  REQUIRE(n_outcomes == 1 ||
          (n_outcomes == 0 && (header.kind == WIRE_PING || header.kind == WIRE_REFUSE)));
  REQUIRE(ticket == header.ticket || ticket == 0);
  if (delivery)
    REQUIRE(!was_full && delivery->size == header.size && header.size <= MAX_BATCH_SIZE);
  return delivery;
}

static void run_receiver(Network *network, Script *script) {
  Segment *segment = segment_create(SEGMENT_SIZE, true);
  Error error;
  Receiver *receiver =
      receiver_open(network, &(ReceiverOptions){ENDPOINT, NULL, MAX_BATCH_SIZE, true}, &error);
  REQUIRE(receiver);
  Delivery *held[MAX_STEPS];
  size_t n_held = 0;
  while (next_step(script)) {
    const unsigned argument = script->argument;
    const uint16_t event = argument ? ZMQ_EVENT_DISCONNECTED : ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
    if (script->action == MESSAGE && (held[n_held] = receive(receiver, script, segment))) n_held++;
    if (script->action == CONNECTION && socket_of_type(ZMQ_PAIR))
      socket_deliver(socket_of_type(ZMQ_PAIR), &event, sizeof event, false);
    if (script->action == OWN_MOVE && argument < 32)
      receiver_grant(receiver, 4 * (uint64_t)argument, argument % 4);
    if (script->action == OWN_MOVE && argument >= 32 && n_held) answer(held[--n_held], argument);
    REQUIRE(!receiver_next(receiver));
    uint64_t count = 0, bytes = 0;
    for (size_t i = 0; i < n_held; i++) {
      count += !delivery_is_stale(held[i]);
      bytes += delivery_is_stale(held[i]) ? 0 : held[i]->size;
    }
    REQUIRE(receiver_counts(receiver)->held == count &&
            receiver_counts(receiver)->held_bytes == bytes);
  }
  while (n_held) answer(held[--n_held], 0);
  receiver_close(receiver);
  segment_release(segment);
}

/* A parcel's `n_events` says whether the sender has it. */
static void take_parcel_back(Parcel *parcel, const char *failure, void *n_out) {
  REQUIRE(parcel->n_events == 1 && (!failure || strlen(failure) < sizeof(Error)));
  parcel->n_events = 0;
  --*(size_t *)n_out;
}

static void run_sender(Network *network, Script *script) {
  size_t n_out = 0;
  Error error;
  Sender *sender = sender_open(network, ENDPOINT, MAX_ATTEMPTS, take_parcel_back, &n_out, &error);
  REQUIRE(sender);
  Socket *socket = socket_of_type(ZMQ_ROUTER);
  Segment *segments[] = {segment_create(SEGMENT_SIZE, false), segment_create(SEGMENT_SIZE, true)};
  Parcel parcels[N_PARCELS] = {{0}};
  while (next_step(script)) {
    const unsigned argument = script->argument;
    Parcel *parcel = &parcels[argument % N_PARCELS];
    if (script->action == MESSAGE) {
      socket_deliver(socket, &(uint8_t){argument % 3}, 1, true);
      deliver(script, socket, NULL);
    }
    if (script->action == CONNECTION)
      socket->send_errno = (int[]){0, EHOSTUNREACH, EAGAIN}[argument % 3];
    if (script->action == OWN_MOVE && !parcel->n_events) {
      *parcel = (Parcel){segments[argument % 2], SEGMENT_SIZE, .n_events = 1};
      n_out++;
      sender_post(sender, parcel);
    }
    const SenderCounts *counts = sender_counts(sender), before = *counts;
    const size_t start = socket_n_sent(socket);
    sender_serve(sender);
    uint64_t ticket;
    REQUIRE(counts->waiting + counts->under_way == n_out);
    REQUIRE(count_sent(socket, start, WIRE_BATCH, &ticket) +
                count_sent(socket, start, WIRE_SHARED_BATCH, &ticket) ==
            counts->sent - before.sent);
    REQUIRE(count_sent(socket, start, WIRE_REFUSE, &ticket) <=
            counts->refused_messages - before.refused_messages);
  }
  sender_close(sender);
  REQUIRE(n_out == 0);
  for (size_t i = 0; i < COUNT_OF(segments); i++) segment_release(segments[i]);
}

/* Each request gets one reply, which a client can read. */
static void serve_request(Socket *router, Socket *client) {
  Control *control = &(Control){.socket = router};
  Request request;
  Error fault;
  REQUIRE(control_receive(control, &request, &fault) && !router->more_to_read);
  REQUIRE(!request.body || json_is_string(json_object_get(request.body, "command")));
  const size_t start = socket_n_sent(router);
  control_reply(control, &request.from, json_object(), request.body ? NULL : fault.message);
  REQUIRE(socket_n_sent(router) == start + 3);
  const Frame *frame = socket_sent(router, start + 2);
  socket_deliver(client, frame->bytes, frame->size, false);
  json_t *reply = control_answer(client);
  REQUIRE(json_is_true(json_object_get(reply, "ok")) == (request.body != NULL));
  REQUIRE(request.body || json_string_length(json_object_get(reply, "refusal")) > 0);
  json_decref(reply);
  json_decref(request.body);
  REQUIRE(!control_receive(control, &request, &fault));
}

static void run_control(Network *network, Script *script) {
  Error error;
  Socket *router = network_bind(network, ZMQ_ROUTER, ENDPOINT, MAX_REQUEST_SIZE, 1, &error);
  Socket *client = network_connect(network, ZMQ_REQ, ENDPOINT, MAX_REPLY_SIZE, NULL, NULL, &error);
  while (next_step(script)) {
    if (script->action == MESSAGE) {
      socket_deliver(router, "peer", 4, true);
      deliver(script, router, NULL);
      serve_request(router, client);
    } else {
      deliver(script, client, NULL);
      json_t *reply = control_answer(client);
      REQUIRE(!reply || json_is_object(reply));
      socket_skip_frames(client);
      json_decref(reply);
    }
  }
  zmq_close(router);
  zmq_close(client);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static void (*const run[N_ENDS])(Network *, Script *) = {run_receiver, run_sender, run_control};
  if (size == 0) return 0;
  world_reset();
  Error error;
  Network *network = network_open(&(Access){0}, log_nowhere, &error);
  run[data[0] % N_ENDS](network, &(Script){.at = data + 1, .end = data + size});
  network_close(network);
  return 0;
}
