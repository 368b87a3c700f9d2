/* The nominal muon system: flat, projective stations, in which each region is twice the size of
 * the one inside it. The channels fill the banks in the order of station, quarter and region. */
#include "device/model/muon_geometry.h"
#include "host/conditions/nominal/nominal.h"

enum { VERSION_2_BANKS = 10, ROW_SIZES = 6 * MUON_QUARTERS };

static const struct {
  double z, hole_x, hole_y; /* half sizes of the beam hole */
} STATIONS[MUON_STATIONS] = {{15261.5, 304.6, 252.5},
                             {16467.3, 328.6, 272.3},
                             {17660.5, 352.8, 292.2},
                             {18869.0, 376.7, 312.0}};

/* Columns and rows of the X strips, then of the Y strips. */
static const uint32_t FRONT_STRIPS[MUON_REGIONS][4] = {
    {48, 1, 8, 8}, {48, 2, 4, 8}, {48, 2, 2, 8}, {48, 2, 2, 8}};
static const uint32_t BACK_STRIPS[MUON_REGIONS][4] = {
    {12, 8, 12, 8}, {12, 2, 4, 8}, {12, 2, 2, 8}, {12, 2, 2, 8}};
static const uint32_t RUN3_STRIPS[MUON_ZONES][4] = {
    [1] = {48, 2, 4, 16}, [2] = {48, 8, 48, 8}, [3] = {48, 8, 48, 8}, [15] = {12, 8, 12, 8}};

static MuonGrid grid_of(bool run3, unsigned kind, unsigned zone) {
  const uint32_t *strips =
      (zone < MUON_ZONES / 2 ? FRONT_STRIPS : BACK_STRIPS)[zone % MUON_REGIONS];
  if (run3 && RUN3_STRIPS[zone][0]) strips = RUN3_STRIPS[zone];
  return (MuonGrid){.columns = strips[kind == MUON_Y_STRIPS ? 2 : 0],
                    .rows = strips[kind == MUON_X_STRIPS ? 1 : 3]};
}

static double tile_width(MuonGrid grid, unsigned zone) {
  return STATIONS[zone / MUON_REGIONS].hole_x * (1 << zone % MUON_REGIONS) / grid.columns;
}

static double tile_height(MuonGrid grid, unsigned zone) {
  return STATIONS[zone / MUON_REGIONS].hole_y * (1 << zone % MUON_REGIONS) / grid.rows;
}

/* Appends the ids of a quarter's tiles, in the order of the tables. */
static void list_tiles(Buffer *ids, MuonGrid grid, unsigned zone, unsigned quarter) {
  for (uint32_t row = 0; row < 2 * grid.rows; row++)
    for (uint32_t column = 0; column < 2 * grid.columns; column++)
      if (muon_tile_exists(&grid, column, row))
        put_u32(ids, muon_tile_id(&grid, zone, quarter, column, row));
}

static unsigned sizes_in(MuonGrid grid, bool by_zone) {
  return by_zone ? 1 : ROW_SIZES * grid.rows;
}

static void put_half_sizes(Buffer *blob, const MuonGrid *grids, bool by_zone,
                           double (*size)(MuonGrid, unsigned)) {
  uint64_t count = 0;
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) count += sizes_in(grids[zone], by_zone);
  put_u64(blob, count);
  for (unsigned zone = 0; zone < MUON_ZONES; zone++)
    for (unsigned i = 0; i < sizes_in(grids[zone], by_zone); i++)
      put_float(blob, size(grids[zone], zone) / 2);
}

static void put_centres(Buffer *blob, const MuonGrid *grids, unsigned station) {
  Buffer ids = {0};
  for (unsigned zone = station * MUON_REGIONS; zone < (station + 1) * MUON_REGIONS; zone++)
    for (unsigned quarter = 0; quarter < MUON_QUARTERS; quarter++)
      list_tiles(&ids, grids[zone], zone, quarter);
  put_u64(blob, ids.size / sizeof(uint32_t));
  for (size_t at = 0; at < ids.size; at += sizeof(uint32_t)) {
    const uint32_t id = load_u32(ids.data + at), zone = muon_zone(id), quarter = muon_quarter(id);
    const double x_sign = quarter < 2 ? 1 : -1, y_sign = quarter == 0 || quarter == 3 ? 1 : -1;
    const double y = y_sign * (muon_row(id) + 0.5) * tile_height(grids[zone], zone);
    put_float(blob, x_sign * (muon_column(id) + 0.5) * tile_width(grids[zone], zone));
    put_float(blob, y);
    put_float(blob, STATIONS[station].z + CAVERN_TILT * y);
  }
  buffer_free(&ids);
}

