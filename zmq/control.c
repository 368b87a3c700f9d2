#include "zmq/control.h"

#include <stdlib.h>
#include <string.h>

enum { ASCII_LIMIT = 0x80 };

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

static json_t *parse_request(zmq_msg_t *frame, Error *fault) {
  if (zmq_msg_size(frame) > MAX_REQUEST_SIZE) {
    error_set(fault, "a request of %zu bytes is above the limit of %d", zmq_msg_size(frame),
              MAX_REQUEST_SIZE);
    return NULL;
  }
  json_error_t cause;
  json_t *body = json_loadb(zmq_msg_data(frame), zmq_msg_size(frame), 0, &cause);
  if (!body) error_set(fault, "the request is not JSON: %s", cause.text);
  if (!body || check_request(body, fault)) return body;
  json_decref(body);
  return NULL;
}

bool control_receive(void *router, Request *request, Error *fault) {
  if (!address_receive(router, &request->from)) return false;
  zmq_msg_t frame;
  zmq_msg_init(&frame);
  const bool has_envelope = zmq_msg_recv(&frame, router, 0) == 0 && zmq_msg_more(&frame);
  if (has_envelope) zmq_msg_recv(&frame, router, 0);
  const bool framed = socket_skip_frames(router) == 0 && has_envelope;
  if (!framed) error_set(fault, "a request is one frame from a REQ socket");
  request->body = framed ? parse_request(&frame, fault) : NULL;
  zmq_msg_close(&frame);
  return true;
}

static void send_json(void *socket, json_t *object) {
  json_object_set_new(object, "version", json_integer(CONTROL_VERSION));
  char *text = json_dumps(object, JSON_COMPACT);
  zmq_send(socket, text, strlen(text), ZMQ_DONTWAIT);
  free(text);
}

void control_reply(void *router, const Address *to, json_t *reply, const char *refusal) {
  json_object_set_new(reply, "ok", json_boolean(!refusal));
  if (refusal) json_object_set_new(reply, "refusal", json_text(refusal));
  if (address_send(router, to) && zmq_send(router, "", 0, ZMQ_SNDMORE | ZMQ_DONTWAIT) == 0)
    send_json(router, reply);
  json_decref(reply);
}

void control_ask(void *socket, json_t *request) { send_json(socket, request); }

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
