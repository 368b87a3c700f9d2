/* The files that a replay writes events to: --output, which gets them all, and one for each
 * --route, which gets those with any of its routing bits. */
#pragma once

#include "main/cli/options.h"
#include "main/record/record.h"
#include "stream/sequence.h"

/* Which events a file gets. */
typedef struct {
  bool takes_all;
  RoutingBits bits;
  const char *path;
} Route;

/* Fills a zeroed route from BITS=FILE. */
bool route_parse(const char *text, Route *route, Error *error);

/* The route's part of the records: those themselves, or `chosen`. */
const Buffer *route_choose(const Route *route, const Buffer *records, Buffer *chosen);

typedef struct Routes Routes;

/* `output` may be NULL, and each text is BITS=FILE. */
Routes *routes_open(Outputs *outputs, const char *output, Texts texts, const Sequence *sequence,
                    Error *error);

bool routes_write(Routes *routes, const Buffer *records, const RunList *counts, Error *error);

/* Closes the files' records. It takes effect in outputs_finish(). */
bool routes_close(Routes *routes, Error *error);

/* Takes NULL. */
void routes_free(Routes *routes);
