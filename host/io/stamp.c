/* The bank has the type that LHCb keeps for test readout, which every reader skips. Its payload is
 * a signature and then the Stamp. */
#include "host/io/stamp.h"

enum { STAMP_BANK_TYPE = 51, STAMP_VERSION = 1 };
#define SIGNATURE "RossiSim"

typedef struct {
  char signature[sizeof SIGNATURE - 1];
  Stamp stamp;
} Payload;

void record_add_stamp(Buffer *out, const Stamp *stamp) {
  Payload payload = {.stamp = *stamp};
  memcpy(payload.signature, SIGNATURE, sizeof payload.signature);
  bank_append(out, &(Bank){.payload = (const uint8_t *)&payload,
                           .size = sizeof payload,
                           .type = STAMP_BANK_TYPE,
                           .version = STAMP_VERSION});
}

typedef struct {
  uint32_t banks_left;
  Payload found;
} Search;

static bool keep_looking(const Bank *bank, void *context) {
  Search *search = context;
  if (bank->type != STAMP_BANK_TYPE || bank->version != STAMP_VERSION ||
      bank->size != sizeof(Payload) || memcmp(bank->payload, SIGNATURE, sizeof SIGNATURE - 1) != 0)
    return --search->banks_left > 0;
  memcpy(&search->found, bank->payload, sizeof(Payload));
  return false;
}

Stamp stamp_read(const Batch *batch, uint32_t event, uint32_t max_banks) {
  Search search = {.banks_left = max_banks};
  batch_visit_banks(batch, event, keep_looking, &search);
  return search.found.stamp;
}
