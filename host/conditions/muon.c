/* muon_tables.bin has the grids, sizes and centres of the pads, the X strips and the Y strips.
 * muon_geometry.bin gives each readout channel its tile. The two must be of one version. */
#include "device/model/muon_geometry.h"
#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"

#include <stdlib.h>

#define MAX_TILE_DZ 400.0f     /* mm from the station's z */
#define MIN_STATION_GAP 100.0f /* mm */

static const Plausible TILE_Z = {13000, 25000}, OFFSET = {0, 10000}, HALF_SIZE = {0.5f, 5000};

enum { ROW_SIZES = 6 * MUON_QUARTERS }; /* entries in the lists of sizes, for each row of a grid */
enum { MAX_COLUMNS = 63, MAX_ROWS = 16, MAX_SIZES = MUON_ZONES * ROW_SIZES * MAX_ROWS };
enum { VERSION_2_BANKS = 10, VERSION_2_ADDRESSES = 4096 };

/* One of the three tables, as far as it is needed to place the centres that follow it. */
typedef struct {
  MuonGrid *grids;
  float dx[MAX_SIZES], dy[MAX_SIZES];
  bool sizes_by_zone; /* as since 2026: one size for all of a zone's tiles */
  uint32_t first_size[MUON_ZONES], first_point[MUON_ZONES];
} TileTable;

static void parse_zone_list(Blob *blob, uint32_t values[MUON_ZONES]) {
  blob_expect(blob, "the number of regions", blob_u64(blob), MUON_ZONES);
  blob_read(blob, values, MUON_ZONES * sizeof *values);
}

static void parse_grids(Blob *blob, TileTable *table, uint32_t *n_tiles) {
  uint32_t columns[MUON_ZONES], rows[MUON_ZONES], n_sizes = 0;
  parse_zone_list(blob, columns);
  parse_zone_list(blob, rows);
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) {
    const uint32_t nx = columns[zone], ny = rows[zone];
    if (!blob_require(blob, nx >= 1 && nx <= MAX_COLUMNS && ny >= 1 && ny <= MAX_ROWS,
                      "a grid of %u by %u tiles is impossible", nx, ny))
      return;
    table->grids[zone] = (MuonGrid){nx, ny, *n_tiles};
    table->first_size[zone] = n_sizes;
    *n_tiles += muon_grid_tiles(&table->grids[zone]);
    n_sizes += ROW_SIZES * ny;
  }
  blob_require(blob, *n_tiles <= MUON_MAX_TILES, "it has more than %d tiles", MUON_MAX_TILES);
  const uint64_t n_widths = blob_u64(blob);
  table->sizes_by_zone = n_widths == MUON_ZONES;
  if (table->sizes_by_zone) n_sizes = MUON_ZONES;
  blob_expect(blob, "the number of half widths", n_widths, n_sizes);
  blob_floats(blob, table->dx, n_sizes);
  blob_expect(blob, "the number of half heights", blob_u64(blob), n_sizes);
  blob_floats(blob, table->dy, n_sizes);
  parse_zone_list(blob, table->first_point);
}

/* In the long lists, tiles in one row and one quarter of the region's width share their sizes. */
static uint32_t size_index(const TileTable *table, unsigned zone, uint32_t quarter, uint32_t column,
                           uint32_t row) {
  if (table->sizes_by_zone) return zone;
  const MuonGrid *grid = &table->grids[zone], coarse = {2, grid->rows, table->first_size[zone]};
  return muon_tile_index(&coarse, quarter, 2 * column / max_int((int)grid->columns, 1), row);
}

static void check_tile(Blob *blob, const MuonTile *tile) {
  blob_require(blob, tile->dx > 0 && tile->dy > 0, "tile %#x has no size", tile->id);
  const unsigned station = muon_zone(tile->id) / MUON_REGIONS;
  blob_within(blob, "the half width of a tile of station", station, tile->dx, HALF_SIZE);
  blob_within(blob, "the half height of a tile of station", station, tile->dy, HALF_SIZE);
  blob_within(blob, "the distance from the beam of a tile of station", station,
              max_float(fabsf(tile->x), fabsf(tile->y)), OFFSET);
  blob_within(blob, "the z of a tile of station", station, tile->z, TILE_Z);
}

