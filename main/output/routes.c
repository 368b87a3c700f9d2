#include "main/output/routes.h"

#include "base/files.h"
#include "host/io/output.h"
#include "host/io/record.h"
#include "main/output/sidecars.h"

#include <ctype.h>
#include <stdlib.h>

enum { WORD_BITS = 32, ROUTING_BITS = ROUTING_WORDS * WORD_BITS };

typedef struct {
  uint32_t bits[ROUTING_WORDS];
  const char *path;
  OutputFile *file;
} Route;

struct Routes {
  Buffer chosen;
  size_t count;
  Route routes[];
};

static bool parse_route(const char *text, Route *route, Error *error) {
  for (const char *next = text; isdigit((unsigned char)*next);) {
    char *end;
    const long bit = strtol(next, &end, 10);
    if (bit >= ROUTING_BITS) break;
    route->bits[bit / WORD_BITS] |= 1u << bit % WORD_BITS;
    next = route->path = end + 1;
    if (*end == '=' && *next) return true;
    if (*end != ',') break;
  }
  return FAIL(error, "--route needs bits from 0 to %d and a file, as in 3,4=align.mdf, not '%s'",
              ROUTING_BITS - 1, text);
}

static bool is_taken(const Routes *routes, size_t r, const char *output, Error *error) {
  bool taken = output && would_overwrite(output, routes->routes[r].path);
  for (size_t other = 0; other < r; other++)
    taken |= would_overwrite(routes->routes[other].path, routes->routes[r].path);
  if (taken) error_set(error, "%s is named as an output twice", routes->routes[r].path);
  return taken;
}

Routes *routes_open(Texts texts, const Trigger *trigger, const char *output, bool overwrite,
                    const Reader *reader, Error *error) {
  Routes *routes = allocate(1, sizeof *routes + texts.count * sizeof(Route));
  routes->count = texts.count;
  bool ok = true;
  for (size_t r = 0; ok && r < texts.count; r++)
    ok = parse_route(texts.items[r], &routes->routes[r], error);
  for (size_t r = 0; ok && r < texts.count; r++)
    ok = !is_taken(routes, r, output, error) &&
         (routes->routes[r].file =
              open_described(routes->routes[r].path, trigger, overwrite, reader, error));
  if (ok) return routes;
  routes_close(routes, true);
  return NULL;
}

static bool takes(const Route *route, const uint8_t *record) {
  RecordHeader header;
  memcpy(&header, record, sizeof header);
  uint32_t common = 0;
  for (int word = 0; word < ROUTING_WORDS; word++)
    common |= header.trigger_mask[word] & route->bits[word];
  return common != 0;
}

/* A batch goes to a file in one write, so that a failure leaves whole batches. */
bool routes_write(Routes *routes, const Buffer *records, Error *error) {
  Buffer *chosen = &routes->chosen;
  for (size_t r = 0; r < routes->count; r++) {
    chosen->size = 0;
    for (size_t at = 0; at < records->size; at += load_u32(records->data + at))
      if (takes(&routes->routes[r], records->data + at))
        buffer_append(chosen, records->data + at, load_u32(records->data + at));
    if (!output_file_write(routes->routes[r].file, chosen->data, chosen->size, error)) return false;
  }
  return true;
}

bool routes_sync(Routes *routes, Error *error) {
  for (size_t r = 0; r < routes->count; r++)
    if (!output_file_sync(routes->routes[r].file, error)) return false;
  return true;
}

void routes_close(Routes *routes, bool discard) {
  if (!routes) return;
  for (size_t r = 0; r < routes->count; r++)
    if (discard)
      discard_described(routes->routes[r].file, routes->routes[r].path);
    else
      output_file_close(routes->routes[r].file);
  buffer_free(&routes->chosen);
  free(routes);
}
