/* Reads collisions from a generator's output, in the text form of HepMC3. */
#pragma once

#include "host/sim/event.h"

typedef struct HepmcReader HepmcReader;

/* The file may be compressed with gzip. */
HepmcReader *hepmc_open(const char *path, const SpeciesTable *table, Error *error);
void hepmc_close(HepmcReader *reader);

/* Replaces `particles` by the next collision, as an array of Particle. It is left empty at the end
 * of the file. */
bool hepmc_next(HepmcReader *reader, Buffer *particles, Error *error);

/* Adds such a collision to an event. */
void hepmc_add_collision(const Buffer *particles, Event *event, const Source *source);
