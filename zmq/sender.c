/* A ROUTER does not tell when a peer goes, but it refuses to send to one that has. So every peer is
 * pinged, and what a lost one held is sent again.
 *
 * A receiver that dies or goes to ERROR gives back several batches, of which at most one is to
 * blame. So a batch that keeps coming back is a suspect: it travels alone, and lets others go
 * first. It is set aside if it fails alone although others have got through, since that shows that
 * the fault is not the receivers'. A refusal needs no such proof, for it names the batch. */
#include "zmq/sender.h"

#include "base/clock.h"
#include "zmq/wire.h"

#include <errno.h>
#include <stdlib.h>

#define PING_SECONDS (SENDER_PATIENCE_MS * 1e-3)

/* So that a flood of messages cannot keep the caller from its other work. */
enum { MAX_MESSAGES_A_TURN = 256 };

/* With this many waiting, no more are read: something is probably wrong with every batch. */
enum { MAX_WAITING_SUSPECTS = 16 };

/* The longest answer is a refusal with its reason. A daemon's credit is at most 500 batches. */
enum { MAX_ANSWER_SIZE = 8 << 10, MAX_QUEUED = 1000 };

typedef struct Peer {
  struct Peer *next;
  Address address;
  WireHeader credit;
  bool resting; /* until the next ping, since it has just turned a batch down */
  Parcel *held; /* the newest first */
  uint64_t n_held, held_bytes, last_ticket;
} Peer;

struct Sender {
  void *socket;
  const char *endpoint;
  Log *log;
  uint32_t max_attempts;
  ParcelHandler *handle;
  void *context;
  Peer *peers;
  Parcel *waiting; /* the next to go first */
  uint64_t next_ticket;
  uint64_t n_acknowledged, newest_acknowledged; /* the latter is a ticket */
  double last_ping, blocked_since;
  SenderCounts counts;
};

Sender *sender_open(Network *network, const char *endpoint, uint32_t max_attempts,
                    ParcelHandler *handle, void *context, Error *error) {
  void *socket = network_bind(network, ZMQ_ROUTER, endpoint, MAX_ANSWER_SIZE, MAX_QUEUED, error);
  if (!socket) return NULL;
  Sender *sender = allocate(1, sizeof *sender);
  /* Tickets start anywhere, so that no answer meant for an earlier process fits. */
  *sender = (Sender){socket,
                     endpoint,
                     network_log(network),
                     max_attempts,
                     handle,
                     context,
                     .next_ticket = (unique_number() >> 1) + 1};
  return sender;
}

static void enqueue(Sender *sender, Parcel **place, Parcel *parcel) {
  parcel->next = *place;
  *place = parcel;
  sender->counts.waiting++;
}

static Parcel *dequeue(Sender *sender) {
  Parcel *parcel = sender->waiting;
  sender->waiting = parcel->next;
  sender->counts.waiting--;
  return parcel;
}

void sender_post(Sender *sender, Parcel *parcel) {
  Parcel **end = &sender->waiting;
  while (*end) end = &(*end)->next;
  enqueue(sender, end, parcel);
}

bool sender_wants_more(const Sender *sender) {
  for (const Parcel *parcel = sender->waiting; parcel; parcel = parcel->next)
    if (!parcel->suspect) return false;
  return sender->counts.waiting < MAX_WAITING_SUSPECTS;
}

/* NULL if the peer holds no such parcel. */
static Parcel *take_back(Sender *sender, Peer *peer, uint64_t ticket) {
  Parcel **place = &peer->held;
  while (*place && (*place)->ticket != ticket) place = &(*place)->next;
  Parcel *parcel = *place;
  if (!parcel) return NULL;
  *place = parcel->next;
  peer->n_held--;
  peer->held_bytes -= parcel->size;
  sender->counts.under_way--;
  return parcel;
}

static void send_again(Sender *sender, Parcel *parcel) {
  parcel->exposed = true;
  enqueue(sender, &sender->waiting, parcel);
}

typedef enum { REFUSED, RETURNED, LOST } Failure;

