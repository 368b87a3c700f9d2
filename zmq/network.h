/* Makes every socket, so that none escapes the rule of access: an endpoint that another host could
 * reach needs CURVE keys, or an explicit opt-out. */
#pragma once

#include "base/buffer.h"

#include <zmq.h>

typedef void Log(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct {
  const char *key;   /* the file with our secret key */
  const char *allow; /* the file with the public keys that may connect to us */
  bool insecure;     /* allows any address without keys */
} Access;

typedef struct Network Network;

/* `log` hears of peers that come, go or misbehave. */
Network *network_open(const Access *access, Log *log, Error *error);

/* Waits a moment for unsent messages. All sockets must be closed. Takes NULL. */
void network_close(Network *network);

Log *network_log(const Network *network);

/* Connections that the allow-list has turned away. */
uint64_t network_denied(const Network *network);

/* Whether a text is an endpoint, such as tcp://127.0.0.1:7000, and not a path. */
bool is_endpoint(const char *text);

/* Whether only this host can reach an endpoint. A host or interface name does not count. */
bool endpoint_is_local(const char *endpoint);

/* Whether the sockets that it binds are encrypted, and admit only the allow-list. */
bool network_has_allow_list(const Network *network);

/* Whether an endpoint is an ipc:// socket that this user has no permission to connect to. */
bool endpoint_is_forbidden(const char *endpoint);

/* In these two, ZeroMQ drops without a word a peer that sends a frame above `max_frame`.
 *
 * The type is ZMQ_ROUTER, or without an allow-list also ZMQ_STREAM. Either fails to send to a peer
 * that is gone. Up to `max_queued` messages wait for each peer, in each direction. */
void *network_bind(Network *network, int type, const char *endpoint, int64_t max_frame,
                   int max_queued, Error *error);

/* `server_key` is the file with the public key of the other end, or NULL for no encryption. If
 * `events` is given, it gets a socket with the ZMQ_EVENT_DISCONNECTED and handshake events. */
void *network_connect(Network *network, int type, const char *endpoint, int64_t max_frame,
                      const char *server_key, void **events, Error *error);

void socket_set(void *socket, int option, int value);

/* Of the message being read: whether frames remain; and to drop those, and count them. */
bool socket_has_frames(void *socket);
size_t socket_skip_frames(void *socket);

/* Who sent a message to a ROUTER. */
typedef struct {
  uint8_t bytes[255];
  size_t size;
} Address;

bool address_equal(const Address *a, const Address *b);

/* Neither waits. If sending fails, errno is EHOSTUNREACH for a peer that is gone. */
bool address_receive(void *router, Address *address);
bool address_send(void *router, const Address *address);

/* Whether the `count`th fault of a kind is worth a line, so that a flood cannot fill the log. */
bool worth_logging(uint64_t count);
