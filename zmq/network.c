/* CURVE alone admits any client that knows the server's public key. So a thread answers ZeroMQ's
 * authentication requests (ZAP, RFC 27) from the allow-list. */
#include "zmq/network.h"

#include "zmq/ipc.h"
#include "zmq/keys.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A heartbeat waits behind a batch, so the timeout must allow for the largest. */
enum { HEARTBEAT_MS = 2000, HEARTBEAT_TIMEOUT_MS = 30000, LINGER_MS = 1000, RECONNECT_MS = 50 };

enum { ALWAYS_LOGGED = 100, MAX_ENDPOINT_SIZE = 512 };

struct Network {
  void *context;
  Access access;
  Log *log;
  KeyPair keys;
  Buffer allowed; /* Key */
  void *doorkeeper_socket;
  pthread_t doorkeeper;
  atomic_uint_fast64_t denied;
  unsigned n_monitors;
};

bool worth_logging(uint64_t count) { return count <= ALWAYS_LOGGED || !(count & (count - 1)); }

void socket_set(void *socket, int option, int value) {
  zmq_setsockopt(socket, option, &value, sizeof value);
}

bool socket_has_frames(void *socket) {
  int more = 0;
  zmq_getsockopt(socket, ZMQ_RCVMORE, &more, &(size_t){sizeof more});
  return more;
}

size_t socket_skip_frames(void *socket) {
  size_t count = 0;
  while (socket_has_frames(socket) && zmq_recv(socket, NULL, 0, 0) >= 0) count++;
  return count;
}

