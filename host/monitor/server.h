/* Serves the daemon's state over HTTP, from a thread of its own. It only ever reads a snapshot, so
 * no client can hold up the trigger. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

typedef struct Server Server;

/* `address` is PORT, or HOST:PORT with a numeric IPv4 host; without a host it is 127.0.0.1. Any
 * other than a loopback host needs `insecure`. */
Server *server_start(const char *address, bool insecure, Error *error);

/* Takes over an object with the daemon's "status" and the "run"'s histograms. `fault` says why the
 * daemon is not healthy, or is NULL. */
void server_publish(Server *server, json_t *snapshot, const char *fault);

/* Takes NULL. */
void server_stop(Server *server);

/* A snapshot in Prometheus's text format. */
void print_metrics(Buffer *text, json_t *snapshot);
