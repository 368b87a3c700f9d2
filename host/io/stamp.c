/* The bank has the type that LHCb keeps for test readout, which every reader skips. Its payload is
 * a signature, the Stamp, and the mean pile-up, which release 0.2.0 left out. */
#include "host/io/stamp.h"

enum { STAMP_BANK_TYPE = 51, STAMP_VERSION = 1 };
#define SIGNATURE "RossiSim"

typedef struct {
  char signature[sizeof SIGNATURE - 1];
  Stamp stamp;
  double pileup;
} Payload;

void record_add_stamp(Buffer *out, const Stamp *stamp, double pileup) {
  Payload payload = {.stamp = *stamp, .pileup = pileup};
  memcpy(payload.signature, SIGNATURE, sizeof payload.signature);
  bank_append(out, &(Bank){.payload = (const uint8_t *)&payload,
                           .size = sizeof payload,
                           .type = STAMP_BANK_TYPE,
                           .version = STAMP_VERSION});
}

static bool is_stamp(const Bank *bank) {
  return bank->type == STAMP_BANK_TYPE && bank->version == STAMP_VERSION &&
         (bank->size == sizeof(Payload) || bank->size == offsetof(Payload, pileup)) &&
         memcmp(bank->payload, SIGNATURE, sizeof SIGNATURE - 1) == 0;
}

void stamp_take_pileup(const Bank *bank, double *pileup) {
  if (is_stamp(bank) && bank->size == sizeof(Payload))
    memcpy(pileup, bank->payload + offsetof(Payload, pileup), sizeof *pileup);
}

typedef struct {
  uint32_t banks_left;
  Payload found;
} Search;

static bool keep_looking(const Bank *bank, void *context) {
  Search *search = context;
  if (!is_stamp(bank)) return --search->banks_left > 0;
  memcpy(&search->found, bank->payload, bank->size);
  return false;
}

Stamp stamp_read(const Batch *batch, uint32_t event, uint32_t max_banks) {
  Search search = {.banks_left = max_banks};
  batch_visit_banks(batch, event, keep_looking, &search);
  return search.found.stamp;
}
