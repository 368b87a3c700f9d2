/* The layouts are those that beamline.c, velo.c and scifi.c read. */
#include "host/conditions/corrections.h"

#include "base/files.h"
#include "base/text.h"
#include "host/conditions/blob.h"
#include "host/conditions/channel_masks.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORD = 4 };

static void shift_float(Buffer *blob, size_t at, double shift) {
  float value;
  if (shift == 0 || at + sizeof value > blob->size) return;
  memcpy(&value, blob->data + at, sizeof value);
  value = (float)(value + shift);
  memcpy(blob->data + at, &value, sizeof value);
}

static uint32_t word_at(const Buffer *blob, size_t at) {
  return at + WORD <= blob->size ? load_u32(blob->data + at) : 0;
}

static void correct_beam(const Corrections *corrections, Buffer *blob) {
  const size_t first = blob->size > 2 * sizeof(float) ? WORD : 0;
  for (size_t axis = 0; axis < 3; axis++)
    shift_float(blob, first + WORD * axis, corrections->beam[axis]);
}

enum { VELO_MODULE_Z = 8, VELO_TRANSFORMS = 6392, VELO_STATION_MASK = 16376 };

static void correct_station_mask(const Corrections *corrections, Buffer *blob) {
  const uint32_t before = word_at(blob, VELO_STATION_MASK);
  uint32_t mask = before;
  for (unsigned station = 0; station < VELO_MODULES / 2; station++) {
    const uint32_t bit = 1U << (VELO_MODULES / 2 - 1 - station);
    if (corrections->dead_modules >> 2 * station & 3) mask |= bit;
    if ((corrections->live_modules >> 2 * station & 3) == 3) mask &= ~bit;
  }
  if (mask == before) return;
  if (blob->size == VELO_STATION_MASK) put_u32(blob, 0);
  if (blob->size >= VELO_STATION_MASK + WORD) memcpy(blob->data + VELO_STATION_MASK, &mask, WORD);
}

static void correct_velo(const Corrections *corrections, Buffer *blob) {
  enum { ROTATION_WORDS = 9, TRANSFORM_WORDS = 12 };
  for (size_t m = 0; m < VELO_MODULES; m++)
    shift_float(blob, VELO_MODULE_Z + WORD * m, corrections->modules[m][2]);
  for (size_t s = 0; s < VELO_SENSORS; s++)
    for (size_t axis = 0; axis < 3; axis++)
      shift_float(blob, VELO_TRANSFORMS + WORD * (TRANSFORM_WORDS * s + ROTATION_WORDS + axis),
                  corrections->modules[s / VELO_MODULE_SENSORS][axis]);
  correct_station_mask(corrections, blob);
}

/* The mats' first three arrays are their x, y and z. An empty slot has no length. */
static void correct_scifi(const Corrections *corrections, Buffer *blob) {
  enum { BANK_COUNT = WORD * (7 + SCIFI_QUARTERS), LENGTHS = 12, ARRAY = WORD * SCIFI_MAT_SLOTS };
  const size_t n_banks = word_at(blob, BANK_COUNT), version = word_at(blob, BANK_COUNT + WORD);
  const bool has_version = version != SCIFI_FIRST_CHANNEL;
  const size_t cabling = n_banks * (has_version && version % 2 ? 1 + SCIFI_BANK_LINKS : 1);
  const size_t arrays = BANK_COUNT + WORD * (1 + has_version + cabling + 1);
  for (size_t slot = 0; slot < SCIFI_MAT_SLOTS; slot++) {
    if (word_at(blob, arrays + (size_t)LENGTHS * ARRAY + WORD * slot) == 0) continue;
    for (size_t axis = 0; axis < 3; axis++)
      shift_float(blob, arrays + axis * ARRAY + WORD * slot,
                  corrections->quarters[slot / SCIFI_QUARTER_SLOTS][axis]);
  }
}

static void correct_masks(const Corrections *corrections, Buffer *text) {
  Error left_to_the_parser;
  if (!corrections->masks.size || (text->size && !text_decode(text, &left_to_the_parser))) return;
  if (text->size && text->data[text->size - 1] != '\n') buffer_printf(text, "\n");
  buffer_printf(text, "%s", (const char *)corrections->masks.data);
}

void correct_blob(const Corrections *corrections, const char *name, Buffer *blob) {
  if (strcmp(name, BEAMLINE_BLOB) == 0) correct_beam(corrections, blob);
  if (strcmp(name, VELO_BLOB) == 0) correct_velo(corrections, blob);
  if (strcmp(name, SCIFI_BLOB) == 0) correct_scifi(corrections, blob);
  if (strcmp(name, MASKS_FILE) == 0) correct_masks(corrections, blob);
}

static bool write_blob(const Geometry *geometry, const char *name, const char *folder,
                       Outputs *outputs, Error *error) {
  Buffer blob = {0};
  const bool ok =
      geometry_blob(geometry, name, &blob, error) &&
      outputs_add_bytes(outputs, path_in(folder, name).text, blob.data, blob.size, error);
  buffer_free(&blob);
  return ok;
}

/* LHCb's folders have blobs that only other programs read. */
static int is_other_blob(const struct dirent *entry) {
  for (size_t i = 0; geometry_blob_name(i); i++)
    if (strcmp(entry->d_name, geometry_blob_name(i)) == 0) return false;
  return fnmatch("*.bin", entry->d_name, FNM_PERIOD) == 0 &&
         strcmp(entry->d_name, CALIBRATED_ON_BLOB) != 0;
}

static bool write_other_blobs(const Geometry *geometry, const char *folder, Outputs *outputs,
                              Error *error) {
  struct dirent **entries = NULL;
  const int count = geometry->folder ? scandir(geometry->folder, &entries, is_other_blob, NULL) : 0;
  bool ok = true;
  for (int i = 0; i < count; i++) {
    ok = ok && write_blob(geometry, entries[i]->d_name, folder, outputs, error);
    free(entries[i]);
  }
  free(entries);
  return ok;
}

bool geometry_write(const Geometry *geometry, const char *folder, Outputs *outputs, Error *error) {
  bool ok = make_folders(folder, error) && write_other_blobs(geometry, folder, outputs, error);
  for (size_t i = 0; ok && geometry_blob_name(i); i++)
    ok = write_blob(geometry, geometry_blob_name(i), folder, outputs, error);
  if (!ok) return false;
  const Path masks = path_in(folder, MASKS_FILE), origin = path_in(folder, CALIBRATED_ON_BLOB);
  const uint64_t id = geometry->corrections->calibrated_on;
  return (geometry_has(geometry, MASKS_FILE)
              ? write_blob(geometry, MASKS_FILE, folder, outputs, error)
              : outputs_add_removal(outputs, masks.text, error)) &&
         (id && id != stamp_of(geometry).geometry_id
              ? outputs_add_bytes(outputs, origin.text, &id, sizeof id, error)
              : outputs_add_removal(outputs, origin.text, error));
}
