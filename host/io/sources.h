/* Which readout board a source ID names. Older simulation numbers a detector's banks from 0. Run 3
 * puts the subsystem in the top bits, and numbers some detectors' boards in another way. */
#pragma once

#include "device/model/raw.h"

/* Whether the ID is a plain number, or has one of this kind's subsystems. */
bool source_is_of_kind(RawKind kind, uint16_t source);

/* The board's number within its detector. For the VELO that is the pair of sensors. */
uint32_t source_board(RawKind kind, uint16_t source);

/* Whether banks with these two IDs hold any of the same channels. */
bool sources_overlap(RawKind kind, uint16_t one, uint16_t other);

/* The kinds of bank that an error bank may stand in for, as bits. It is all of them for an error of
 * the readout under a plain source ID, which does not say whose it is. */
uint32_t error_bank_kinds(uint8_t type, uint16_t source);