/* The blob is at the zone's first point. */
static void parse_zone(Blob *blob, MuonGeometry *muon, const TileTable *table, unsigned zone) {
  const MuonGrid *grid = &table->grids[zone];
  for (uint32_t quarter = 0; quarter < MUON_QUARTERS; quarter++) {
    for (uint32_t row = 0; row < 2 * grid->rows; row++) {
      for (uint32_t column = 0; column < 2 * grid->columns; column++) {
        if (!muon_tile_exists(grid, column, row)) continue;
        const uint32_t size = size_index(table, zone, quarter, column, row);
        float centre[3];
        blob_floats(blob, centre, 3);
        const uint32_t id = muon_tile_id(grid, zone, quarter, column, row);
        MuonTile *tile = &muon->tiles[muon_tile_index(grid, quarter, column, row)];
        *tile = (MuonTile){centre[0], centre[1], centre[2], table->dx[size], table->dy[size], id};
        check_tile(blob, tile);
      }
    }
  }
}

/* A station's list of points can be longer than its regions need. */
static void parse_station(Blob *blob, MuonGeometry *muon, const TileTable *table,
                          unsigned station) {
  const size_t point_bytes = 3 * sizeof(float);
  const uint64_t n_points = blob_u64(blob);
  uint64_t used = 0;
  for (unsigned zone = station * MUON_REGIONS; zone < (station + 1) * MUON_REGIONS; zone++) {
    if (!blob_expect(blob, "a region's first point", table->first_point[zone], used)) return;
    parse_zone(blob, muon, table, zone);
    used += muon_grid_tiles(&table->grids[zone]);
  }
  if (blob_require(blob, n_points >= used && n_points <= MUON_MAX_TILES,
                   "station %u has an impossible number of points", station))
    blob_skip(blob, (n_points - used) * point_bytes);
}

static void check_grids(Blob *blob, const MuonGeometry *muon, unsigned zone) {
  const MuonGrid *pads = &muon->grids[MUON_PADS][zone];
  const MuonGrid *x = &muon->grids[MUON_X_STRIPS][zone], *y = &muon->grids[MUON_Y_STRIPS][zone];
  blob_require(blob,
               pads->columns == x->columns && pads->rows == y->rows &&
                   pads->columns % y->columns == 0 && pads->rows % x->rows == 0 &&
                   pads->columns / y->columns <= MUON_FIRST_Y_BIT &&
                   pads->rows / x->rows <= MUON_SECTOR_BITS - MUON_FIRST_Y_BIT &&
                   (y->columns == pads->columns) == (x->rows == pads->rows),
               "the strips of station %u, region %u do not cross in its pads", zone / MUON_REGIONS,
               zone % MUON_REGIONS);
}

static void average_station(Blob *blob, MuonGeometry *muon, unsigned station) {
  const MuonGrid *pads = &muon->grids[MUON_PADS][station * MUON_REGIONS];
  const MuonGrid *last = &pads[MUON_REGIONS - 1];
  const uint32_t end = last->first_tile + muon_grid_tiles(last);
  double sum = 0;
  for (uint32_t t = pads->first_tile; t < end; t++) sum += muon->tiles[t].z;
  const float z = muon->station_z[station] = (float)(sum / (end - pads->first_tile));
  for (uint32_t t = pads->first_tile; t < end; t++)
    blob_require(blob, fabsf(muon->tiles[t].z - z) < MAX_TILE_DZ,
                 "the pads of station %u are not at one z", station);
  blob_require(blob, station == 0 || z > muon->station_z[station - 1] + MIN_STATION_GAP,
               "station %u is not downstream of the one before it", station);
}

