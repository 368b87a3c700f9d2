/* The options that guard sockets, which the daemon, the feeder and run control share. */
#pragma once

#include "main/cli/options.h"
#include "zmq/network.h"

/* clang-format off */
#define ACCESS_OPTIONS(access) \
  {"--key", "FILE", "our secret key, from `rossi keys`", .text = &(access).key}, \
  {"--insecure", NULL, "allow addresses other than loopback without keys", .flag = &(access).insecure}
#define ALLOW_OPTION(access) \
  {"--allow", "FILE", "encrypt, and admit only clients whose public keys are in FILE", .text = &(access).allow}
#define SERVER_KEY_OPTION(keys) \
  {"--server-key", "FILE", "encrypt, for the server with this public key; once, or once an endpoint", .texts = &(keys)}
/* clang-format on */

/* A key that no socket uses would only look like protection. */
static inline bool check_keys(const Access *access, Texts server_keys, size_t n_servers,
                              Error *error) {
  if (access->key && !access->allow && !server_keys.count)
    return FAIL(error, "--key alone protects nothing: add --allow or --server-key");
  return server_keys.count <= 1 || server_keys.count == n_servers ||
         FAIL(error, "give --server-key once, or once for each of the %zu endpoints", n_servers);
}

static inline void protect_keys(Outputs *outputs, const Access *access) {
  outputs_protect(outputs, access->key);
  outputs_protect(outputs, access->allow);
}

static inline const char *server_key_of(Texts server_keys, size_t server) {
  return server_keys.count ? server_keys.items[server % server_keys.count] : NULL;
}
