#include "main/geometry_options.h"

#include <inttypes.h>

const char *polarity_name(int polarity) { return polarity < 0 ? "down" : "up"; }

bool geometry_from_options(Geometry *geometry, const GeometryOptions *options, Error *error) {
  const char *polarity = options->polarity;
  *geometry = (Geometry){.folder = options->folder, .run3_cabling = options->run3_cabling};
  if (options->folder && options->run3_cabling)
    return FAIL(error, "--run3-cabling is for the built-in detector; a --geometry has its own");
  if (!polarity) return true;
  geometry->polarity = (strcmp(polarity, "up") == 0) - (strcmp(polarity, "down") == 0);
  return geometry->polarity || FAIL(error, "--polarity is down or up, not '%s'", polarity);
}

static const char *remedy(const Stamp *foreign) {
  switch (foreign->detector) {
  case STAMP_BUILT_IN: return "the built-in one: leave out --geometry and --run3-cabling";
  case STAMP_BUILT_IN_RUN3: return "the built-in one with --run3-cabling";
  default: return "a folder of blobs: give it as --geometry";
  }
}

void warn_of_foreign_geometry(const Stamp *foreign, const Stamp *own) {
  if (foreign->polarity == 0) return;
  if (foreign->geometry_id != own->geometry_id)
    complain("warning: events were simulated with geometry %016" PRIx64 ", not %016" PRIx64
             "; theirs is %s",
             foreign->geometry_id, own->geometry_id, remedy(foreign));
  if (foreign->polarity != own->polarity)
    complain("warning: events were simulated with the other magnet polarity: give --polarity %s",
             polarity_name(foreign->polarity));
}