static void parse_tables(Blob *blob, void *memory) {
  MuonGeometry *muon = memory;
  muon->bank_version = blob_u32(blob);
  blob_require(blob, muon->bank_version == 2 || muon->bank_version == 3, "version %u is unknown",
               muon->bank_version);
  TileTable *table = allocate(1, sizeof *table);
  uint32_t n_tiles = 0;
  for (unsigned kind = 0; kind < MUON_TILE_KINDS; kind++) {
    table->grids = muon->grids[kind];
    parse_grids(blob, table, &n_tiles);
    blob_expect(blob, "the number of stations", blob_u64(blob), MUON_STATIONS);
    for (unsigned s = 0; s < MUON_STATIONS; s++) parse_station(blob, muon, table, s);
  }
  free(table);
  if (blob->failed) return;
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) check_grids(blob, muon, zone);
  for (unsigned s = 0; s < MUON_STATIONS; s++) average_station(blob, muon, s);
}

static void parse_bank(Blob *blob, MuonGeometry *muon, uint32_t n_channels) {
  const uint32_t first = muon->bank_first[muon->n_banks];
  blob_read(blob, &muon->channel_tile[first], n_channels * sizeof(uint32_t));
  muon->bank_first[++muon->n_banks] = first + n_channels;
}

static void parse_addresses(Blob *blob, MuonGeometry *muon) {
  blob_expect(blob, "the number of banks", blob_u64(blob), VERSION_2_BANKS);
  for (unsigned bank = 0; bank < VERSION_2_BANKS; bank++) {
    const uint64_t n_channels = blob_u64(blob);
    if (blob_require(blob, n_channels <= VERSION_2_ADDRESSES, "bank %u has too many channels",
                     bank))
      parse_bank(blob, muon, (uint32_t)n_channels);
  }
}

/* LHCb leaves the entries of inactive links and board halves unset: they may hold anything. The
 * lists of stations, regions and quarters only repeat what the tile ids say. */
static void parse_links(Blob *blob, MuonGeometry *muon) {
  uint32_t active_links[MUON_MAX_BANKS];
  blob_skip(blob, MUON_MAX_BANKS / 2 * sizeof(uint32_t));
  blob_read(blob, active_links, sizeof active_links);
  blob_skip(blob, 2 * MUON_MAX_BANKS * MUON_BANK_LINKS * sizeof(uint32_t));
  for (unsigned bank = 0; bank < MUON_MAX_BANKS; bank++) {
    const uint32_t links = active_links[bank] <= MUON_BANK_LINKS ? active_links[bank] : 0;
    parse_bank(blob, muon, links * MUON_LINK_CHANNELS);
    blob_skip(blob, (MUON_BANK_LINKS - links) * MUON_LINK_CHANNELS * sizeof(uint32_t));
  }
}

/* The decoder crosses strips sector by sector, and each tile that is read has a bit in one. */
typedef struct {
  MuonGeometry *muon;
  uint32_t n_sectors;
  uint16_t tile_bit[MUON_MAX_TILES];
  bool cabled[MUON_MAX_TILES];
} Layout;

static void add_sector(Layout *layout, MuonSector sector, uint32_t n_x, uint32_t n_y) {
  const uint32_t number = layout->n_sectors++, first_bit = number * MUON_SECTOR_BITS;
  if (number >= MUON_MAX_SECTORS) return;
  layout->muon->sectors[number] = sector;
  for (uint32_t i = 0; i < n_x; i++) layout->tile_bit[sector.first_x + i] = first_bit + i;
  for (uint32_t j = 0; j < n_y; j++)
    layout->tile_bit[sector.first_y + j * sector.y_stride] = first_bit + MUON_FIRST_Y_BIT + j;
}

static void add_pad_sectors(Layout *layout, const MuonGrid *pads) {
  const int n_pads = (int)muon_grid_tiles(pads);
  for (int pad = 0; pad < n_pads; pad += MUON_FIRST_Y_BIT)
    add_sector(layout, (MuonSector){.first_x = pads->first_tile + pad},
               min_int(n_pads - pad, MUON_FIRST_Y_BIT), 0);
}

