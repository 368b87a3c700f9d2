/* ut_geometry.bin is one array over the sectors for each figure. ut_boards.bin gives each lane of
 * each board its sector, as a channel id. */
#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"
#include "host/conditions/ut_sectors.h"

#define STEREO_SLOPE 0.08748867f /* tan 5 degrees */
#define MAX_SLOPE 0.2f
#define MAX_SECTOR_DZ 20.0f /* mm from the layer's z */
#define MIN_LAYER_GAP 10.0f /* mm */

static const Plausible LAYER_Z = {1800, 3500}, OFFSET = {-2000, 2000}, LENGTH = {10, 500};

enum { NEWEST_VERSION = 1, ID_FIELD_ARRAYS = 7 };

static void number_sectors(UtGeometry *ut) {
  UtPlace places[UT_SECTORS];
  ut_list_sectors(places);
  for (uint32_t s = 0; s < UT_SECTORS; s++) {
    const UtPlace place = places[s];
    ut->sectors[s].channel_id = place.channel_id;
    ut->sectors[s].layer = place.layer;
    const unsigned staves = ut_staves_a_side(place.layer);
    const unsigned stave = place.side ? staves + place.stave : staves - 1 - place.stave;
    uint32_t *first = ut->stave_first[place.layer];
    if (s == 0 || places[s - 1].layer != place.layer) first[0] = s;
    for (unsigned later = stave + 1; later <= UT_MAX_STAVES; later++) first[later] = s + 1;
  }
}

static void parse_figure(Blob *blob, UtGeometry *ut, size_t member) {
  for (unsigned s = 0; s < UT_SECTORS; s++)
    *(float *)((char *)&ut->sectors[s] + member) = blob_float(blob);
}

static void average_layer(Blob *blob, UtGeometry *ut, unsigned layer) {
  const uint32_t first = ut->stave_first[layer][0], end = ut->stave_first[layer][UT_MAX_STAVES];
  double z = 0, dx_dy = 0;
  for (uint32_t s = first; s < end; s++) {
    z += ut->sectors[s].z0;
    dx_dy += ut->sectors[s].dx_dy;
  }
  ut->layer_z[layer] = (float)(z / (end - first));
  ut->layer_dx_dy[layer] = (float)(dx_dy / (end - first));
  for (uint32_t s = first; s < end; s++)
    blob_require(blob, fabsf(ut->sectors[s].z0 - ut->layer_z[layer]) < MAX_SECTOR_DZ,
                 "sector %u is far from the z of layer %u", s, layer);
  blob_require(blob, layer == 0 || ut->layer_z[layer] > ut->layer_z[layer - 1] + MIN_LAYER_GAP,
               "layer %u is not downstream of the one before it", layer);
  blob_within(blob, "the z of layer", layer, ut->layer_z[layer], LAYER_Z);
}

static UtStrips strips_of(const UtSector *s, float layer_dx_dy) {
  const float turn = s->dx_dy - layer_dx_dy, y = s->y0 + s->height / 2;
  const uint32_t lhcbid = UT_LHCBID_TAG + s->channel_id + s->reversed;
  return (UtStrips){
      s->x0 + turn * y, s->dx + turn * s->dy, lhcbid, fabsf(s->height) / 2, y, s->dy, s->z0, s->dz};
}

static bool is_sound_sector(const UtSector *sector) {
  const float tolerance = MAX_SLOPE * sector->pitch;
  return sector->pitch > 0.01f && sector->pitch < 1 && sector->height != 0 &&
         fabsf(fabsf(sector->dx) - sector->pitch) < tolerance && fabsf(sector->dy) < tolerance &&
         fabsf(sector->dz) < tolerance && fabsf(sector->dx_dy) < MAX_SLOPE;
}

