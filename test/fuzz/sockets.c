#include "test/fuzz/sockets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>
#include <zmq.h>

static Socket *sockets[ZMQ_STREAM + 1];
static uint64_t now_ms, n_draws;

void world_reset(void) {
  now_ms = 1000;
  n_draws = 0;
}

void world_wait(unsigned milliseconds) { now_ms += milliseconds; }

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __real_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  if (clock != CLOCK_MONOTONIC) return __real_clock_gettime(clock, time);
  *time = (struct timespec){(time_t)(now_ms / 1000), (long)(now_ms % 1000 * 1000000)};
  return 0;
}

/* It counts from 0, so that an input can hold tickets and tokens. */
ssize_t __wrap_getrandom(void *bytes, size_t size, unsigned flags) {
  REQUIRE(size == sizeof n_draws && !flags);
  memcpy(bytes, &n_draws, size);
  n_draws++;
  return (ssize_t)size;
}
/* NOLINTEND(bugprone-reserved-identifier) */

Socket *socket_of_type(int type) { return sockets[type]; }

static void add_frame(Buffer *frames, const void *bytes, size_t size, bool more) {
  const Frame frame = {fuzz_copy(bytes, size), size, more};
  buffer_append(frames, &frame, sizeof frame);
}

static void free_frames(Buffer *frames) {
  for (size_t i = 0; i < frames->size / sizeof(Frame); i++) free(((Frame *)frames->data)[i].bytes);
  buffer_free(frames);
}

void socket_deliver(Socket *socket, const void *bytes, size_t size, bool more) {
  add_frame(&socket->arrived, bytes, size, more);
}

static const Frame *next_frame(Socket *socket, int flags) {
  if (socket->n_read == socket->arrived.size / sizeof(Frame)) {
    REQUIRE(flags & ZMQ_DONTWAIT); /* or it would hang */
    errno = EAGAIN;
    return NULL;
  }
  const Frame *frame = (const Frame *)socket->arrived.data + socket->n_read++;
  socket->more_to_read = frame->more;
  return frame;
}

/* What a zmq_msg_t holds. */
typedef struct {
  Frame frame;
  zmq_free_fn *release;
  void *hint;
} Message;

static Message opened(const zmq_msg_t *message) {
  Message contents;
  memcpy(&contents, message, sizeof contents);
  return contents;
}

static void free_bytes(void *bytes, void *hint) {
  (void)hint;
  free(bytes);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): zmq.h has its own habits */
#define IGNORED __attribute__((unused))

void *zmq_ctx_new(void) { return sockets; }
int zmq_ctx_term(IGNORED void *context) { return 0; }
int zmq_bind(IGNORED void *socket, IGNORED const char *endpoint) { return 0; }
int zmq_connect(IGNORED void *socket, IGNORED const char *endpoint) { return 0; }

int zmq_socket_monitor(IGNORED void *socket, IGNORED const char *name, IGNORED int events) {
  return 0;
}

int zmq_setsockopt(IGNORED void *socket, IGNORED int option, IGNORED const void *value,
                   IGNORED size_t size) {
  return 0;
}

int zmq_getsockopt(void *socket, int option, void *value, IGNORED size_t *size) {
  REQUIRE(option == ZMQ_RCVMORE);
  *(int *)value = ((Socket *)socket)->more_to_read;
  return 0;
}

void *zmq_socket(IGNORED void *context, int type) {
  REQUIRE(!sockets[type]);
  sockets[type] = allocate(1, sizeof(Socket));
  sockets[type]->type = type;
  return sockets[type];
}

int zmq_close(void *handle) {
  Socket *socket = handle;
  sockets[socket->type] = NULL;
  free_frames(&socket->arrived);
  free_frames(&socket->sent);
  free(socket);
  return 0;
}

int zmq_recv(void *socket, void *bytes, size_t room, int flags) {
  const Frame *frame = next_frame(socket, flags);
  if (frame && room) memcpy(bytes, frame->bytes, frame->size < room ? frame->size : room);
  return frame ? (int)frame->size : -1;
}

int zmq_send(void *handle, const void *bytes, size_t size, int flags) {
  Socket *socket = handle;
  REQUIRE(flags & ZMQ_DONTWAIT);
  errno = socket->send_errno;
  if (socket->send_errno) return -1;
  add_frame(&socket->sent, bytes, size, flags & ZMQ_SNDMORE);
  return (int)size;
}

int zmq_msg_init_data(zmq_msg_t *message, void *bytes, size_t size, zmq_free_fn *release,
                      void *hint) {
  const Message contents = {{bytes, size, false}, release, hint};
  memcpy(message, &contents, sizeof contents);
  return 0;
}

int zmq_msg_init(zmq_msg_t *message) {
  return zmq_msg_init_data(message, allocate(0, 1), 0, free_bytes, NULL);
}

int zmq_msg_close(zmq_msg_t *message) {
  const Message contents = opened(message);
  contents.release(contents.frame.bytes, contents.hint);
  return 0;
}

void *zmq_msg_data(zmq_msg_t *message) { return opened(message).frame.bytes; }
size_t zmq_msg_size(const zmq_msg_t *message) { return opened(message).frame.size; }
int zmq_msg_more(const zmq_msg_t *message) { return opened(message).frame.more; }

int zmq_msg_recv(zmq_msg_t *message, void *socket, int flags) {
  const Frame *frame = next_frame(socket, flags);
  if (!frame) return -1;
  zmq_msg_close(message);
  const Message contents = {
      {fuzz_copy(frame->bytes, frame->size), frame->size, frame->more}, free_bytes, NULL};
  memcpy(message, &contents, sizeof contents);
  return (int)frame->size;
}

int zmq_msg_send(zmq_msg_t *message, void *socket, int flags) {
  const int size = zmq_send(socket, zmq_msg_data(message), zmq_msg_size(message), flags);
  if (size < 0) return size;
  zmq_msg_close(message);
  zmq_msg_init(message);
  return size;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
