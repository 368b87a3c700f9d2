/* LHCb's geometry and conditions blobs, from a folder or from the built-in nominal detector. */
#pragma once

#include "host/io/stamp.h"

typedef struct Corrections Corrections;

typedef struct {
  const char *folder;     /* NULL for the built-in detector */
  int polarity;           /* -1 (down) or +1 (up) in place of polarity.bin; 0 to keep it */
  bool run3_cabling;      /* gives the built-in detector the cabling of the newest bank versions */
  const char *run_folder; /* its blobs take the place of the others; may be NULL */
  bool in_order; /* with run3_cabling: channels fill the boards in order, as some stamps ask */
  const Corrections *corrections; /* are made to the blobs as they are read; may be NULL */
  const char *constants;          /* its files take the place of the shipped ones; may be NULL */
} Geometry;

#define FIELD_CONSTANTS "field.txt" /* among the constants */
enum { MAX_FIELD_BYTES = 1 << 20 };

/* The names of the blobs that a whole folder has, and then NULL. */
const char *geometry_blob_name(size_t index);

/* The folder that a blob is read from; NULL if it is built in. */
const char *geometry_folder_of(const Geometry *geometry, const char *name);

/* Whether a folder has this file, which need not exist. */
bool geometry_has(const Geometry *geometry, const char *name);

/* Fills an empty buffer with the blob with this file name, such as "velo_geometry.bin". */
bool geometry_blob(const Geometry *geometry, const char *name, Buffer *blob, Error *error);

/* -1 for field down, +1 for field up. */
bool geometry_polarity(const Geometry *geometry, int *polarity, Error *error);

/* A hash of all the blobs but the beam line. Blobs that are missing count as empty. */
uint64_t geometry_id(const Geometry *geometry);

/* Likewise of what changes from fill to fill: the beam line, the polarity and the masks.
 * A field of the user's counts too, as the program's fingerprint covers only the shipped one. */
uint64_t conditions_id(const Geometry *geometry);

/* The same, with the built-in detector cabled as a stamp says. A folder keeps its own cabling. */
Geometry geometry_cabled_as(Geometry geometry, StampedDetector detector);

/* The geometry_id of the simulated events that a folder was made to fit; else 0. */
uint64_t geometry_calibrated_on(const Geometry *geometry);

/* What events that are simulated with this geometry say of it. */
Stamp stamp_of(const Geometry *geometry);
