/* The ODIN bank: an event's run, number, time and kind, from the readout supervisor. */
#pragma once

#include "host/io/banks.h"

enum { ODIN_WORDS = 10, ODIN_SIZE = 4 * ODIN_WORDS };

/* All zero unless the bank is of version 6 or 7 and has the right size. */
Odin odin_decode(const Bank *bank);

/* Whether a sound bank says that the readout supervisor had lost its synchronisation, so that the
 * event's banks may be of different crossings. */
bool odin_out_of_sync(const Bank *bank);

/* Returns the bank of version 6 or 7, with its payload in `words`. */
Bank odin_encode(const Odin *odin, uint8_t version, uint32_t words[ODIN_WORDS]);

/* Whether the event is a later member of a time-alignment train. No batch, slice or shard may begin
 * with such an event, up to MAX_TRAIN_LENGTH of them in a row. */
bool odin_continues_train(const Odin *odin);
enum { MAX_TRAIN_LENGTH = 127 }; /* the window field has 6 bits */