/* One return means nothing: it happens whenever a receiver stops. */
static void count_failure(Sender *sender, Parcel *parcel, Failure failure, bool alone,
                          const char *reason) {
  if (!parcel->attempts && !parcel->returns) {
    parcel->ticket_at_failure = sender->next_ticket;
    parcel->acknowledged_at_failure = sender->n_acknowledged;
  }
  const uint32_t failures = ++*(failure == RETURNED ? &parcel->returns : &parcel->attempts);
  parcel->exposed = true;
  parcel->suspect = sender->max_attempts && (parcel->attempts || parcel->returns > 1);
  const bool to_blame = failure == REFUSED || (alone && parcel->on_trial);
  if (parcel->suspect && to_blame && failures >= sender->max_attempts) {
    parcel->attempts = failures;
    sender->handle(parcel, reason, sender->context);
  } else if (parcel->suspect && failures > 1) {
    sender_post(sender, parcel);
  } else {
    send_again(sender, parcel);
  }
}

static void lose_peer(Sender *sender, Peer *peer) {
  const uint64_t n_held = peer->n_held;
  if (n_held) {
    sender->counts.receivers_lost++;
    sender->log("%s: lost a receiver with %u unacknowledged batch%s", sender->endpoint,
                (unsigned)n_held, n_held == 1 ? "" : "es");
  }
  while (peer->held)
    count_failure(sender, take_back(sender, peer, peer->held->ticket), LOST, n_held == 1,
                  "its receiver died");
  Peer **place = &sender->peers;
  while (*place != peer) place = &(*place)->next;
  *place = peer->next;
  sender->counts.receivers--;
  free(peer);
}

/* Begins a message. If that fails the peer rests, or is lost and freed. */
static bool reach(Sender *sender, Peer *peer) {
  if (address_send(sender->socket, &peer->address)) return true;
  if (errno == EHOSTUNREACH)
    lose_peer(sender, peer);
  else
    peer->resting = true;
  return false;
}

static Peer *find_peer(const Sender *sender, const Address *address) {
  Peer *peer = sender->peers;
  while (peer && !address_equal(&peer->address, address)) peer = peer->next;
  return peer;
}

static void set_credit(Sender *sender, const Address *address, const WireHeader *credit) {
  Peer *peer = find_peer(sender, address);
  if (!peer) {
    peer = allocate(1, sizeof *peer);
    *peer = (Peer){.next = sender->peers, .address = *address};
    sender->peers = peer;
    sender->counts.receivers++;
  }
  peer->credit = *credit;
}

/* An answer to a ticket that the peer does not hold is late, and means nothing. */
static void take_answer(Sender *sender, Peer *peer, WireMessage *answer) {
  Parcel *parcel = peer ? take_back(sender, peer, answer->header.ticket) : NULL;
  if (!parcel) return;
  if (answer->header.kind == WIRE_ACKNOWLEDGE) {
    sender->n_acknowledged++;
    if (parcel->ticket > sender->newest_acknowledged) sender->newest_acknowledged = parcel->ticket;
    sender->handle(parcel, NULL, sender->context);
    return;
  }
  peer->resting = true;
  if (answer->header.kind == WIRE_RETURN) {
    count_failure(sender, parcel, RETURNED, parcel->suspect,
                  "it came back every time, while others were acknowledged");
    return;
  }
  const Error reason = wire_reason(answer);
  if (worth_logging(parcel->attempts + 1))
    sender->log("%s: a receiver refused a batch: %s", sender->endpoint, reason.message);
  count_failure(sender, parcel, REFUSED, true, reason.message);
}

static bool take_message(Sender *sender, const Address *address, WireMessage *message,
                         Error *fault) {
  switch (message->header.kind) {
  case WIRE_CREDIT: set_credit(sender, address, &message->header); return true;
  case WIRE_ACKNOWLEDGE:
  case WIRE_RETURN:
  case WIRE_REFUSE: take_answer(sender, find_peer(sender, address), message); return true;
  default: return FAIL(fault, "a sender takes no message of kind %u", message->header.kind);
  }
}

static void read_messages(Sender *sender) {
  Address address;
  for (int i = 0; i < MAX_MESSAGES_A_TURN && address_receive(sender->socket, &address); i++) {
    WireMessage message;
    Error fault;
    const WireResult result = wire_receive(sender->socket, &message, &fault);
    if (result == WIRE_NOTHING) continue;
    if (result == WIRE_MALFORMED || !take_message(sender, &address, &message, &fault)) {
      if (worth_logging(++sender->counts.refused_messages))
        sender->log("%s: refused a message: %s", sender->endpoint, fault.message);
      if (message.header.kind != WIRE_REFUSE && address_send(sender->socket, &address))
        wire_refuse(sender->socket, message.header.ticket, fault.message);
    }
    zmq_msg_close(&message.body);
  }
}

