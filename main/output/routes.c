#include "main/output/routes.h"

#include "host/io/record.h"
#include "main/record/recorded_file.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
  Route route;
  RecordedFile file;
} RoutedFile;

struct Routes {
  Buffer chosen;
  size_t count;
  RoutedFile files[];
};

bool route_parse(const char *text, Route *route, Error *error) {
  for (const char *next = text; isdigit((unsigned char)*next);) {
    char *end;
    const long bit = strtol(next, &end, 10);
    if (bit >= ROUTING_BITS) break;
    routing_bits_set(&route->bits, (uint32_t)bit);
    next = route->path = end + 1;
    if (*end == '=' && *next) return true;
    if (*end != ',') break;
  }
  return FAIL(error, "--route needs bits from 0 to %d and a file, as in 3,4=align.mdf, not '%s'",
              ROUTING_BITS - 1, text);
}

Routes *routes_open(Outputs *outputs, const char *output, Texts texts, const Sequence *sequence,
                    Error *error) {
  Routes *routes = allocate(1, sizeof *routes + (texts.count + 1) * sizeof(RoutedFile));
  if (output) routes->files[routes->count++].route = (Route){.takes_all = true, .path = output};
  bool ok = true;
  for (size_t i = 0; ok && i < texts.count; i++)
    ok = route_parse(texts.items[i], &routes->files[routes->count++].route, error);
  for (RoutedFile *to = routes->files; ok && to < routes->files + routes->count; to++)
    ok = recorded_file_open(&to->file, outputs, to->route.path, to->route.bits, sequence,
                            WRITER_REPLAY, error);
  if (ok) return routes;
  routes_free(routes);
  return NULL;
}

static bool takes(const Route *route, const uint8_t *record) {
  RecordHeader header;
  memcpy(&header, record, sizeof header);
  uint32_t common = 0;
  for (int word = 0; word < ROUTING_WORDS; word++)
    common |= header.trigger_mask[word] & route->bits.words[word];
  return common != 0;
}

const Buffer *route_choose(const Route *route, const Buffer *records, Buffer *chosen) {
  if (route->takes_all) return records;
  chosen->size = 0;
  for (size_t at = 0; at < records->size; at += load_u32(records->data + at))
    if (takes(route, records->data + at))
      buffer_append(chosen, records->data + at, load_u32(records->data + at));
  return chosen;
}

bool routes_write(Routes *routes, const Buffer *records, const RunList *counts, Error *error) {
  for (RoutedFile *to = routes->files; to < routes->files + routes->count; to++) {
    const Buffer *chosen = route_choose(&to->route, records, &routes->chosen);
    if (!recorded_file_write(&to->file, chosen, counts, error) ||
        !recorded_file_commit(&to->file, error))
      return false;
  }
  return true;
}

bool routes_close(Routes *routes, Error *error) {
  for (size_t r = 0; r < routes->count; r++)
    if (!recorded_file_close(&routes->files[r].file, error)) return false;
  return true;
}

void routes_free(Routes *routes) {
  if (!routes) return;
  for (size_t r = 0; r < routes->count; r++) recorded_file_free(&routes->files[r].file);
  buffer_free(&routes->chosen);
  free(routes);
}