/* A sector is as wide as a Y strip and as high as an X strip. */
static void add_strip_sectors(Layout *layout, uint32_t zone, uint32_t quarter) {
  const MuonGrid *pads = &layout->muon->grids[MUON_PADS][zone];
  const MuonGrid *x = &layout->muon->grids[MUON_X_STRIPS][zone];
  const MuonGrid *y = &layout->muon->grids[MUON_Y_STRIPS][zone];
  const MuonGrid sectors = {y->columns, x->rows, 0};
  const uint32_t n_x = pads->columns / sectors.columns, n_y = pads->rows / sectors.rows;
  for (uint32_t row = 0; row < 2 * sectors.rows; row++) {
    const uint32_t width = row < sectors.rows ? 1 : 2; /* the inner corner shortens the low rows */
    for (uint32_t column = 0; column < 2 * sectors.columns; column++) {
      if (!muon_tile_exists(&sectors, column, row)) continue;
      const MuonSector sector = {.first_x = muon_tile_index(x, quarter, column * n_x, row),
                                 .first_y = muon_tile_index(y, quarter, column, row * n_y),
                                 .first_pad =
                                     muon_tile_index(pads, quarter, column * n_x, row * n_y),
                                 .y_stride = (uint16_t)(width * y->columns),
                                 .pad_stride = (uint16_t)(width * pads->columns)};
      add_sector(layout, sector, n_x, n_y);
    }
  }
}

static void lay_out_sectors(Layout *layout) {
  MuonGeometry *muon = layout->muon;
  for (uint32_t zone = 0; zone < MUON_ZONES; zone++) {
    if (muon_reads_pads(muon, zone))
      add_pad_sectors(layout, &muon->grids[MUON_PADS][zone]);
    else
      for (uint32_t quarter = 0; quarter < MUON_QUARTERS; quarter++)
        add_strip_sectors(layout, zone, quarter);
    muon->first_sector[zone / MUON_REGIONS + 1] = layout->n_sectors;
  }
}

/* Gives a channel its tile's bit. Returns false if that tile cannot be read out, or already is. */
static bool cable_channel(Layout *layout, uint32_t channel) {
  MuonGeometry *muon = layout->muon;
  const uint32_t id = muon->channel_tile[channel];
  muon->channel_bit[channel] = MUON_NO_BIT;
  if (id == 0) return true;
  const uint32_t kind = muon_tile_kind(muon, id), zone = muon_zone(id);
  if (kind == MUON_TILE_KINDS) return false;
  const MuonGrid *grid = &muon->grids[kind][zone];
  if (kind == MUON_PADS && !muon_reads_pads(muon, zone)) return false;
  if (!muon_tile_exists(grid, muon_column(id), muon_row(id))) return false;
  const uint32_t tile = muon_tile_index(grid, muon_quarter(id), muon_column(id), muon_row(id));
  if (layout->cabled[tile]) return false;
  layout->cabled[tile] = true;
  muon->channel_bit[channel] = layout->tile_bit[tile];
  return true;
}

static void parse_cabling(Blob *blob, void *memory) {
  MuonGeometry *muon = memory;
  const uint32_t version = blob_u32(blob);
  if (!blob_require(blob, version == muon->bank_version, "it is of version %u, but %s is of %u",
                    version, MUON_TABLES_BLOB, muon->bank_version))
    return;
  (version == 2 ? parse_addresses : parse_links)(blob, muon);
  Layout *layout = allocate(1, sizeof *layout);
  layout->muon = muon;
  lay_out_sectors(layout);
  for (uint32_t channel = 0; channel < muon->bank_first[muon->n_banks]; channel++)
    blob_require(blob, cable_channel(layout, channel), "tile id %#x is impossible or repeated",
                 muon->channel_tile[channel]);
  blob_require(blob, layout->n_sectors <= MUON_MAX_SECTORS,
               "its strips cross in more than %d sectors", MUON_MAX_SECTORS);
  free(layout);
}

static bool build_muon(const Geometry *geometry, void *table, Error *error) {
  return blob_parse(geometry, MUON_TABLES_BLOB, parse_tables, table, error) &&
         blob_parse(geometry, MUON_CABLING_BLOB, parse_cabling, table, error);
}

CONDITION_TYPE(MuonGeometry, build_muon);
