/* The muon system: 4 stations (M2 to M5) of 4 nested regions, each in 4 quarters.
 *
 * A tile is a pad or a strip. A quarter of a region is 2 * columns by 2 * rows of them, counted
 * from the axes outwards, less the inner corner. A tile id has the row in bits 0-4, the column in
 * 5-11, the quarter in 12-13 (+x+y, +x-y, -x-y, -x+y), the region in 14-15, the station in 16-17,
 * and its grid's `columns` in 18-23 and `rows` in 24-28. Id 0 is no tile. */
#pragma once

#include "device/portable/compiler.h"

enum {
  MUON_STATIONS = 4,
  MUON_REGIONS = 4,
  MUON_QUARTERS = 4,
  MUON_ZONES = MUON_STATIONS * MUON_REGIONS, /* a zone is 4 * station + region */
  MUON_MAX_BANKS = 44,
  MUON_BANK_LINKS = 24,
  MUON_LINK_CHANNELS = 48,
  MUON_MAX_CHANNELS = MUON_MAX_BANKS * MUON_BANK_LINKS * MUON_LINK_CHANNELS,
  MUON_MAX_TILES = 90000,
  MUON_MAX_SECTORS = 2047,
  MUON_SECTOR_BITS = 32,
  MUON_FIRST_Y_BIT = 24,
  MUON_NO_BIT = 0xFFFF,
};

/* X strips are narrow in x. Where pads are read out, a zone's three grids are the same. */
enum { MUON_PADS, MUON_X_STRIPS, MUON_Y_STRIPS, MUON_TILE_KINDS };

typedef struct {
  uint32_t columns, rows, first_tile;
} MuonGrid;

typedef struct {
  float x, y, z;
  float dx, dy; /* half sizes */
  uint32_t id;
} MuonTile;

/* A rectangle in which every X strip crosses every Y strip; or, where pads are read out, a run of
 * them, which count as X strips. Its channels are the bits of one word: X strip i is bit i, and Y
 * strip j is bit MUON_FIRST_Y_BIT + j. In MuonGeometry.tiles they are first_x + i and
 * first_y + j * y_stride, and they cross in first_pad + i + j * pad_stride. */
typedef struct {
  uint32_t first_x, first_y, first_pad;
  uint16_t y_stride, pad_stride;
} MuonSector;

typedef struct {
  float station_z[MUON_STATIONS]; /* the mean over its pads */
  MuonGrid grids[MUON_TILE_KINDS][MUON_ZONES];
  MuonTile tiles[MUON_MAX_TILES]; /* see muon_tile_index() */

  /* Bank b is source id b in version 2, and the id's low byte in version 3. Its channels run from
   * bank_first[b] to bank_first[b + 1] - 1: by address in version 2, and in version 3 by
   * 48 * link + channel over its active links. Each has 0, or a valid tile id that no other has. */
  uint32_t bank_version, n_banks;
  uint32_t bank_first[MUON_MAX_BANKS + 1];
  uint32_t channel_tile[MUON_MAX_CHANNELS];

  uint32_t first_sector[MUON_STATIONS + 1];
  MuonSector sectors[MUON_MAX_SECTORS];
  uint16_t channel_bit[MUON_MAX_CHANNELS]; /* MUON_SECTOR_BITS * sector + bit, or MUON_NO_BIT */
} MuonGeometry;

DEVICE uint32_t muon_row(uint32_t tile_id) { return tile_id & 31; }
DEVICE uint32_t muon_column(uint32_t tile_id) { return tile_id >> 5 & 127; }
DEVICE uint32_t muon_quarter(uint32_t tile_id) { return tile_id >> 12 & 3; }
DEVICE uint32_t muon_zone(uint32_t tile_id) { return tile_id >> 14 & 15; }

DEVICE uint32_t muon_tile_id(const MuonGrid *grid, uint32_t zone, uint32_t quarter, uint32_t column,
                             uint32_t row) {
  return row | column << 5 | quarter << 12 | zone << 14 | grid->columns << 18 | grid->rows << 24;
}

/* The first kind whose grid is this tile's, or MUON_TILE_KINDS. */
DEVICE uint32_t muon_tile_kind(const MuonGeometry *muon, uint32_t tile_id) {
  for (uint32_t kind = 0; kind < MUON_TILE_KINDS; kind++) {
    const MuonGrid *grid = &muon->grids[kind][muon_zone(tile_id)];
    if (tile_id >> 18 == (grid->columns | grid->rows << 6)) return kind;
  }
  return MUON_TILE_KINDS;
}

DEVICE bool muon_reads_pads(const MuonGeometry *muon, uint32_t zone) {
  return muon->grids[MUON_X_STRIPS][zone].rows == muon->grids[MUON_PADS][zone].rows;
}

DEVICE uint32_t muon_grid_tiles(const MuonGrid *grid) {
  return MUON_QUARTERS * 3 * grid->columns * grid->rows;
}

DEVICE bool muon_tile_exists(const MuonGrid *grid, uint32_t column, uint32_t row) {
  return column < 2 * grid->columns && row < 2 * grid->rows &&
         (column >= grid->columns || row >= grid->rows);
}

/* Where a tile that exists is in MuonGeometry.tiles. */
DEVICE uint32_t muon_tile_index(const MuonGrid *grid, uint32_t quarter, uint32_t column,
                                uint32_t row) {
  const uint32_t nx = grid->columns, ny = grid->rows;
  const uint32_t place = row < ny ? nx * row + column - nx : nx * (2 * row - ny) + column;
  return grid->first_tile + 3 * nx * ny * quarter + place;
}
