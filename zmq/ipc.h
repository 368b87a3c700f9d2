/* The listening socket behind an ipc:// endpoint. Left to itself, ZeroMQ would delete whatever has
 * that name: a file of events, or the socket of another daemon. */
#pragma once

#include "base/error.h"

/* Returns a descriptor, or -1. It replaces only a socket that nobody listens on. The name stays
 * when the descriptor is closed, since by then it may be another's. "@NAME" is an abstract socket.
 */
int ipc_listen(const char *path, Error *error);