static void ping_peers(Sender *sender) {
  for (Peer *peer = sender->peers, *next; peer; peer = next) {
    next = peer->next;
    peer->resting = false;
    if (reach(sender, peer)) wire_send(sender->socket, (WireHeader){.kind = WIRE_PING});
  }
}

static bool can_take(const Peer *peer, const Parcel *parcel) {
  if (peer->held && (parcel->suspect || peer->held->suspect)) return false;
  return !peer->resting && peer->n_held < peer->credit.count &&
         peer->held_bytes < peer->credit.size;
}

/* The one that holds the fewest, and of those the one that has waited longest. */
static Peer *choose_peer(const Sender *sender, const Parcel *parcel) {
  Peer *best = NULL;
  for (Peer *peer = sender->peers; peer; peer = peer->next)
    if (can_take(peer, parcel) &&
        (!best || peer->n_held < best->n_held ||
         (peer->n_held == best->n_held && peer->last_ticket < best->last_ticket)))
      best = peer;
  return best;
}

static void release_sent_bytes(void *bytes, void *segment) {
  (void)bytes;
  segment_release(segment);
}

static void transmit(Sender *sender, const Parcel *parcel, bool can_map) {
  WireHeader header = {.ticket = parcel->ticket, .size = parcel->size, .count = parcel->n_events};
  Segment *segment = parcel->segment;
  if (can_map && segment->descriptor >= 0) {
    header.kind = WIRE_SHARED_BATCH;
    const Locator locator = segment_locator(segment);
    wire_send_bytes(sender->socket, header, &locator, sizeof locator);
    sender->counts.sent_shared++;
  } else {
    header.kind = WIRE_BATCH;
    zmq_msg_t body;
    zmq_msg_init_data(&body, segment->bytes, parcel->size, release_sent_bytes,
                      segment_share(segment));
    wire_send_body(sender->socket, header, &body);
  }
}

/* A parcel that was sent after this one failed is the best witness. If no other is left to be one,
 * an acknowledgement that came after the failure will do. */
static bool others_got_through(const Sender *sender, const Parcel *parcel) {
  const bool is_last = !sender->waiting && !sender->counts.under_way;
  return sender->newest_acknowledged >= parcel->ticket_at_failure ||
         (is_last && sender->n_acknowledged > parcel->acknowledged_at_failure);
}

static void deal_out(Sender *sender, double now) {
  for (Peer *peer; sender->waiting && (peer = choose_peer(sender, sender->waiting));) {
    if (!reach(sender, peer)) continue;
    Parcel *parcel = dequeue(sender);
    parcel->on_trial = parcel->suspect && others_got_through(sender, parcel);
    parcel->ticket = peer->last_ticket = sender->next_ticket++;
    parcel->next = peer->held;
    peer->held = parcel;
    peer->n_held++;
    peer->held_bytes += parcel->size;
    transmit(sender, parcel, peer->credit.flags & CREDIT_CAN_MAP);
    if (!sender->counts.sent++) sender->counts.first_sent = now;
    sender->counts.sent_again += parcel->exposed;
    sender->counts.under_way++;
  }
}

void sender_serve(Sender *sender) {
  const double now = clock_seconds();
  if (sender->blocked_since > 0) sender->counts.dead_seconds += now - sender->blocked_since;
  read_messages(sender);
  if (now - sender->last_ping >= PING_SECONDS) {
    sender->last_ping = now;
    ping_peers(sender);
  }
  deal_out(sender, now);
  sender->blocked_since = sender->waiting && sender->counts.sent ? now : 0;
}

void sender_recall(Sender *sender) {
  for (Peer *peer = sender->peers; peer; peer = peer->next)
    while (peer->held) send_again(sender, take_back(sender, peer, peer->held->ticket));
  while (sender->waiting) sender->handle(dequeue(sender), "it was recalled", sender->context);
}

void sender_close(Sender *sender) {
  if (!sender) return;
  sender_recall(sender);
  while (sender->peers) lose_peer(sender, sender->peers);
  socket_set(sender->socket, ZMQ_LINGER, 0);
  zmq_close(sender->socket);
  free(sender);
}

zmq_pollitem_t sender_item(const Sender *sender) {
  return (zmq_pollitem_t){.socket = sender->socket, .events = ZMQ_POLLIN};
}

const SenderCounts *sender_counts(const Sender *sender) { return &sender->counts; }
