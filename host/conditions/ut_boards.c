/* ut_boards.bin gives each lane of each board its sector, in one array over the lanes for each
 * field of the sector's name. Today the last array has the whole name, as a channel id. In 2021 a
 * sector was named by its station, layer, region and number.
 *
 * A busy sector sends its strips over several lanes, which may be on different boards. Each lane
 * gives the strip's number in the whole sector, so the decoder need not know. */
#include "host/conditions/ut_boards.h"

#include "host/conditions/ut_sectors.h"

enum { FIELDS = 8, FIELDS_OF_2021 = 5, MIDDLE_STAVES = 4 };

/* The arrays, all of `n_slots` words. A slot is 6 * board + lane. */
typedef struct {
  const uint8_t *bytes;
  size_t n_slots, n_fields;
} Names;

static uint32_t field_of(Names names, size_t field, size_t slot) {
  return load_u32(names.bytes + (field * names.n_slots + slot) * sizeof(uint32_t));
}

static uint32_t id_of(Names names, size_t slot) {
  return field_of(names, names.n_fields - 1, slot);
}

/* The id may have a strip's bits set, to tell apart the lanes of one sector. */
static uint16_t sector_of_id(const UtGeometry *ut, uint32_t channel_id) {
  for (unsigned s = 0; s < UT_SECTORS; s++)
    if (ut->sectors[s].channel_id == channel_id - channel_id % UT_STRIPS) return (uint16_t)s;
  return UT_NO_SECTOR;
}

/* All four count from 1. Region 2 is the middle staves, and the others are those on either side. */
static uint16_t sector_of_2021(const UtGeometry *ut, Names names, size_t slot) {
  const uint32_t station = field_of(names, 0, slot) - 1, in_station = field_of(names, 1, slot) - 1;
  const uint32_t region = field_of(names, 2, slot) - 1, number = field_of(names, 3, slot) - 1;
  if (station >= 2 || in_station >= 2 || region >= 3) return UT_NO_SECTOR;
  const uint32_t layer = 2 * station + in_station, *first = ut->stave_first[layer];
  const uint32_t outer = ut_staves_a_side(layer) - MIDDLE_STAVES / 2;
  const uint32_t bounds[] = {first[0], first[outer], first[outer + MIDDLE_STAVES],
                             first[UT_MAX_STAVES]};
  if (number >= bounds[region + 1] - bounds[region]) return UT_NO_SECTOR;
  return (uint16_t)(bounds[region] + number);
}

static void cable_lanes(Blob *blob, UtGeometry *ut, Names names) {
  uint8_t n_lanes[UT_SECTORS] = {0};
  memset(ut->lane_sector, 0xFF, sizeof ut->lane_sector);
  for (uint32_t slot = 0; slot < names.n_slots; slot++) {
    const uint32_t board = slot / UT_BOARD_LANES, lane = slot % UT_BOARD_LANES;
    const uint32_t id = id_of(names, slot);
    if (id == 0 || !ut->board_exists[board]) continue;
    const uint16_t sector =
        names.n_fields == FIELDS ? sector_of_id(ut, id) : sector_of_2021(ut, names, slot);
    if (!blob_require(
            blob, sector != UT_NO_SECTOR && n_lanes[sector]++ < UT_SECTOR_CHIPS,
            "lane %u of board %u has channel id %#x, which is impossible or repeated too often",
            lane, board, id))
      return;
    ut->lane_sector[board][lane] = sector;
  }
}

void parse_ut_boards(Blob *blob, void *table) {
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
  const size_t n_slots = (size_t)n_boards * UT_BOARD_LANES, array = n_slots * sizeof(uint32_t);
  const Names names = {blob->data + blob->offset, n_slots,
                       blob_left(blob) == FIELDS_OF_2021 * array ? FIELDS_OF_2021 : FIELDS};
  blob_skip(blob, names.n_fields * array);
  if (!blob->failed) cable_lanes(blob, ut, names);
}
