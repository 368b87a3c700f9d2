/* The messages that carry batches: a header frame and at most one more. docs/protocol.md defines
 * them. */
#pragma once

#include "zmq/network.h"

enum { WIRE_VERSION = 1 };

typedef enum {
  WIRE_CREDIT = 1,
  WIRE_BATCH,
  WIRE_SHARED_BATCH,
  WIRE_ACKNOWLEDGE,
  WIRE_RETURN,
  WIRE_REFUSE,
  WIRE_PING,
} WireKind;

enum { CREDIT_CAN_MAP = 1 }; /* a flag: the receiver takes batches in shared memory */

typedef struct {
  char magic[4];
  uint16_t version, kind;
  uint64_t ticket; /* names one sending of one batch */
  uint64_t size;   /* in bytes: of a batch, or of the credit */
  uint32_t count;  /* of events; in a credit, of batches */
  uint32_t flags;
} WireHeader;

typedef struct {
  WireHeader header; /* zero, as far as it is not ours */
  zmq_msg_t body;    /* empty if there is none */
} WireMessage;

typedef enum { WIRE_NOTHING, WIRE_SOUND, WIRE_MALFORMED } WireResult;

/* Does not wait. Unless there is nothing, the caller closes the body. */
WireResult wire_receive(void *socket, WireMessage *message, Error *fault);

/* These fill in the magic and the version, and do not wait. The last takes the body over. */
void wire_send(void *socket, WireHeader header);
void wire_send_bytes(void *socket, WireHeader header, const void *bytes, size_t size);
void wire_send_body(void *socket, WireHeader header, zmq_msg_t *body);

void wire_refuse(void *socket, uint64_t ticket, const char *reason);

/* The reason that a refusal gives, made fit for a log. */
Error wire_reason(WireMessage *message);
