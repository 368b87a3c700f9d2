/* The bytes that clients can send to a control socket without keys. However they are cut into
 * chunks, and whoever else is speaking, the same requests come of them, and none is held above the
 * limit. */
#include "zmq/zmtp.h"
#include "test/fuzz/sockets.h"

#include <string.h>

enum { MAX_SIZE = 24, N_CLIENTS = 2 };

static void deliver(Socket *socket, uint8_t client, const uint8_t *bytes, size_t size) {
  socket_deliver(socket, &client, 1, true);
  socket_deliver(socket, bytes, size, false);
}

/* Notes each client's requests. */
static void serve(ZmtpServer *server, Buffer notes[N_CLIENTS]) {
  for (ZmtpRequest request; zmtp_receive(server, &request); buffer_free(&request.body)) {
    REQUIRE(request.body.size == (request.size <= MAX_SIZE ? request.size : 0));
    Buffer *note = &notes[request.from.bytes[0]];
    buffer_printf(note, "%d %zu:", request.framed, (size_t)request.size);
    buffer_append(note, request.body.data, request.body.size);
    zmtp_reply(server, &request.from, "{}");
  }
}

/* The first byte is the size of one client's chunks. The other sends the rest in one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2) return 0;
  const size_t step = 1 + (size_t)data[0];
  Socket *socket = zmq_socket(NULL, ZMQ_STREAM);
  ZmtpServer *server = zmtp_open(socket, MAX_SIZE);
  Buffer notes[N_CLIENTS] = {{0}};
  for (int client = 0; client < N_CLIENTS; client++) deliver(socket, client, data, 0);
  for (size_t at = 1; at < size; at += step) {
    deliver(socket, 0, data + at, size - at < step ? size - at : step);
    if (at == 1) deliver(socket, 1, data + 1, size - 1);
    serve(server, notes);
  }
  REQUIRE(notes[0].size == notes[1].size);
  REQUIRE(!notes[0].size || memcmp(notes[0].data, notes[1].data, notes[0].size) == 0);
  deliver(socket, 0, data, 0);
  serve(server, notes);
  for (int client = 0; client < N_CLIENTS; client++) buffer_free(&notes[client]);
  zmtp_close(server);
  zmq_close(socket);
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  static const char frames[] = "\4\31\5READY\13Socket-Type\0\0\0\3REQ"
                               "\1\0\0\2{}"
                               "\4\11\4PING\0\0hi"
                               "\1\0\2\0\0\0\0\0\0\0\32abcdefghijklmnopqrstuvwxyz"
                               "\1\1a\1\0\0\1b";
  const uint8_t greeting[64] = {0xFF, [9] = 0x7F, 3, 1, 'N', 'U', 'L', 'L'};
  for (uint8_t step = 0; step < 12; step += 5) {
    Buffer seed = {0};
    buffer_append(&seed, &step, 1);
    buffer_append(&seed, greeting, sizeof greeting);
    buffer_append(&seed, frames, sizeof frames - 1);
    seeds_add(seeds, seed.data, seed.size);
    buffer_free(&seed);
  }
}
