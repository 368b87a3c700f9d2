#include "host/conditions/channel_masks.h"

#include "base/text.h"
#include "device/model/ecal_geometry.h"
#include "device/model/plume.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/conditions/conditions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *masked_detector_name(MaskedDetector detector) {
  static const char *const names[MASKED_DETECTORS] = {"velo", "ut",   "scifi",
                                                      "muon", "ecal", "plume"};
  return names[detector];
}

typedef struct {
  const Geometry *geometry;
  void *tables[MASKED_DETECTORS]; /* each detector's geometry, once a line needs it */
  Buffer ids[MASKED_DETECTORS];
  size_t n_ids;
  ChannelMasks *masks;
} Reading;

static bool ut_has(const UtGeometry *ut, uint32_t id) {
  for (size_t s = 0; s < UT_SECTORS; s++)
    if (id - UT_LHCBID_TAG - ut->sectors[s].channel_id < UT_STRIPS) return true;
  return false;
}

static bool scifi_has(const SciFiGeometry *scifi, uint32_t id) {
  const uint32_t slot = scifi_mat_slot(id - SCIFI_LHCBID_TAG);
  return slot < SCIFI_MAT_SLOTS && scifi->mats[slot].height != 0;
}

/* Only a tile that is read out is a channel: a pad where two strips cross is not. */
static bool mask_muon_channel(const MuonGeometry *muon, uint32_t id, ChannelMasks *masks) {
  for (uint32_t c = 0; id && c < muon->bank_first[muon->n_banks]; c++) {
    const uint32_t bit = muon->channel_bit[c];
    if (muon->channel_tile[c] != id || bit == MUON_NO_BIT) continue;
    masks->muon_sectors[bit / MUON_SECTOR_BITS] |= 1U << bit % MUON_SECTOR_BITS;
    return true;
  }
  return false;
}

static bool take_channel(Reading *reading, MaskedDetector detector, uint32_t id) {
  const void *table = reading->tables[detector];
  switch (detector) {
  case MASKED_VELO:
    return id >> 28 == velo_pixel_id(0, 0, 0) >> 28 && (id >> 18 & 0xFF) < VELO_SENSORS &&
           (id >> 8 & 0x3FF) < VELO_COLUMNS;
  case MASKED_UT: return ut_has(table, id);
  case MASKED_SCIFI: return scifi_has(table, id);
  case MASKED_MUON: return mask_muon_channel(table, id, reading->masks);
  case MASKED_ECAL: return id < ECAL_CELLS;
  default: return id < PLUME_BOARDS * PLUME_BOARD_CHANNELS;
  }
}

static bool need_geometry(Reading *reading, MaskedDetector detector, Error *error) {
  static const char *const types[MASKED_DETECTORS] = {
      [MASKED_UT] = "UtGeometry", [MASKED_SCIFI] = "SciFiGeometry", [MASKED_MUON] = "MuonGeometry"};
  if (!types[detector] || reading->tables[detector]) return true;
  reading->tables[detector] = condition_build(types[detector], reading->geometry, NULL, error);
  return reading->tables[detector] != NULL;
}

/* In decimal, or in hexadecimal after 0x. */
static bool parse_id(const char *text, uint32_t *id) {
  char *end;
  const unsigned long long number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
  *id = (uint32_t)number;
  return isdigit((unsigned char)*text) && !*end && number == *id;
}

static bool read_line(Reading *reading, char *line, Error *error) {
  char *rest;
  line[strcspn(line, "#")] = '\0';
  const char *name = strtok_r(line, " \t", &rest);
  if (!name) return true;
  MaskedDetector detector = 0;
  while (detector < MASKED_DETECTORS && strcasecmp(name, masked_detector_name(detector)) != 0)
    detector++;
  if (detector == MASKED_DETECTORS)
    return FAIL(error, "'%.40s' is not velo, ut, scifi, muon, ecal or plume", name);
  const char *number = strtok_r(NULL, " \t", &rest);
  uint32_t id;
  if (!number || !parse_id(number, &id) || strtok_r(NULL, " \t", &rest))
    return FAIL(error, "%s must be followed by the ID of one channel", name);
  if (++reading->n_ids > MAX_MASKED_CHANNELS)
    return FAIL(error, "over %d channels: mask whole boards with masked_sources",
                MAX_MASKED_CHANNELS);
  if (!need_geometry(reading, detector, error)) return false;
  if (!take_channel(reading, detector, id))
    return FAIL(error, "%s has no readout channel %.40s", name, number);
  if (detector == MASKED_VELO) id &= ~(uint32_t)(VELO_ID_X_FRACTION | VELO_ID_Y_FRACTION);
  buffer_append(&reading->ids[detector], &id, sizeof id);
  return true;
}

static bool read_lines(Reading *reading, char *text, Error *error) {
  for (size_t number = 1; text; number++)
    if (!read_line(reading, strsep(&text, "\n"), error)) return FAIL_IN(error, "line %zu", number);
  return true;
}

static int by_id(const void *a, const void *b) {
  return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static void store_ids(ChannelMasks *masks, MaskedDetector detector, const Buffer *list) {
  int32_t *ids = masks->ids + masks->first[detector];
  const size_t count = list->size / sizeof *ids;
  for (size_t i = 0; i < count; i++) {
    ids[i] = ((const int32_t *)list->data)[i];
    const uint32_t bit = MASK_FILTER_BIT((uint32_t)ids[i]);
    masks->filter[bit / 32] |= (int32_t)(1U << bit % 32);
  }
  qsort(ids, count, sizeof *ids, by_id);
  masks->first[detector + 1] = masks->first[detector] + (int32_t)count;
}

static bool build_masks(const Geometry *geometry, void *table, Error *error) {
  if (!geometry_has(geometry, MASKS_FILE)) return true;
  Reading reading = {geometry, .masks = table};
  Buffer text = {0};
  const bool ok = geometry_blob(geometry, MASKS_FILE, &text, error) &&
                  ((text_decode(&text, error) && read_lines(&reading, (char *)text.data, error)) ||
                   FAIL_IN(error, "%s/%s", geometry_folder_of(geometry, MASKS_FILE), MASKS_FILE));
  for (MaskedDetector detector = 0; detector < MASKED_DETECTORS; detector++) {
    store_ids(table, detector, &reading.ids[detector]);
    buffer_free(&reading.ids[detector]);
    free(reading.tables[detector]);
  }
  buffer_free(&text);
  return ok;
}
CONDITION_TYPE(ChannelMasks, build_masks);
