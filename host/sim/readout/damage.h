/* Faults of channels and of sources. They draw from a generator of their own, so the rest of an
 * event is the same with them as without. */
#pragma once

#include "host/sim/readout/subdetector.h"

/* A fault, and where it strikes this detector. */
struct Damage {
  const Fault *fault;
  PlaneKind detector;
  Buffer targets; /* Targets: channels in the readout's order, or else sources */
};

/* `channels` holds the Targets of all the detector's channels, in the readout's order. */
bool damage_locate(Damage *damage, Fault *fault, const Buffer *channels, Error *error);

/* Fires the hot and noisy channels of a detector that has deposits. */
void add_faulty_deposits(Readout *readout, PlaneKind kind);

bool is_dead(const Readout *readout, PlaneKind kind, uint32_t channel);

/* All three, for the ECal. */
void damage_cells(Readout *readout, int16_t adc[ECAL_CELLS]);

/* Changes the bank whose payload is readout->payload, and takes lost hits out of the truth. Returns
 * whether a bank is still sent. */
bool damage_bank(Readout *readout, Bank *bank);

/* Puts something into a sound payload that no front end can send, and leaves its hits as they are.
 */
void add_stray_word(Buffer *payload, uint8_t type, uint8_t version);
