/* masked_channels.txt is refused with its name, or gives masks that find their own channels and no
 * neighbour. */
#include "host/conditions/channel_masks.h"
#include "host/conditions/conditions.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static Buffer input;

/* The linker sends these here, so that the file is in memory and the detector the built-in one. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
bool __real_geometry_blob(const Geometry *geometry, const char *name, Buffer *blob, Error *error);

bool __wrap_geometry_has(UNUSED const Geometry *geometry, UNUSED const char *name) { return true; }

bool __wrap_geometry_blob(UNUSED const Geometry *geometry, const char *name, Buffer *blob,
                          Error *error) {
  if (strcmp(name, MASKS_FILE) != 0) return __real_geometry_blob(&(Geometry){0}, name, blob, error);
  buffer_append(blob, input.data, input.size);
  return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void check_detector(const ChannelMasks *masks, MaskedDetector detector) {
  const int32_t *end = masks->ids + masks->first[detector + 1];
  for (const int32_t *id = masks->ids + masks->first[detector]; id < end; id++) {
    REQUIRE(id + 1 == end || id[0] <= id[1]);
    REQUIRE(is_masked(masks, detector, *id, true));
    if (id + 1 == end || id[1] > *id + 1) REQUIRE(!is_masked(masks, detector, *id + 1, true));
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  input = (Buffer){.data = (uint8_t *)data, .size = size};
  Error error;
  ChannelMasks *masks = condition_build("ChannelMasks", &(Geometry){.folder = "."}, NULL, &error);
  REQUIRE(masks || strstr(error.message, MASKS_FILE));
  for (MaskedDetector detector = 0; masks && detector < MASKED_DETECTORS; detector++)
    check_detector(masks, detector);
  free(masks);
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds, "\xEF\xBB\xBF# hot\r\n\r\n ecal\t17 # stuck\r\nECAL 0x20\r\nplume 43");
  seeds_add_text(seeds, "velo 0x2C02D2D5\nvelo 537055957\necal 6015\n");
  seeds_add_text(seeds, "ut 0x3041D009\nscifi 0x5004001A\n");
  seeds_add_text(seeds, "muon 0x083322EC\n");
}
