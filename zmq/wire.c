#include "zmq/wire.h"

#include <ctype.h>
#include <string.h>

_Static_assert(sizeof(WireHeader) == 32, "the header has no padding");

static const char MAGIC[4] = {'R', 'O', 'S', 'I'};

static bool check(WireHeader *header, size_t header_size, size_t n_frames, Error *fault) {
  if (memcmp(header->magic, MAGIC, sizeof MAGIC) != 0 ||
      header_size < offsetof(WireHeader, ticket)) {
    *header = (WireHeader){0};
    return FAIL(fault, "the message does not start with a header");
  }
  if (header->version != WIRE_VERSION)
    return FAIL(fault, "the message is of protocol version %u, not %d", header->version,
                WIRE_VERSION);
  if (header_size != sizeof *header)
    return FAIL(fault, "the header has %zu bytes, not %zu", header_size, sizeof *header);
  return n_frames <= 2 || FAIL(fault, "the message has %zu frames, not 1 or 2", n_frames);
}

WireResult wire_receive(void *socket, WireMessage *message, Error *fault) {
  message->header = (WireHeader){0};
  const int size = zmq_recv(socket, &message->header, sizeof message->header, ZMQ_DONTWAIT);
  if (size < 0) return WIRE_NOTHING;
  const bool has_body = socket_has_frames(socket);
  zmq_msg_init(&message->body);
  if (has_body) zmq_msg_recv(&message->body, socket, 0);
  const size_t n_frames = 1 + (has_body ? 1 + socket_skip_frames(socket) : 0);
  return check(&message->header, (size_t)size, n_frames, fault) ? WIRE_SOUND : WIRE_MALFORMED;
}

static bool send_header(void *socket, WireHeader header, int flags) {
  memcpy(header.magic, MAGIC, sizeof MAGIC);
  header.version = WIRE_VERSION;
  return zmq_send(socket, &header, sizeof header, ZMQ_DONTWAIT | flags) >= 0;
}

void wire_send(void *socket, WireHeader header) { send_header(socket, header, 0); }

void wire_send_bytes(void *socket, WireHeader header, const void *bytes, size_t size) {
  if (send_header(socket, header, ZMQ_SNDMORE)) zmq_send(socket, bytes, size, ZMQ_DONTWAIT);
}

void wire_send_body(void *socket, WireHeader header, zmq_msg_t *body) {
  if (send_header(socket, header, ZMQ_SNDMORE)) zmq_msg_send(body, socket, ZMQ_DONTWAIT);
  zmq_msg_close(body);
}

void wire_refuse(void *socket, uint64_t ticket, const char *reason) {
  wire_send_bytes(socket, (WireHeader){.kind = WIRE_REFUSE, .ticket = ticket}, reason,
                  strlen(reason));
}

Error wire_reason(WireMessage *message) {
  Error reason = {0};
  const unsigned char *text = zmq_msg_data(&message->body);
  for (size_t i = 0; i < zmq_msg_size(&message->body) && i + 1 < sizeof reason.message; i++)
    reason.message[i] = isprint(text[i]) ? (char)text[i] : '?';
  return reason;
}
