/* The configurations beside some output files, and which of them decided an event.
 *
 * An event has only a TCK to show for it. By default that is the config_id. But a TCK that was set
 * may stand for several configurations, as after a change of prescale or of release. These are
 * told apart by their encoding key, their number of lines, their files and their runs. */
#pragma once

#include "host/io/file_list.h"
#include "host/io/output.h"

#include <jansson.h>

typedef struct Catalogue Catalogue;

/* Unless `quiet`, it complains of any configuration that it cannot read. */
Catalogue *catalogue_open(const FileList *files, bool quiet);
void catalogue_close(Catalogue *catalogue);

/* What is known of the configuration that decided an event. */
typedef struct {
  uint32_t config_id;  /* or the event's TCK, if that is all */
  const json_t *names; /* of its lines; NULL if they are not known */
} Decider;

/* If several configurations fit the event, it complains once, and gives what they share. */
Decider catalogue_find(Catalogue *catalogue, const char *file, uint32_t run,
                       const Decisions *decisions);

/* A new string. Without its name, a line goes by its decision ID. */
json_t *line_name(Decider decider, uint32_t line);

/* Whether some configuration gives this key to a layout of luminosity counters. */
bool catalogue_has_luminosity_key(const Catalogue *catalogue, uint32_t key);

/* Complains of each TCK that stands for several configurations. Fails if the lines of some events
 * could no longer be named once all are in one file. */
bool catalogue_check_merge(const Catalogue *catalogue, Error *error);
