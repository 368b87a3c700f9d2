#include "main/cli/geometry_options.h"

#include "base/resources.h"
#include "host/conditions/channel_masks.h"

#include <fnmatch.h>
#include <fts.h>

const char *polarity_name(int polarity) { return polarity < 0 ? "down" : "up"; }

bool geometry_from_options(Geometry *geometry, const GeometryOptions *options, Error *error) {
  const char *polarity = options->polarity;
  *geometry = (Geometry){.folder = options->folder,
                         .run3_cabling = options->run3_cabling,
                         .constants = options->constants};
  if (options->constants && !check_constants_folder(options->constants, error)) return false;
  if (options->folder && options->run3_cabling)
    return FAIL(error, "--run3-cabling is for the built-in detector; a --geometry has its own");
  if (!polarity) return true;
  geometry->polarity = (strcmp(polarity, "up") == 0) - (strcmp(polarity, "down") == 0);
  return geometry->polarity || FAIL(error, "--polarity is down or up, not '%s'", polarity);
}

void protect_blobs(Outputs *outputs, const char *folder) {
  FTS *tree = folder ? fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, NULL) : NULL;
  if (!tree) return;
  for (FTSENT *entry; (entry = fts_read(tree));) {
    if (entry->fts_info == FTS_D && entry->fts_level > 1) fts_set(tree, entry, FTS_SKIP);
    if (fnmatch("*.bin", entry->fts_name, 0) == 0 || strcmp(entry->fts_name, MASKS_FILE) == 0)
      outputs_protect(outputs, entry->fts_path);
  }
  fts_close(tree);
}
