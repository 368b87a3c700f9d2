/* Fills a bunch crossing: its ODIN bank, and the collisions that happen in it. */
#pragma once

#include "device/model/raw.h"
#include "host/sim/collision.h"
#include "host/sim/import.h"

typedef struct {
  uint32_t run;
  double pileup;     /* mean number of proton-proton collisions, elastic ones included */
  double lumi_share; /* of the crossings, flagged as luminosity and no-bias events */
  bool all_slots;    /* follow the filling scheme, and keep slots without both beams too */
  bool velo_open;
  Vector centre;       /* of the luminous region */
  double tx, ty;       /* of beam 1. Beam 2 has the opposite slopes, so both lean one way */
  const Chain *chains; /* a signal decay and its conjugate, or NULL */
  bool gas_target;     /* the signal is a collision in the gas cell */
  bool lead;           /* the beams are ions, which have no pile-up */
} Beams;

/* `index` counts crossings from 0. `imported` is a generator's record, or NULL. */
bool crossing_fill(const Beams *beams, const Generator *generator, uint64_t index,
                   const Imported *imported, Event *event, Odin *odin, Error *error);