static void parse_sectors(Blob *blob, void *table) {
  static const size_t FIGURES[] = {offsetof(UtSector, pitch), offsetof(UtSector, height),
                                   offsetof(UtSector, dx),    offsetof(UtSector, dy),
                                   offsetof(UtSector, dz),    offsetof(UtSector, x0),
                                   offsetof(UtSector, y0),    offsetof(UtSector, z0)};
  static const float DESIGN_DX_DY[UT_LAYERS] = {0, STEREO_SLOPE, -STEREO_SLOPE, 0};
  UtGeometry *ut = table;
  blob_expect(blob, "the number of sectors", blob_u16(blob), UT_SECTORS);
  const unsigned version = blob_u16(blob);
  blob_require(blob, version <= NEWEST_VERSION, "version %u is unknown", version);
  for (unsigned s = 0; s < UT_SECTORS; s++)
    blob_expect(blob, "a sector's first strip", blob_u32(blob), 1);
  for (size_t i = 0; i < COUNT_OF(FIGURES); i++) parse_figure(blob, ut, FIGURES[i]);
  blob_skip(blob, UT_SECTORS * sizeof(float)); /* the cosines of the stereo angles */
  for (unsigned s = 0; s < UT_SECTORS; s++) {
    UtSector *sector = &ut->sectors[s];
    sector->dx_dy = version >= 1 ? blob_float(blob) : DESIGN_DX_DY[sector->layer];
    sector->reversed = sector->z0 < 0;
    sector->z0 = fabsf(sector->z0);
    blob_require(blob, is_sound_sector(sector),
                 "sector %u has an impossible direction, length or pitch", s);
    blob_within(blob, "the x of sector", s, sector->x0, OFFSET);
    blob_within(blob, "the y of sector", s, sector->y0, OFFSET);
    blob_within(blob, "the length of sector", s, fabsf(sector->height), LENGTH);
  }
  for (unsigned layer = 0; layer < UT_LAYERS; layer++) average_layer(blob, ut, layer);
  for (unsigned s = 0; s < UT_SECTORS; s++)
    ut->strips[s] = strips_of(&ut->sectors[s], ut->layer_dx_dy[ut->sectors[s].layer]);
}

static uint16_t find_sector(const UtGeometry *ut, uint32_t channel_id) {
  for (unsigned s = 0; s < UT_SECTORS; s++)
    if (ut->sectors[s].channel_id == channel_id - channel_id % UT_STRIPS) return (uint16_t)s;
  return UT_NO_SECTOR;
}

static void parse_boards(Blob *blob, void *table) {
  UtGeometry *ut = table;
  const uint32_t n_boards = blob_u32(blob);
  ut->bank_version = blob_u32(blob);
  if (!blob_require(blob, n_boards >= 1 && n_boards <= UT_MAX_BOARDS,
                    "the number of boards is %u, not 1 to %d", n_boards, UT_MAX_BOARDS))
    return;
  for (uint32_t board = 0; board < n_boards; board++) {
    const uint32_t strips = blob_u32(blob);
    if (strips) blob_expect(blob, "the number of strips in a lane", strips, UT_STRIPS);
    ut->board_exists[board] = strips != 0;
  }
  blob_skip(blob, ID_FIELD_ARRAYS * n_boards * UT_BOARD_LANES * sizeof(uint32_t));
  memset(ut->lane_sector, 0xFF, sizeof ut->lane_sector);
  bool cabled[UT_SECTORS] = {0};
  for (uint32_t slot = 0; slot < n_boards * UT_BOARD_LANES; slot++) {
    const uint32_t id = blob_u32(blob), board = slot / UT_BOARD_LANES, lane = slot % UT_BOARD_LANES;
    if (id == 0 || !ut->board_exists[board]) continue;
    const uint16_t sector = find_sector(ut, id);
    if (!blob_require(blob, sector != UT_NO_SECTOR && !cabled[sector],
                      "lane %u of board %u has channel id %#x, which is impossible or repeated",
                      lane, board, id))
      return;
    cabled[sector] = true;
    ut->lane_sector[board][lane] = sector;
  }
}

static bool build_ut(const Geometry *geometry, void *table, Error *error) {
  number_sectors(table);
  return blob_parse(geometry, UT_SECTORS_BLOB, parse_sectors, table, error) &&
         blob_parse(geometry, UT_BOARDS_BLOB, parse_boards, table, error);
}

CONDITION_TYPE(UtGeometry, build_ut);
