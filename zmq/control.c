#include "zmq/control.h"

#include <stdlib.h>
#include <string.h>

enum { ASCII_LIMIT = 0x80, ENCRYPTION_OVERHEAD = 64 };

/* For each client: requests, or pieces of up to 8 kB on a ZMQ_STREAM; and replies. */
enum { MAX_QUEUED = 32 };

Control *control_open(Network *network, const char *endpoint, Error *error) {
  const int type = network_has_allow_list(network) ? ZMQ_ROUTER : ZMQ_STREAM;
  void *socket = network_bind(network, type, endpoint, MAX_REQUEST_SIZE + ENCRYPTION_OVERHEAD,
                              MAX_QUEUED, error);
  if (!socket) return NULL;
  Control *control = allocate(1, sizeof *control);
  *control = (Control){socket, type == ZMQ_STREAM ? zmtp_open(socket, MAX_REQUEST_SIZE) : NULL};
  return control;
}

void control_close(Control *control) {
  if (!control) return;
  zmtp_close(control->zmtp);
  zmq_close(control->socket);
  free(control);
}

json_t *json_text(const char *text) {
  json_t *string = json_string(text);
  if (string) return string;
  char *plain = copy_string(text);
  for (char *letter = plain; *letter; letter++)
    if ((unsigned char)*letter >= ASCII_LIMIT) *letter = '?';
  string = json_string(plain);
  free(plain);
  return string;
}

static bool check_request(const json_t *body, Error *fault) {
  if (json_integer_value(json_object_get(body, "version")) != CONTROL_VERSION)
    return FAIL(fault, "the request is not of protocol version %d", CONTROL_VERSION);
  return json_is_string(json_object_get(body, "command")) ||
         FAIL(fault, "the request has no command");
}

static json_t *parse_request(const ZmtpRequest *message, Error *fault) {
  if (message->size > MAX_REQUEST_SIZE) {
    error_set(fault, "a request of %zu bytes is above the limit of %d", (size_t)message->size,
              MAX_REQUEST_SIZE);
    return NULL;
  }
  if (!message->framed) {
    error_set(fault, "a request is one frame from a REQ socket");
    return NULL;
  }
  json_error_t cause;
  const char *text = message->size ? (const char *)message->body.data : "";
  json_t *body = json_loadb(text, message->size, 0, &cause);
  if (!body) error_set(fault, "the request is not JSON: %s", cause.text);
  if (!body || check_request(body, fault)) return body;
  json_decref(body);
  return NULL;
}

static bool receive_from_router(void *router, ZmtpRequest *message) {
  if (!address_receive(router, &message->from)) return false;
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  const bool has_envelope = zmq_msg_recv(&frame, router, 0) == 0 && zmq_msg_more(&frame);
  if (has_envelope) zmq_msg_recv(&frame, router, 0);
  message->framed = socket_skip_frames(router) == 0 && has_envelope;
  message->size = zmq_msg_size(&frame);
  buffer_append(&message->body, zmq_msg_data(&frame), message->size);
  zmq_msg_close(&frame);
  return true;
}

bool control_receive(Control *control, Request *request, Error *fault) {
  ZmtpRequest message = {0};
  if (!(control->zmtp ? zmtp_receive(control->zmtp, &message)
                      : receive_from_router(control->socket, &message)))
    return false;
  *request = (Request){message.from, parse_request(&message, fault)};
  buffer_free(&message.body);
  return true;
}

static char *versioned_text(json_t *object) {
  json_object_set_new(object, "version", json_integer(CONTROL_VERSION));
  return json_dumps(object, JSON_COMPACT);
}

void control_reply(Control *control, const Address *to, json_t *reply, const char *refusal) {
  json_object_set_new(reply, "ok", json_boolean(!refusal));
  if (refusal) json_object_set_new(reply, "refusal", json_text(refusal));
  char *text = versioned_text(reply);
  void *socket = control->socket;
  if (control->zmtp)
    zmtp_reply(control->zmtp, to, text);
  else if (address_send(socket, to) && zmq_send(socket, "", 0, ZMQ_SNDMORE | ZMQ_DONTWAIT) == 0)
    zmq_send(socket, text, strlen(text), ZMQ_DONTWAIT);
  free(text);
  json_decref(reply);
}

void control_ask(void *socket, json_t *request) {
  char *text = versioned_text(request);
  zmq_send(socket, text, strlen(text), ZMQ_DONTWAIT);
  free(text);
}

json_t *control_answer(void *socket) {
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  zmq_msg_recv(&frame, socket, ZMQ_DONTWAIT);
  json_t *answer = json_loadb(zmq_msg_data(&frame), zmq_msg_size(&frame), 0, NULL);
  zmq_msg_close(&frame);
  if (json_is_object(answer)) return answer;
  json_decref(answer);
  return NULL;
}
