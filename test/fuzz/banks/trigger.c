/* The whole of hlt1_pp, on whatever hits the decoders make of any banks. An input is a byte that
 * chooses the cabling, and then banks. */
#include "test/fuzz/banks/rig.h"

enum { RUN3_CABLING = 1, MAX_BYTES = 40000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Rig *rig;
  static BankList list;
  if (size == 0) return 0;
  if (!rig) rig = rig_open("hlt1_pp", NULL);
  banks_from_input(&list, data + 1, size - 1, MAX_BYTES);
  rig_run(rig, &list, (Trial){.run3_cabling = data[0] & RUN3_CABLING});
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  for (uint8_t run3_cabling = 0; run3_cabling < 2; run3_cabling++) {
    Buffer body = {0}, input = {0};
    simulate_banks(run3_cabling, (BankVersions){0}, &body);
    buffer_append(&input, &run3_cabling, 1);
    input_add_detectors(&input, &body);
    seeds_add(seeds, input.data, input.size);
    buffer_free(&body);
    buffer_free(&input);
  }
}
