/* Takes a generator's events into the simulation. */
#pragma once

#include "host/sim/event.h"
#include "host/sim/import_totals.h"

/* One record, ready to join a crossing. Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  Buffer collisions; /* of Point: one, unless the generator has added pile-up */
  Buffer particles;  /* of Particle */
  Buffer products;   /* of Product, to which those point */
} Imported;

typedef struct Importer Importer;

/* `path` is a HepMC file. `signal` is as for signal_name_parse(), or NULL; records that lack a
 * signal so named are passed over. */
Importer *importer_open(const char *path, const char *signal, const SpeciesTable *table,
                        Error *error);
void importer_close(Importer *importer);

/* Fills `imported`, or else sets `ended`. */
bool importer_next(Importer *importer, Imported *imported, bool *ended, Error *error);
ImportTotals importer_totals(const Importer *importer);

/* Moves the record so that its first collision is at `point`. It must outlast the transport. */
void imported_add_to_event(const Imported *imported, Point point, Event *event);
void imported_free(Imported *imported);
