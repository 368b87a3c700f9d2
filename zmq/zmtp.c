/* Each end sends a greeting of 64 bytes, and then frames. A frame is a byte of flags, a big-endian
 * size of 1 or 8 bytes, and a body. Some frames are commands: READY comes first, and a PING needs a
 * PONG. The others make up messages. */
#include "zmq/zmtp.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { FRAME_MORE = 1, FRAME_LONG = 2, FRAME_COMMAND = 4 };
enum { SHORT_HEADER_SIZE = 2, LONG_HEADER_SIZE = 9 };

typedef struct {
  uint8_t start, padding[8], end, major_version, minor_version;
  char mechanism[20];
  uint8_t unused[32];
} Greeting;
static const Greeting GREETING = {0xFF, {0}, 0x7F, 3, 1, "NULL", {0}};

/* The bodies of commands. Each name has its length before it. */
static const char READY[] = "\5READY\13Socket-Type\0\0\0\6ROUTER", PING[] = "\4PING",
                  PONG[] = "\4PONG";

/* The name, a time to live, and up to 16 bytes for the PONG to repeat. */
enum { PING_ECHO_OFFSET = sizeof PING - 1 + 2, MAX_PING_SIZE = PING_ECHO_OFFSET + 16 };

/* ZeroMQ gives up to 8 kB at a time. A flood must not keep the caller from its other work. */
enum { MAX_CHUNKS_A_TURN = 64 };

typedef struct Client {
  struct Client *next;
  enum { IN_GREETING, IN_HEADER, IN_BODY } place;
  uint8_t kept[sizeof(Greeting)]; /* of the greeting, a header or a command, so far */
  size_t n_kept;
  uint8_t flags; /* of the present frame */
  uint64_t left; /* of its body */
  uint64_t n_frames;
  ZmtpRequest request; /* so far */
} Client;

struct ZmtpServer {
  void *socket;
  size_t max_size;
  Client *clients;
  Client *speaker; /* whose chunk is being read; NULL between chunks */
  zmq_msg_t chunk;
  const uint8_t *at, *end;
};

static size_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

static void add_frame(Buffer *out, uint8_t flags, const void *body, size_t size) {
  const bool is_long = size > UINT8_MAX;
  const uint64_t long_size = htobe64(size);
  buffer_append(out, &(uint8_t){flags | (is_long ? FRAME_LONG : 0)}, 1);
  buffer_append(out, (const uint8_t *)&long_size + (is_long ? 0 : 7), is_long ? 8 : 1);
  buffer_append(out, body, size);
}

/* Sends all of the bytes or none, and frees them. To send an empty buffer is to hang up. */
static bool send_bytes(ZmtpServer *server, const Address *to, Buffer *bytes) {
  const bool sent = address_send(server->socket, to) &&
                    zmq_send(server->socket, bytes->size ? bytes->data : (void *)"", bytes->size,
                             ZMQ_DONTWAIT) >= 0;
  buffer_free(bytes);
  return sent;
}

static void forget(ZmtpServer *server, Client *client) {
  Client **place = &server->clients;
  while (*place != client) place = &(*place)->next;
  *place = client->next;
  if (server->speaker == client) server->speaker = NULL;
  buffer_free(&client->request.body);
  free(client);
}

static void hang_up(ZmtpServer *server, Client *client) {
  send_bytes(server, &client->request.from, &(Buffer){0});
  forget(server, client);
}

static void greet(ZmtpServer *server, const Address *address) {
  Buffer out = {0};
  buffer_append(&out, &GREETING, sizeof GREETING);
  add_frame(&out, FRAME_COMMAND, READY, sizeof READY - 1);
  if (!send_bytes(server, address, &out)) return;
  Client *client = allocate(1, sizeof *client);
  *client = (Client){.next = server->clients, .request.from = *address};
  server->clients = client;
}

/* Those who never finish their requests must not crowd out one who is speaking. */
static void make_room(ZmtpServer *server) {
  size_t held = 0;
  Client *largest = NULL;
  for (Client *client = server->clients; client; client = client->next) {
    if (client == server->speaker) continue;
    held += client->request.body.size;
    if (!largest || client->request.body.size > largest->request.body.size) largest = client;
  }
  if (largest && held > (ZMTP_HELD_REQUESTS - 1) * server->max_size) hang_up(server, largest);
}

/* An empty chunk says that a client has come, or gone. */
static bool next_chunk(ZmtpServer *server) {
  Address from;
  if (!address_receive(server->socket, &from)) return false;
  zmq_msg_recv(&server->chunk, server->socket, 0);
  Client *client = server->clients;
  while (client && !address_equal(&client->request.from, &from)) client = client->next;
  server->at = zmq_msg_data(&server->chunk);
  server->end = server->at + zmq_msg_size(&server->chunk);
  if (server->at < server->end)
    server->speaker = client;
  else if (client)
    forget(server, client);
  else
    greet(server, &from);
  make_room(server);
  return true;
}

