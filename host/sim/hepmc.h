/* Reads a generator's events, in the text forms of HepMC 2 and HepMC3. */
#pragma once

#include "host/sim/hepmc_record.h"

typedef struct HepmcReader HepmcReader;

/* The file may be compressed with gzip. `path` must outlive the reader. */
HepmcReader *hepmc_open(const char *path, Error *error);
void hepmc_close(HepmcReader *reader);

/* Gives the next event, which lasts until the next call, or else sets `ended`. */
bool hepmc_next(HepmcReader *reader, HepmcRecord *record, bool *ended, Error *error);
