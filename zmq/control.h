/* Run control: a JSON object goes from a REQ socket to the daemon, and one comes back.
 * docs/protocol.md defines them. */
#pragma once

#include "zmq/zmtp.h"

#include <jansson.h>

enum { CONTROL_VERSION = 1, MAX_REQUEST_SIZE = 1 << 20, MAX_REPLY_SIZE = 16 << 20 };

typedef struct {
  void *socket;     /* to poll */
  ZmtpServer *zmtp; /* reads it; NULL if it is a ROUTER, which encryption needs */
} Control;

/* Closing takes NULL. */
Control *control_open(Network *network, const char *endpoint, Error *error);
void control_close(Control *control);

typedef struct {
  Address from;
  json_t *body; /* with a "command" that is a string; NULL if the request is malformed */
} Request;

/* Does not wait, and returns false if there is none. The caller frees the body. */
bool control_receive(Control *control, Request *request, Error *fault);

/* Takes `reply` over, and adds the version and the verdict. `refusal` is NULL for success. */
void control_reply(Control *control, const Address *to, json_t *reply, const char *refusal);

/* The client's side. The second returns NULL if the answer is no object. */
void control_ask(void *socket, json_t *request);
json_t *control_answer(void *socket);

/* A JSON string, whatever the bytes: those that are not UTF-8 become question marks. */
json_t *json_text(const char *text);
