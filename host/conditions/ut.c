/* ut_geometry.bin is one array over the sectors for each figure. */
#include "host/conditions/conditions.h"
#include "host/conditions/ut_boards.h"
#include "host/conditions/ut_sectors.h"

#include <limits.h>

#define STEREO_SLOPE 0.08748867f /* tan 5 degrees */
#define MAX_SLOPE 0.2f
#define MAX_SECTOR_DZ 20.0f /* mm from the layer's z */
#define MIN_LAYER_GAP 10.0f /* mm */

static const Plausible LAYER_Z = {1800, 3500}, OFFSET = {-2000, 2000}, LENGTH = {10, 500};

enum { NEWEST_VERSION = 1 };
enum { FIRST_REVERSING_VERSION = 4 }; /* of the banks */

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
}

/* How many strips a reversed sector's origin is from that of a forward one in line with it,
 * rounded. INT_MAX if the two are no such pair. */
static int origin_step(const UtSector *one, const UtSector *other) {
  if (one->layer != other->layer || one->reversed == other->reversed) return INT_MAX;
  const UtSector *reversed = one->reversed ? one : other, *forward = one->reversed ? other : one;
  return (int)roundf((reversed->x0 - forward->x0) / forward->dx);
}

/* LHCb has counted reversed strips down from 512, with the origin one strip outside the sensor, and
 * Allen of 2026 counts them down from 511. The file does not say which it is made for. But a
 * stave's sensors are in line, and those on its two faces run opposite ways: so the origins of
 * neighbours are in line too if the count is from 511. */
static bool counts_down_from_511(const UtGeometry *ut) {
  enum { FEWEST_PAIRS = 100 }; /* so that the alignment of single sensors cannot decide */
  unsigned in_line = 0, one_below = 0;
  for (unsigned s = 1; s < UT_SECTORS; s++) {
    const int step = origin_step(&ut->sectors[s - 1], &ut->sectors[s]);
    in_line += step == 0;
    one_below += step == -1;
  }
  return in_line >= FEWEST_PAIRS && in_line > one_below;
}

/* The decoder counts down from 512. */
static void lay_out_strips(UtGeometry *ut) {
  const bool moves_origins =
      ut->bank_version >= FIRST_REVERSING_VERSION && counts_down_from_511(ut);
  for (unsigned s = 0; s < UT_SECTORS; s++) {
    UtSector *sector = &ut->sectors[s];
    if (moves_origins && sector->reversed) {
      sector->x0 -= sector->dx;
      sector->y0 -= sector->dy;
      sector->z0 -= sector->dz;
    }
    ut->strips[s] = strips_of(sector, ut->layer_dx_dy[sector->layer]);
  }
}

static bool build_ut(const Geometry *geometry, void *table, Error *error) {
  number_sectors(table);
  if (!blob_parse(geometry, UT_SECTORS_BLOB, parse_sectors, table, error) ||
      !blob_parse(geometry, UT_BOARDS_BLOB, parse_ut_boards, table, error))
    return false;
  lay_out_strips(table);
  return true;
}

CONDITION_TYPE(UtGeometry, build_ut);