bool address_equal(const Address *a, const Address *b) {
  return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

bool address_receive(void *router, Address *address) {
  const int size = zmq_recv(router, address->bytes, sizeof address->bytes, ZMQ_DONTWAIT);
  address->size = size < 0 ? 0 : (size_t)size;
  return size >= 0;
}

bool address_send(void *router, const Address *address) {
  return zmq_send(router, address->bytes, address->size, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
}

static bool is_allowed(const Network *network, const void *key, int size) {
  for (size_t at = 0; size == KEY_SIZE && at < network->allowed.size; at += KEY_SIZE)
    if (memcmp(network->allowed.data + at, key, KEY_SIZE) == 0) return true;
  return false;
}

/* Returns false once the context is shut down. */
static bool answer_at_door(Network *network) {
  enum { VERSION, REQUEST, DOMAIN, ADDRESS, IDENTITY, MECHANISM, CLIENT_KEY, FRAMES };
  void *socket = network->doorkeeper_socket;
  char frames[FRAMES][256] = {{0}};
  int sizes[FRAMES] = {0};
  for (int i = 0; i < FRAMES && (i == 0 || socket_has_frames(socket)); i++)
    if ((sizes[i] = zmq_recv(socket, frames[i], sizeof frames[i] - 1, 0)) < 0)
      return errno == EINTR;
  socket_skip_frames(socket);
  const bool allowed = is_allowed(network, frames[CLIENT_KEY], sizes[CLIENT_KEY]);
  if (!allowed && worth_logging(++network->denied))
    network->log("denied a client at '%s': its key is not in %s", frames[ADDRESS],
                 network->access.allow);
  const char *reply[] = {"1.0", frames[REQUEST], allowed ? "200" : "400", "", "", ""};
  for (size_t i = 0; i < COUNT_OF(reply); i++)
    zmq_send(socket, reply[i], strlen(reply[i]), i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0);
  return true;
}

static void *keep_door(void *context) {
  Network *network = context;
  while (answer_at_door(network)) continue;
  zmq_close(network->doorkeeper_socket);
  return NULL;
}

static bool start_doorkeeper(Network *network, Error *error) {
  if (!network->access.key) return FAIL(error, "--allow needs --key");
  if (!keys_read(&network->allowed, network->access.allow, error)) return false;
  void *socket = network->doorkeeper_socket = zmq_socket(network->context, ZMQ_REP);
  socket_set(socket, ZMQ_LINGER, 0);
  if (zmq_bind(socket, "inproc://zeromq.zap.01") == 0 &&
      pthread_create(&network->doorkeeper, NULL, keep_door, network) == 0)
    return true;
  zmq_close(socket);
  network->doorkeeper_socket = NULL;
  return FAIL(error, "cannot start the thread that checks keys");
}

Network *network_open(const Access *access, Log *log, Error *error) {
  Network *network = allocate(1, sizeof *network);
  *network = (Network){.context = zmq_ctx_new(), .access = *access, .log = log};
  if ((network->context || FAIL(error, "cannot start ZeroMQ: %s", zmq_strerror(errno))) &&
      (!access->key || key_pair_read(&network->keys, access->key, error)) &&
      (!access->allow || start_doorkeeper(network, error)))
    return network;
  network_close(network);
  return NULL;
}

void network_close(Network *network) {
  if (!network) return;
  while (zmq_ctx_term(network->context) != 0 && errno == EINTR) continue;
  if (network->doorkeeper_socket) pthread_join(network->doorkeeper, NULL);
  buffer_free(&network->allowed);
  free(network);
}

Log *network_log(const Network *network) { return network->log; }

uint64_t network_denied(const Network *network) { return network->denied; }

bool network_has_allow_list(const Network *network) { return network->access.allow != NULL; }

bool is_endpoint(const char *text) { return strstr(text, "://") != NULL; }

static const char *after(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

bool endpoint_is_local(const char *endpoint) {
  if (after(endpoint, "ipc://")) return true;
  const char *rest = after(endpoint, "tcp://"), *port = rest ? strrchr(rest, ':') : NULL;
  if (!port) return false;
  char host[MAX_ENDPOINT_SIZE];
  snprintf(host, sizeof host, "%.*s", (int)(port - rest), rest);
  struct in_addr address;
  if (inet_pton(AF_INET, host, &address) == 1)
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

bool endpoint_is_forbidden(const char *endpoint) {
  const char *path = after(endpoint, "ipc://");
  return path && *path != '@' && access(path, W_OK) != 0 && errno == EACCES;
}

static bool check_endpoint(const Network *network, const char *endpoint, bool encrypted,
                           const char *key_options, Error *error) {
  const char *address = after(endpoint, "tcp://"), *port = address ? strrchr(address, ':') : NULL;
  char *end = NULL;
  const long number = port ? strtol(port + 1, &end, 10) : 0;
  if (!after(endpoint, "ipc://") && (number < 1 || number > UINT16_MAX || *end))
    return FAIL(error, "'%s' is no endpoint: expected tcp://ADDRESS:PORT or ipc://PATH", endpoint);
  return encrypted || network->access.insecure || endpoint_is_local(endpoint) ||
         FAIL(error, "%s is not a loopback address: give %s, or --insecure", endpoint, key_options);
}

static void *create_socket(Network *network, int type, const char *endpoint, int64_t max_frame) {
  void *socket = zmq_socket(network->context, type);
  socket_set(socket, ZMQ_LINGER, LINGER_MS);
  /* Run control has timeouts of its own, and must outwait an event loop that is held up. */
  const bool for_control = type == ZMQ_REQ || type == ZMQ_STREAM;
  socket_set(socket, ZMQ_HEARTBEAT_IVL, for_control ? 0 : HEARTBEAT_MS);
  socket_set(socket, ZMQ_TCP_KEEPALIVE, for_control);
  socket_set(socket, ZMQ_HEARTBEAT_TIMEOUT, HEARTBEAT_TIMEOUT_MS);
  socket_set(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
  socket_set(socket, ZMQ_IPV6, after(endpoint, "tcp://[") != NULL);
  zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &max_frame, sizeof max_frame);
  return socket;
}

static bool set_key(void *socket, int option, const Key *key) {
  return zmq_setsockopt(socket, option, key->bytes, KEY_SIZE) == 0;
}

/* ZeroMQ does not bind to a name, and no resolver should decide what is local. */
static int attach(int (*how)(void *, const char *), void *socket, const char *endpoint) {
  const char *port = after(endpoint, "tcp://localhost:");
  if (!port) return how(socket, endpoint);
  char numeric[MAX_ENDPOINT_SIZE];
  snprintf(numeric, sizeof numeric, "tcp://127.0.0.1:%s", port);
  return how(socket, numeric);
}

static bool listen_at(void *socket, const char *endpoint, Error *error) {
  const char *path = after(endpoint, "ipc://");
  const int listener = path ? ipc_listen(path, error) : -1;
  if (path && listener < 0) return false;
  if (path) socket_set(socket, ZMQ_USE_FD, listener);
  if (attach(zmq_bind, socket, endpoint) == 0) return true;
  error_set(error, "%s", zmq_strerror(errno));
  if (path) close(listener);
  return false;
}

void *network_bind(Network *network, int type, const char *endpoint, int64_t max_frame,
                   int max_queued, Error *error) {
  const bool encrypted = network_has_allow_list(network);
  if (!check_endpoint(network, endpoint, encrypted, "--key and --allow", error)) return NULL;
  void *socket = create_socket(network, type, endpoint, max_frame);
  socket_set(socket, ZMQ_RCVHWM, max_queued);
  socket_set(socket, ZMQ_SNDHWM, max_queued);
  if (type == ZMQ_ROUTER) socket_set(socket, ZMQ_ROUTER_MANDATORY, 1);
  if (encrypted) socket_set(socket, ZMQ_CURVE_SERVER, 1);
  if ((!encrypted || set_key(socket, ZMQ_CURVE_SECRETKEY, &network->keys.secret) ||
       FAIL(error, "%s", zmq_strerror(errno))) &&
      listen_at(socket, endpoint, error))
    return socket;
  error_prefix(error, "cannot bind %s", endpoint);
  zmq_close(socket);
  return NULL;
}

static void *watch(Network *network, void *socket) {
  char name[MAX_ENDPOINT_SIZE];
  snprintf(name, sizeof name, "inproc://events.%u", network->n_monitors++);
  void *events = zmq_socket(network->context, ZMQ_PAIR);
  if (zmq_socket_monitor(socket, name, ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED) ==
          0 &&
      zmq_connect(events, name) == 0)
    return events;
  zmq_close(events);
  return NULL;
}

void *network_connect(Network *network, int type, const char *endpoint, int64_t max_frame,
                      const char *server_key, void **events, Error *error) {
  Key server;
  if (!check_endpoint(network, endpoint, server_key, "--key and --server-key", error) ||
      (server_key && !network->access.key && !FAIL(error, "--server-key needs --key")) ||
      (server_key && !key_read(&server, server_key, error)))
    return NULL;
  void *socket = create_socket(network, type, endpoint, max_frame);
  /* Credit bounds this queue. Were it to fill with pings, heartbeats would go unanswered. */
  socket_set(socket, ZMQ_RCVHWM, 0);
  const bool keyed = !server_key || (set_key(socket, ZMQ_CURVE_SERVERKEY, &server) &&
                                     set_key(socket, ZMQ_CURVE_SECRETKEY, &network->keys.secret) &&
                                     set_key(socket, ZMQ_CURVE_PUBLICKEY, &network->keys.public));
  if (keyed && (!events || (*events = watch(network, socket))) &&
      attach(zmq_connect, socket, endpoint) == 0)
    return socket;
  error_set(error, "cannot connect to %s: %s", endpoint, zmq_strerror(errno));
  zmq_close(socket);
  return NULL;
}
