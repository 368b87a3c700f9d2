#include "host/monitor/server.h"

#include "base/clock.h"
#include "base/resources.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CONNECTIONS = 64, IDLE_SECONDS = 10, MAX_PAGE_SIZE = 1 << 20 };

/* The event loop publishes several times a second, unless it hangs. */
enum { STALE_SECONDS = 30 };

struct Server {
  struct MHD_Daemon *http;
  Buffer page;
  pthread_mutex_t lock;
  json_t *snapshot;
  Buffer fault;
  double published;
};

static unsigned print_health(const Server *server, Buffer *text) {
  const double age = clock_seconds() - server->published;
  if (server->fault.size)
    buffer_printf(text, "%s\n", (const char *)server->fault.data);
  else if (age > STALE_SECONDS)
    buffer_printf(text, "the event loop has been silent for %.0f s\n", age);
  const unsigned status = text->size ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK;
  if (!text->size) buffer_printf(text, "ok\n");
  return status;
}

static int append(const char *bytes, size_t size, void *text) {
  buffer_append(text, bytes, size);
  return 0;
}

/* Returns the HTTP status. */
static unsigned fill_body(Server *server, const char *path, Buffer *body, const char **type) {
  unsigned status = MHD_HTTP_OK;
  pthread_mutex_lock(&server->lock);
  if (strcmp(path, "/") == 0) {
    *type = "text/html; charset=utf-8";
    buffer_append(body, server->page.data, server->page.size);
  } else if (strcmp(path, "/snapshot") == 0) {
    *type = "application/json";
    json_dump_callback(server->snapshot, append, body, JSON_COMPACT);
  } else if (strcmp(path, "/metrics") == 0) {
    *type = "text/plain; version=0.0.4; charset=utf-8";
    print_metrics(body, server->snapshot);
  } else if (strcmp(path, "/health") == 0) {
    status = print_health(server, body);
  } else {
    status = MHD_HTTP_NOT_FOUND;
    buffer_printf(body, "there are /, /snapshot, /metrics and /health\n");
  }
  pthread_mutex_unlock(&server->lock);
  return status;
}

static enum MHD_Result answer(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state) {
  (void)version, (void)upload, (void)upload_size, (void)state;
  Buffer body = {0};
  const char *type = "text/plain; charset=utf-8";
  const bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
  const unsigned status =
      reads ? fill_body(server, path, &body, &type) : MHD_HTTP_METHOD_NOT_ALLOWED;
  struct MHD_Response *response =
      MHD_create_response_from_buffer(body.size, body.data, MHD_RESPMEM_MUST_COPY);
  buffer_free(&body);
  if (!response) return MHD_NO;
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
  MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
  const enum MHD_Result result = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return result;
}

static bool parse_address(const char *text, bool insecure, struct sockaddr_in *address,
                          Error *error) {
  const char *colon = strrchr(text, ':');
  char host[64] = "127.0.0.1", *end;
  if (colon) snprintf(host, sizeof host, "%.*s", (int)(colon - text), text);
  const long port = strtol(colon ? colon + 1 : text, &end, 10);
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
  if (*end || port < 1 || port > UINT16_MAX || inet_pton(AF_INET, host, &address->sin_addr) != 1)
    return FAIL(error,
                "expected a port, such as 9100, or a numeric address, such as 127.0.0.1:9100");
  return insecure || ntohl(address->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
         FAIL(error,
              "other hosts could read it, and HTTP has no keys: give --insecure to allow that");
}

Server *server_start(const char *address, bool insecure, Error *error) {
  Server *server = allocate(1, sizeof *server);
  *server = (Server){.lock = PTHREAD_MUTEX_INITIALIZER, .snapshot = json_object()};
  buffer_printf(&server->fault, "starting");
  struct sockaddr_in local;
  if (parse_address(address, insecure, &local, error) &&
      buffer_read_file(&server->page, resource_path("web/monitor.html").text, MAX_PAGE_SIZE,
                       error)) {
    server->http = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, ntohs(local.sin_port), NULL, NULL, answer, server,
        MHD_OPTION_SOCK_ADDR, &local, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (server->http) return server;
    error_set(error, "cannot listen: %s", strerror(errno));
  }
  error_prefix(error, "--monitor %s", address);
  server_stop(server);
  return NULL;
}

void server_publish(Server *server, json_t *snapshot, const char *fault) {
  pthread_mutex_lock(&server->lock);
  json_decref(server->snapshot);
  server->snapshot = snapshot;
  server->fault.size = 0;
  if (fault) buffer_printf(&server->fault, "%s", fault);
  server->published = clock_seconds();
  pthread_mutex_unlock(&server->lock);
}

void server_stop(Server *server) {
  if (!server) return;
  if (server->http) MHD_stop_daemon(server->http);
  json_decref(server->snapshot);
  buffer_free(&server->page);
  buffer_free(&server->fault);
  free(server);
}
