/* The options that choose a detector and its constants, which the trigger and the simulation share.
 */
#pragma once

#include "host/conditions/geometry.h"
#include "main/cli/options.h"

typedef struct {
  const char *folder, *polarity, *constants;
  bool run3_cabling;
} GeometryOptions;

/* clang-format off */
#define GEOMETRY_OPTIONS(o) \
  {"--geometry", "DIR", "geometry and conditions blobs (default: the built-in detector)", .text = &(o).folder}, \
  {"--polarity", "down|up", "the magnet's polarity, in place of the geometry's", .text = &(o).polarity}, \
  {"--run3-cabling", NULL, "cable the built-in detector for the newest bank versions", .flag = &(o).run3_cabling}, \
  CONSTANTS_OPTION((o).constants)
#define CONSTANTS_OPTION(folder) \
  {"--constants", "DIR", "a folder from `rossi train`, whose files replace the shipped constants", .text = &(folder)}
/* clang-format on */

bool geometry_from_options(Geometry *geometry, const GeometryOptions *options, Error *error);

/* Declares the blobs in a folder, and in the folders within it, as inputs. Takes NULL. */
void protect_blobs(Outputs *outputs, const char *folder);

const char *polarity_name(int polarity);
