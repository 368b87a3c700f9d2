/* The banks of one event, to and from a fuzzer's input, and from the simulator.
 *
 * In the input each bank is a BankHead and a payload, which the end of the input may cut short. */
#pragma once

#include "host/io/banks.h"
#include "host/sim/readout.h"
#include "test/fuzz/fuzz.h"

/* The last two let a short input make a large event. Each counts only from MULTIPLY on. */
typedef struct {
  uint8_t type, version;
  uint16_t source, size;
  uint8_t repeats; /* of the payload, less its first word */
  uint8_t copies;  /* of the bank, from the sources that follow */
} BankHead;
enum { MULTIPLY = 0xC0, MULTIPLY_STEP = 4 };

enum { MAX_INPUT_BANKS = 1024, MAX_INPUT_BYTES = 1 << 18 };

typedef struct {
  Bank banks[MAX_INPUT_BANKS];
  size_t n_banks;
  uint8_t payloads[MAX_INPUT_BYTES];
} BankList;

/* Keeps the banks that fit in `max_bytes`, with their heads. */
void banks_from_input(BankList *list, const uint8_t *data, size_t size, size_t max_bytes);

void input_add_bank(Buffer *input, const Bank *bank);

/* Appends the banks of a quiet crossing with a beauty decay, as the body of a record. */
void simulate_banks(bool run3_cabling, BankVersions versions, Buffer *body);

/* Adds those of a record's banks that some decoder reads. */
void input_add_detectors(Buffer *input, const Buffer *body);
