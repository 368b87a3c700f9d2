/* Answers REQ sockets, in ZeroMQ's wire format without encryption (ZMTP 3.1, RFC 37).
 *
 * A ROUTER holds all the frames of a message before it shows the first, and has no limit on their
 * number. This reads the bytes as they come, from a ZMQ_STREAM socket, and keeps few of them. */
#pragma once

#include "zmq/network.h"

typedef struct ZmtpServer ZmtpServer;

/* The socket stays the caller's. All clients together hold at most ZMTP_HELD_REQUESTS times
 * `max_size` of unfinished requests. Closing takes NULL. */
enum { ZMTP_HELD_REQUESTS = 8 };
ZmtpServer *zmtp_open(void *stream_socket, size_t max_size);
void zmtp_close(ZmtpServer *server);

typedef struct {
  Address from;
  bool framed;   /* as a REQ socket does it: an empty frame, and one more */
  uint64_t size; /* of all its frames */
  Buffer body;   /* their bytes, unless that is above the limit; the caller frees it */
} ZmtpRequest;

/* Does not wait, and reads only so much at a time. Returns false if that has finished no request.
 */
bool zmtp_receive(ZmtpServer *server, ZmtpRequest *request);

void zmtp_reply(ZmtpServer *server, const Address *to, const char *text);
