/* An input of the wire target. Its first byte chooses the end. Steps follow: a byte that says what
 * happens, and for a message its frames, each a byte (the size, and in the top bit whether more
 * follow) and the data. */
#pragma once

typedef enum { RECEIVER, SENDER, CONTROL, N_ENDS } End;

/* The low bits of a step's byte. The others are its argument. */
typedef enum { MESSAGE, WAIT, CONNECTION, OWN_MOVE } Action;
enum { ACTION_BITS = 2, MORE_FRAMES = 0x80, MAX_STEPS = 64 };
enum { SEGMENT_SIZE = 64, MAX_BATCH_SIZE = 100, N_PARCELS = 4, MAX_ATTEMPTS = 2 };
