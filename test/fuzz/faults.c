/* The text of a fault is refused, or gives elements a finite place. */
#include "host/sim/placement.h"
#include "test/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = allocate(size + 1, 1);
  if (size) memcpy(text, data, size);
  Faults faults = {0};
  Placement placement;
  Error error;
  if (faults_add(&faults, text, &error) && placement_of(&faults, &placement, &error)) {
    const Fault *fault = &faults.items[0];
    for (size_t i = 1; i < fault->n_ids; i++) REQUIRE(fault->ids[i - 1].last < fault->ids[i].first);
    for (int m = 0; m < VELO_MODULES; m++) REQUIRE(fabs(placement.modules[m][0]) <= 4);
    for (int q = 0; q < SCIFI_QUARTERS; q++) REQUIRE(fabs(placement.quarters[q][0]) <= 4);
  } else {
    REQUIRE(strstr(error.message, "--fault '"));
  }
  faults_free(&faults);
  free(text);
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds, "usual_fill");
  seeds_add_text(seeds, "hot:ecal,id=7-9,id=0x2,adc=100,share=0.5,from=2,until=9");
  seeds_add_text(seeds, "move:velo_module,count=6,seed=3,spread=0.1,z=-1");
  seeds_add_text(seeds, "move:scifi_quarter,id=40-47,id=3,x=1");
  seeds_add_text(seeds, "crossing_angle,x=200,y=-20");
}