static void put_table(const Geometry *geometry, Buffer *blob, unsigned kind) {
  const bool run3 = geometry->run3_cabling;
  MuonGrid grids[MUON_ZONES];
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) grids[zone] = grid_of(run3, kind, zone);
  put_u64(blob, MUON_ZONES);
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) put_u32(blob, grids[zone].columns);
  put_u64(blob, MUON_ZONES);
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) put_u32(blob, grids[zone].rows);
  put_half_sizes(blob, grids, is_tangled(geometry), tile_width);
  put_half_sizes(blob, grids, is_tangled(geometry), tile_height);
  put_u64(blob, MUON_ZONES);
  for (unsigned zone = 0, first = 0; zone < MUON_ZONES; first += muon_grid_tiles(&grids[zone++])) {
    if (zone % MUON_REGIONS == 0) first = 0;
    put_u32(blob, first);
  }
  put_u64(blob, MUON_STATIONS);
  for (unsigned station = 0; station < MUON_STATIONS; station++) put_centres(blob, grids, station);
}

void nominal_muon_tables(const Geometry *geometry, Buffer *blob) {
  put_u32(blob, geometry->run3_cabling ? 3 : 2);
  for (unsigned kind = 0; kind < MUON_TILE_KINDS; kind++) put_table(geometry, blob, kind);
}

/* Appends the tiles that some quarters of a station read out. With `run3`, each region of each
 * quarter starts a new link. */
static void list_channels(Buffer *ids, bool run3, unsigned station, unsigned first_quarter,
                          unsigned n_quarters) {
  for (unsigned quarter = first_quarter; quarter < first_quarter + n_quarters; quarter++) {
    for (unsigned zone = station * MUON_REGIONS; zone < (station + 1) * MUON_REGIONS; zone++) {
      const MuonGrid x = grid_of(run3, MUON_X_STRIPS, zone), y = grid_of(run3, MUON_Y_STRIPS, zone);
      list_tiles(ids, x, zone, quarter);
      if (y.rows != x.rows) list_tiles(ids, y, zone, quarter);
      while (run3 && ids->size / sizeof(uint32_t) % MUON_LINK_CHANNELS) put_u32(ids, 0);
    }
  }
}

/* M2 has a bank for each quarter, and the other stations one for each side. */
static void put_addresses(Buffer *blob) {
  put_u64(blob, VERSION_2_BANKS);
  Buffer ids = {0};
  for (unsigned station = 0; station < MUON_STATIONS; station++) {
    const unsigned n_quarters = station == 0 ? 1 : 2;
    for (unsigned quarter = 0; quarter < MUON_QUARTERS; quarter += n_quarters) {
      ids.size = 0;
      list_channels(&ids, false, station, quarter, n_quarters);
      put_u64(blob, ids.size / sizeof(uint32_t));
      buffer_append(blob, ids.data, ids.size);
    }
  }
  buffer_free(&ids);
}

typedef struct {
  uint32_t board_station[MUON_MAX_BANKS / 2], active_links[MUON_MAX_BANKS];
  uint32_t region[MUON_MAX_BANKS][MUON_BANK_LINKS], quarter[MUON_MAX_BANKS][MUON_BANK_LINKS];
  uint32_t tiles[MUON_MAX_BANKS][MUON_BANK_LINKS][MUON_LINK_CHANNELS];
} LinkCabling;

static void add_link(const Geometry *geometry, LinkCabling *cabling, unsigned bank,
                     const uint32_t tiles[MUON_LINK_CHANNELS]) {
  const uint32_t link = cabling->active_links[bank]++;
  for (unsigned i = 0; i < MUON_LINK_CHANNELS; i++)
    cabling->tiles[bank][link][cabled_place(geometry, i, MUON_LINK_CHANNELS)] = tiles[i];
  cabling->board_station[bank / 2] = muon_zone(tiles[0]) / MUON_REGIONS;
  cabling->region[bank][link] = muon_zone(tiles[0]) % MUON_REGIONS;
  cabling->quarter[bank][link] = muon_quarter(tiles[0]);
}

/* The links of each side of a station are shared out evenly over its board halves. */
static void put_links(const Geometry *geometry, Buffer *blob) {
  static const unsigned SIDE_BANKS[MUON_STATIONS] = {10, 4, 4, 4};
  LinkCabling *cabling = memset(buffer_extend(blob, sizeof *cabling), 0, sizeof *cabling);
  Buffer ids = {0};
  for (unsigned half = 0, first_bank = 0; half < 2 * MUON_STATIONS; half++) {
    const unsigned station = half / 2, n_banks = SIDE_BANKS[station];
    ids.size = 0;
    list_channels(&ids, true, station, half % 2 * 2, 2);
    const size_t link_bytes = sizeof cabling->tiles[0][0], n_links = ids.size / link_bytes;
    for (size_t i = 0; i < n_links; i++) {
      const unsigned half_board = first_bank + (unsigned)(i * n_banks / n_links);
      const unsigned board = cabled_place(geometry, half_board / 2, MUON_MAX_BANKS / 2);
      add_link(geometry, cabling, 2 * board + half_board % 2,
               (const uint32_t *)(ids.data + i * link_bytes));
    }
    first_bank += n_banks;
  }
  buffer_free(&ids);
}

void nominal_muon_cabling(const Geometry *geometry, Buffer *blob) {
  put_u32(blob, geometry->run3_cabling ? 3 : 2);
  if (geometry->run3_cabling)
    put_links(geometry, blob);
  else
    put_addresses(blob);
}
