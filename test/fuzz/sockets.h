/* Stands in for ZeroMQ and for the clock, so that an input decides what arrives and when. It has no
 * threads and opens nothing. Messages are queued and recorded frame by frame. */
#pragma once

#include "test/fuzz/fuzz.h"

typedef struct {
  uint8_t *bytes;
  size_t size;
  bool more;
} Frame;

typedef struct {
  int type;
  Buffer arrived, sent; /* Frame */
  size_t n_read;
  bool more_to_read;
  int send_errno; /* if not 0, no message can be begun */
} Socket;

/* The open socket of this type, such as ZMQ_DEALER, or NULL. There is at most one of each. */
Socket *socket_of_type(int type);

void socket_deliver(Socket *socket, const void *bytes, size_t size, bool more);

static inline __attribute__((unused)) size_t socket_n_sent(const Socket *socket) {
  return socket->sent.size / sizeof(Frame);
}

static inline __attribute__((unused)) const Frame *socket_sent(const Socket *socket, size_t i) {
  return (const Frame *)socket->sent.data + i;
}

/* Sets the clock and the source of random numbers back to their start. */
void world_reset(void);
void world_wait(unsigned milliseconds);
