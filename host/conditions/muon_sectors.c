#include "host/conditions/muon_sectors.h"

#include "base/buffer.h"

#include <stdlib.h>

typedef struct {
  MuonGeometry *muon;
  uint32_t n_sectors;
  uint16_t tile_bit[MUON_MAX_TILES];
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

static uint16_t bit_of_tile(const Layout *layout, uint32_t id) {
  if (id == 0) return MUON_NO_BIT;
  const MuonGrid *grid = &layout->muon->grids[muon_tile_kind(layout->muon, id)][muon_zone(id)];
  return layout->tile_bit[muon_tile_index(grid, muon_quarter(id), muon_column(id), muon_row(id))];
}

bool muon_lay_out_sectors(MuonGeometry *muon) {
  Layout *layout = allocate(1, sizeof *layout);
  layout->muon = muon;
  for (uint32_t zone = 0; zone < MUON_ZONES; zone++) {
    if (muon_reads_pads(muon, zone))
      add_pad_sectors(layout, &muon->grids[MUON_PADS][zone]);
    else
      for (uint32_t quarter = 0; quarter < MUON_QUARTERS; quarter++)
        add_strip_sectors(layout, zone, quarter);
    muon->first_sector[zone / MUON_REGIONS + 1] = layout->n_sectors;
  }
  for (uint32_t channel = 0; channel < muon->bank_first[muon->n_banks]; channel++)
    muon->channel_bit[channel] = bit_of_tile(layout, muon->channel_tile[channel]);
  free(layout);
  return muon->first_sector[MUON_STATIONS] <= MUON_MAX_SECTORS;
}