/* Says whether the speaker has now given this many bytes of a greeting or a header. */
static bool collect(ZmtpServer *server, size_t wanted) {
  Client *client = server->speaker;
  while (client->n_kept < wanted && server->at < server->end)
    client->kept[client->n_kept++] = *server->at++;
  return client->n_kept >= wanted;
}

static void enter(Client *client, int place) {
  client->place = place;
  client->n_kept = 0;
}

static void read_greeting(ZmtpServer *server) {
  Client *client = server->speaker;
  const bool whole = collect(server, sizeof(Greeting));
  Greeting theirs;
  memcpy(&theirs, client->kept, sizeof theirs);
  if (theirs.start != GREETING.start ||
      (whole && (theirs.major_version < GREETING.major_version ||
                 memcmp(theirs.mechanism, GREETING.mechanism, sizeof theirs.mechanism) != 0)))
    hang_up(server, client);
  else if (whole)
    enter(client, IN_HEADER);
}

static void read_header(ZmtpServer *server) {
  Client *client = server->speaker;
  if (!collect(server, SHORT_HEADER_SIZE)) return;
  client->flags = client->kept[0];
  if (client->flags & FRAME_LONG && !collect(server, LONG_HEADER_SIZE)) return;
  client->left = 0;
  for (size_t i = 1; i < client->n_kept; i++) client->left = client->left << 8 | client->kept[i];
  enter(client, IN_BODY);
}

static void answer_command(ZmtpServer *server, const Client *client) {
  if (client->n_kept < PING_ECHO_OFFSET || memcmp(client->kept, PING, sizeof PING - 1) != 0) return;
  Buffer pong = {0}, out = {0};
  buffer_append(&pong, PONG, sizeof PONG - 1);
  buffer_append(&pong, client->kept + PING_ECHO_OFFSET, client->n_kept - PING_ECHO_OFFSET);
  add_frame(&out, FRAME_COMMAND, pong.data, pong.size);
  send_bytes(server, &client->request.from, &out);
  buffer_free(&pong);
}

/* Returns true at the end of a message. */
static bool finish_frame(ZmtpServer *server, Client *client) {
  const bool is_command = client->flags & FRAME_COMMAND;
  if (is_command) answer_command(server, client);
  enter(client, IN_HEADER);
  if (is_command) return false;
  ZmtpRequest *request = &client->request;
  if (++client->n_frames == 1) request->framed = request->size == 0;
  if (client->flags & FRAME_MORE) return false;
  request->framed &= client->n_frames == 2;
  return true;
}

static void read_body(ZmtpServer *server) {
  Client *client = server->speaker;
  ZmtpRequest *request = &client->request;
  const size_t size = smaller(client->left, (size_t)(server->end - server->at));
  if (client->flags & FRAME_COMMAND) {
    const size_t useful = smaller(size, MAX_PING_SIZE - client->n_kept);
    memcpy(client->kept + client->n_kept, server->at, useful);
    client->n_kept += useful;
  } else if ((request->size += size) <= server->max_size) {
    buffer_append(&request->body, server->at, size);
  } else {
    buffer_free(&request->body);
  }
  server->at += size;
  client->left -= size;
}

/* Reads on to the end of a request, and returns true; or to the end of the chunk. */
static bool read_chunk(ZmtpServer *server, ZmtpRequest *request) {
  for (Client *client; (client = server->speaker);) {
    if (client->place == IN_BODY && !client->left) {
      if (!finish_frame(server, client)) continue;
      *request = client->request;
      client->request = (ZmtpRequest){.from = request->from};
      client->n_frames = 0;
      return true;
    }
    if (server->at == server->end)
      server->speaker = NULL;
    else if (client->place == IN_GREETING)
      read_greeting(server);
    else if (client->place == IN_HEADER)
      read_header(server);
    else
      read_body(server);
  }
  return false;
}

bool zmtp_receive(ZmtpServer *server, ZmtpRequest *request) {
  for (int n_chunks = 0; !read_chunk(server, request); n_chunks++)
    if (n_chunks == MAX_CHUNKS_A_TURN || !next_chunk(server)) return false;
  return true;
}

void zmtp_reply(ZmtpServer *server, const Address *to, const char *text) {
  Buffer out = {0};
  add_frame(&out, FRAME_MORE, NULL, 0);
  add_frame(&out, 0, text, strlen(text));
  send_bytes(server, to, &out);
}

ZmtpServer *zmtp_open(void *stream_socket, size_t max_size) {
  ZmtpServer *server = allocate(1, sizeof *server);
  *server = (ZmtpServer){.socket = stream_socket, .max_size = max_size};
  zmq_msg_init(&server->chunk);
  return server;
}

void zmtp_close(ZmtpServer *server) {
  if (!server) return;
  while (server->clients) forget(server, server->clients);
  zmq_msg_close(&server->chunk);
  free(server);
}
