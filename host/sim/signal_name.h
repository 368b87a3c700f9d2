/* Says which particles of a generator's record are the signal. */
#pragma once

#include "host/sim/hepmc_record.h"

/* Zeroed, it stands for the particles that LHCb's generator marks. It must stay where it is. */
typedef struct {
  int32_t pdg;     /* without its sign */
  Chain chains[2]; /* a decay and its conjugate, or empty for any */
} SignalName;

/* `text` is a particle's name, a PDG code, or a decay as for chain_parse(). */
bool signal_name_parse(SignalName *name, const char *text, const SpeciesTable *table, Error *error);

bool signal_name_fits(const SignalName *name, const HepmcRecord *record, const Listed *particle,
                      const SpeciesTable *table);
