#include "host/conditions/geometry.h"

#include "base/files.h"
#include "device/portable/compiler.h"
#include "host/conditions/blob.h"
#include "host/conditions/channel_masks.h"
#include "host/conditions/corrections.h"
#include "host/conditions/nominal/nominal.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_BLOB_BYTES = 64 << 20 };

/* The built-in beam is on the axis, and its field points down. */
static void nominal_beamline(UNUSED const Geometry *geometry, Buffer *blob) {
  put_float(blob, 0);
  put_float(blob, 0);
}

static void nominal_polarity(UNUSED const Geometry *geometry, Buffer *blob) { put_float(blob, -1); }

static const struct {
  const char *name;
  void (*write_nominal)(const Geometry *geometry, Buffer *blob);
} BLOBS[] = {
    {BEAMLINE_BLOB, nominal_beamline},
    {POLARITY_BLOB, nominal_polarity},
    {VELO_BLOB, nominal_velo},
    {UT_SECTORS_BLOB, nominal_ut_sectors},
    {UT_BOARDS_BLOB, nominal_ut_boards},
    {SCIFI_BLOB, nominal_scifi},
    {MUON_TABLES_BLOB, nominal_muon_tables},
    {MUON_CABLING_BLOB, nominal_muon_cabling},
    {ECAL_BLOB, nominal_ecal},
};

const char *geometry_blob_name(size_t index) {
  return index < COUNT_OF(BLOBS) ? BLOBS[index].name : NULL;
}

static bool is_listed(const char *folder, const char *name) {
  return faccessat(AT_FDCWD, path_in(folder, name).text, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* What changes from fill to fill must be given for every run, so that a lost file is an error. */
const char *geometry_folder_of(const Geometry *geometry, const char *name) {
  if (!geometry->run_folder) return geometry->folder;
  if (strcmp(name, BEAMLINE_BLOB) == 0 || strcmp(name, POLARITY_BLOB) == 0)
    return geometry->run_folder;
  return is_listed(geometry->run_folder, name) ? geometry->run_folder : geometry->folder;
}

static bool has_file(const Geometry *geometry, const char *name) {
  const char *folder = geometry_folder_of(geometry, name);
  return folder && is_listed(folder, name);
}

bool geometry_has(const Geometry *geometry, const char *name) {
  const bool adds_masks = geometry->corrections && geometry->corrections->masks.size;
  return has_file(geometry, name) || (adds_masks && strcmp(name, MASKS_FILE) == 0);
}

static bool read_blob(const Geometry *geometry, const char *name, Buffer *blob, Error *error) {
  if (geometry_has(geometry, name) && !has_file(geometry, name)) return true;
  if (geometry->polarity != 0 && strcmp(name, POLARITY_BLOB) == 0) {
    put_float(blob, geometry->polarity);
    return true;
  }
  const char *folder = geometry_folder_of(geometry, name);
  if (folder) return buffer_read_file(blob, path_in(folder, name).text, MAX_BLOB_BYTES, error);
  for (size_t i = 0; i < COUNT_OF(BLOBS); i++) {
    if (strcmp(name, BLOBS[i].name) != 0) continue;
    BLOBS[i].write_nominal(geometry, blob);
    return true;
  }
  return FAIL(error, "the built-in detector has no %s", name);
}

bool geometry_blob(const Geometry *geometry, const char *name, Buffer *blob, Error *error) {
  if (!read_blob(geometry, name, blob, error)) return false;
  if (geometry->corrections) correct_blob(geometry->corrections, name, blob);
  return true;
}

static void parse_id(Blob *blob, void *id) { *(uint64_t *)id = blob_u64(blob); }

/* The file only spares a warning, so one that cannot be read counts as none. */
uint64_t geometry_calibrated_on(const Geometry *geometry) {
  uint64_t id;
  Error unread;
  return blob_parse(geometry, CALIBRATED_ON_BLOB, parse_id, &id, &unread) ? id : 0;
}

static void parse_polarity(Blob *blob, void *polarity) {
  const float value = blob_float(blob);
  blob_require(blob, value == -1 || value == 1, "the polarity is %g, not -1 or +1", (double)value);
  *(int *)polarity = value < 0 ? -1 : 1;
}

bool geometry_polarity(const Geometry *geometry, int *polarity, Error *error) {
  return blob_parse(geometry, POLARITY_BLOB, parse_polarity, polarity, error);
}

static uint64_t hash_blob(const Geometry *geometry, const char *name, uint64_t seed) {
  Buffer blob = {0};
  Error missing;
  if (!geometry_blob(geometry, name, &blob, &missing)) blob.size = 0;
  const uint64_t hash = XXH64(blob.data, blob.size, seed);
  buffer_free(&blob);
  return hash;
}

uint64_t geometry_id(const Geometry *geometry) {
  uint64_t hash = 0;
  for (size_t i = 0; i < COUNT_OF(BLOBS); i++)
    if (strcmp(BLOBS[i].name, BEAMLINE_BLOB) != 0) hash = hash_blob(geometry, BLOBS[i].name, hash);
  return hash;
}

static uint64_t hash_own_field(const Geometry *geometry) {
  Buffer text = {0};
  Error missing;
  const bool found = geometry->constants &&
                     buffer_read_file(&text, path_in(geometry->constants, FIELD_CONSTANTS).text,
                                      MAX_FIELD_BYTES, &missing);
  const uint64_t hash = found ? XXH64(text.data, text.size, 0) : 0;
  buffer_free(&text);
  return hash;
}

uint64_t conditions_id(const Geometry *geometry) {
  const uint64_t hash = hash_blob(geometry, POLARITY_BLOB,
                                  hash_blob(geometry, BEAMLINE_BLOB, hash_own_field(geometry)));
  return geometry_has(geometry, MASKS_FILE) ? hash_blob(geometry, MASKS_FILE, hash) : hash;
}

Geometry geometry_cabled_as(Geometry geometry, StampedDetector detector) {
  if (geometry.folder || detector == STAMP_FOLDER || detector >= STAMPED_DETECTORS) return geometry;
  geometry.run3_cabling = detector != STAMP_BUILT_IN;
  geometry.in_order = detector == STAMP_BUILT_IN_RUN3_IN_ORDER;
  return geometry;
}

static StampedDetector detector_of(const Geometry *geometry) {
  if (geometry->folder) return STAMP_FOLDER;
  if (!geometry->run3_cabling) return STAMP_BUILT_IN;
  return geometry->in_order ? STAMP_BUILT_IN_RUN3_IN_ORDER : STAMP_BUILT_IN_RUN3;
}

Stamp stamp_of(const Geometry *geometry) {
  Geometry field_down = *geometry;
  field_down.polarity = -1;
  int polarity;
  Error unused;
  if (!geometry_polarity(geometry, &polarity, &unused)) polarity = 0;
  return (Stamp){geometry_id(&field_down), polarity, detector_of(geometry)};
}
