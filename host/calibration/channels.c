/* A channel is compared with its neighbours, so no map of the expected occupancy is needed, and
 * pile-up does not matter. */
#include "host/calibration/channels.h"

#include "device/model/calo.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"

#include <stdlib.h>

#define HOT_FACTOR 4.0  /* over its neighbours, which no sound channel reaches */
#define HOT_SHARE 0.005 /* of the events, below which a hit does no harm */
/* Minus the logarithm of the chance of a false verdict on one channel, of which there are 4e7. */
#define SURPRISE 25.0
#define DEAD_IF_EXPECTED 40.0 /* hits, which leaves room for a dip at a sensor's edge */

enum { LEAST_HOT_EVENTS = 7 }; /* fewer are never such a surprise */
enum { BLOCK = 32, MAX_NEIGHBOURS = 64, VELO_MODULE_SHIFT = 20 };

/* A tracker's channel is its LHCbID less `first_id`. */
static const struct {
  uint32_t first_id, id_bits, slots;
  double channels;
  double busiest; /* over the mean, in a sound detector. It tells when neighbours are hot too */
} TRACKERS[MASKED_MUON] = {
    [MASKED_VELO] = {VELO_PIXEL_ID(0, 0, 0), (1 << 26) - 1, 1 << 26,
                     VELO_SENSORS *VELO_COLUMNS *VELO_ROWS, 40},
    [MASKED_UT] = {UT_LHCBID_TAG, (1 << 23) - 1, 1 << 23, UT_SECTORS *UT_STRIPS, 20},
    [MASKED_SCIFI] = {SCIFI_LHCBID_TAG, (1 << 20) - 1, 1 << 20, 1 << 19, 8},
};

/* An ECal cell may be hot at any of these sizes of signal. A high one fires a line even if it is
 * rare. */
enum { LEVELS = 4, MIN_STUCK_EVENTS = 20, NOISE_ADC = 3 };
static const int LEVEL_ADC[LEVELS] = {16, 64, 256, 1024};
static const double LEVEL_SHARE[LEVELS] = {0.05, 0.01, 0.001, 0.001};

typedef struct {
  uint16_t present, above[LEVELS];
  int16_t lowest, highest;
} Cell;

struct Occupancy {
  const MuonGeometry *muon;
  const EcalGeometry *ecal;
  const ChannelMasks *masked;
  uint32_t events[MASKED_DETECTORS]; /* in which the detector had any data */
  uint16_t *counts[MASKED_MUON];
  double hits[MASKED_MUON], module_hits[VELO_MODULES];
  uint16_t tiles[MUON_MAX_TILES], last_event[MUON_MAX_TILES];
  Cell cells[ECAL_CELLS];
};

Occupancy *occupancy_create(const MuonGeometry *muon, const EcalGeometry *ecal,
                            const ChannelMasks *masked) {
  Occupancy *occupancy = allocate(1, sizeof *occupancy);
  occupancy->muon = muon;
  occupancy->ecal = ecal;
  occupancy->masked = masked;
  for (int d = 0; d < MASKED_MUON; d++)
    occupancy->counts[d] = allocate(TRACKERS[d].slots, sizeof(uint16_t));
  return occupancy;
}

void occupancy_destroy(Occupancy *occupancy) {
  for (int d = 0; occupancy && d < MASKED_MUON; d++) free(occupancy->counts[d]);
  free(occupancy);
}

static void count_tile(Occupancy *occupancy, uint32_t tile) {
  const uint16_t event = (uint16_t)occupancy->events[MASKED_MUON];
  occupancy->tiles[tile] += occupancy->last_event[tile] != event;
  occupancy->last_event[tile] = event;
}

/* A pad that is not read out stands for the two strips that cross in it. */
static void count_muon_hit(Occupancy *occupancy, uint32_t id) {
  const MuonGeometry *muon = occupancy->muon;
  const uint32_t zone = muon_zone(id), own_kind = muon_tile_kind(muon, id);
  if (own_kind == MUON_TILE_KINDS) return;
  const bool crossed = own_kind == MUON_PADS && !muon_reads_pads(muon, zone);
  const MuonGrid *own = &muon->grids[own_kind][zone];
  for (uint32_t kind = 0; kind < MUON_TILE_KINDS; kind++) {
    const MuonGrid *grid = &muon->grids[kind][zone];
    if (crossed ? kind == MUON_PADS : kind != own_kind) continue;
    count_tile(occupancy, muon_tile_index(grid, muon_quarter(id),
                                          muon_column(id) * grid->columns / own->columns,
                                          muon_row(id) * grid->rows / own->rows));
  }
}

void occupancy_add_hits(Occupancy *occupancy, MaskedDetector detector, const uint32_t *ids,
                        size_t count) {
  occupancy->events[detector] += count > 0;
  for (size_t i = 0; i < count; i++) {
    if (detector == MASKED_MUON) {
      count_muon_hit(occupancy, ids[i]);
      continue;
    }
    const uint32_t channel = ids[i] & TRACKERS[detector].id_bits;
    uint16_t *fired = &occupancy->counts[detector][channel];
    *fired += *fired < occupancy->events[detector];
    occupancy->hits[detector]++;
    if (detector == MASKED_VELO) occupancy->module_hits[channel >> VELO_MODULE_SHIFT]++;
  }
}

void occupancy_add_cells(Occupancy *occupancy, const int16_t adc[ECAL_CELLS]) {
  for (size_t c = 0; c < ECAL_CELLS; c++) {
    Cell *cell = &occupancy->cells[c];
    if (adc[c] == ECAL_ABSENT) continue;
    if (!cell->present || adc[c] < cell->lowest) cell->lowest = adc[c];
    if (!cell->present || adc[c] > cell->highest) cell->highest = adc[c];
    cell->present++;
    for (int level = 0; level < LEVELS; level++)
      cell->above[level] += abs(adc[c]) >= LEVEL_ADC[level];
  }
}

/* How often some channels fired. */
typedef struct {
  size_t count;
  double fired[MAX_NEIGHBOURS];
} Neighbours;

static void add_neighbour(Neighbours *neighbours, double fired) {
  if (neighbours->count == MAX_NEIGHBOURS) return;
  size_t place = neighbours->count++;
  for (; place > 0 && neighbours->fired[place - 1] > fired; place--)
    neighbours->fired[place] = neighbours->fired[place - 1];
  neighbours->fired[place] = fired;
}

/* A mean that a few hot ones do not raise, and that is never 0. */
static double usual(const Neighbours *neighbours) {
  const double most = 2 * neighbours->fired[2 * neighbours->count / 3] + 2;
  double sum = 1;
  for (size_t i = 0; i < neighbours->count; i++) sum += fmin(neighbours->fired[i], most);
  return sum / fmax((double)neighbours->count, 1);
}

/* By Chernoff's bound on the tail of the binomial distribution. */
static bool is_too_often(double fired, double expected, double events) {
  const double most = HOT_FACTOR * expected, quiet = events - fired;
  if (fired <= most) return false;
  return fired * log(fired / most) + (quiet > 0 ? quiet * log(quiet / (events - most)) : 0) >
         SURPRISE;
}

static bool is_masked_already(const Occupancy *occupancy, MaskedDetector detector, uint32_t id) {
  return vany(is_masked(occupancy->masked, detector, visplat((int32_t)id), vall()));
}

static void add_bad(Buffer *bad, BadChannel channel, double fired, double expected, double events) {
  channel.share = (float)(fired / events);
  channel.expected = (float)(expected / events);
  buffer_append(bad, &channel, sizeof channel);
}

/* The others of its block of channels that are no further than `reach`. */
static Neighbours neighbours_in_block(const uint16_t *counts, uint32_t channel, uint32_t reach) {
  Neighbours neighbours = {0};
  const uint32_t first = channel / BLOCK * BLOCK;
  for (uint32_t other = first; other < first + BLOCK; other++)
    if (other != channel && other + reach >= channel && other <= channel + reach)
      add_neighbour(&neighbours, counts[other]);
  return neighbours;
}

/* A hot channel takes the clusters of those beside it, and so makes them look dead. */
static bool is_dead_strip(const uint16_t *counts, uint32_t channel, double *expected) {
  enum { REACH = 4 };
  const Neighbours near = neighbours_in_block(counts, channel, REACH);
  *expected = near.fired[1];
  return *expected >= DEAD_IF_EXPECTED && near.fired[near.count - 1] < HOT_FACTOR * *expected;
}

static void judge_tracker(const Occupancy *occupancy, MaskedDetector detector, Buffer *bad) {
  const uint16_t *counts = occupancy->counts[detector];
  const double events = occupancy->events[detector];
  const double busiest =
      TRACKERS[detector].busiest * occupancy->hits[detector] / TRACKERS[detector].channels;
  const uint32_t least_hot = (uint32_t)fmax(HOT_SHARE * events, LEAST_HOT_EVENTS);
  for (uint32_t channel = 0; channel < TRACKERS[detector].slots; channel++) {
    const uint32_t id = TRACKERS[detector].first_id + channel;
    const int beside = counts[channel ^ 1] + counts[channel ^ 2];
    double expected;
    if (counts[channel] >= least_hot) {
      const Neighbours block = neighbours_in_block(counts, channel, BLOCK);
      expected = fmin(usual(&block), busiest);
      if (is_too_often(counts[channel], expected, events))
        add_bad(bad, (BadChannel){detector, id, .hot = true}, counts[channel], expected, events);
    } else if (counts[channel] == 0 && beside >= (int)DEAD_IF_EXPECTED &&
               is_dead_strip(counts, channel, &expected) &&
               !is_masked_already(occupancy, detector, id)) {
      add_bad(bad, (BadChannel){detector, id, .hot = false}, 0, expected, events);
    }
  }
}

/* The tiles at its place in all quarters, and those within `reach` of them. */
static Neighbours neighbours_of_tile(const Occupancy *occupancy, const MuonGrid *grid, uint32_t id,
                                     int reach) {
  Neighbours neighbours = {0};
  for (uint32_t quarter = 0; quarter < MUON_QUARTERS; quarter++) {
    for (int i = -reach; i <= reach; i++) {
      for (int j = -reach; j <= reach; j++) {
        const uint32_t column = muon_column(id) + i, row = muon_row(id) + j;
        if (muon_tile_exists(grid, column, row) && (i || j || quarter != muon_quarter(id)))
          add_neighbour(&neighbours, occupancy->tiles[muon_tile_index(grid, quarter, column, row)]);
      }
    }
  }
  return neighbours;
}

/* Returns how often the tile fired. */
static double judge_tile(const Occupancy *occupancy, uint32_t id, Buffer *bad) {
  const MuonGeometry *muon = occupancy->muon;
  const MuonGrid *grid = &muon->grids[muon_tile_kind(muon, id)][muon_zone(id)];
  const double events = occupancy->events[MASKED_MUON];
  const double fired =
      occupancy->tiles[muon_tile_index(grid, muon_quarter(id), muon_column(id), muon_row(id))];
  const Neighbours around = neighbours_of_tile(occupancy, grid, id, 1);
  const Neighbours mirrored = neighbours_of_tile(occupancy, grid, id, 0);
  if (fired >= HOT_SHARE * events && is_too_often(fired, usual(&around), events))
    add_bad(bad, (BadChannel){MASKED_MUON, id, .hot = true}, fired, usual(&around), events);
  if (fired == 0 && mirrored.fired[0] >= DEAD_IF_EXPECTED &&
      !is_masked_already(occupancy, MASKED_MUON, id))
    add_bad(bad, (BadChannel){MASKED_MUON, id, .hot = false}, 0, mirrored.fired[0], events);
  return fired;
}

/* A silent board may come back, so its channels are not masked. */
static void judge_muon(const Occupancy *occupancy, Buffer *bad) {
  const MuonGeometry *muon = occupancy->muon;
  for (uint32_t bank = 0; bank < muon->n_banks; bank++) {
    const size_t before = bad->size;
    double fired = 0;
    for (uint32_t c = muon->bank_first[bank]; c < muon->bank_first[bank + 1]; c++)
      if (muon->channel_bit[c] != MUON_NO_BIT)
        fired += judge_tile(occupancy, muon->channel_tile[c], bad);
    if (fired == 0) bad->size = before;
  }
}

/* The cells that touch it or its three mirror images, and those images. Their counts are scaled to
 * its own number of events. */
static Neighbours neighbours_of_cell(const Occupancy *occupancy, uint32_t cell, int level) {
  const EcalGeometry *ecal = occupancy->ecal;
  const EcalArea *area = ecal->areas + ECAL_AREAS - 1;
  while (area->first_cell > cell) area--;
  const float x = ecal->x[cell], y = ecal->y[cell], z = ecal->shower_z + ecal->dz_dy * y;
  const int column = (int)floorf(ecal_face_coordinate(ecal, 0, x, y, z) / area->cell_size);
  const int row = (int)floorf(ecal_face_coordinate(ecal, 1, x, y, z) / area->cell_size);
  Neighbours neighbours = {0};
  for (int place = 0; place < 4 * 9; place++) {
    const int i = column + place % 3 - 1, j = row + place / 3 % 3 - 1, mirror = place / 9;
    const uint32_t other = ecal_grid_cell(area, mirror & 1 ? -1 - i : i, mirror & 2 ? -1 - j : j);
    if (other == ECAL_NO_CELL || other == cell || !occupancy->cells[other].present) continue;
    add_neighbour(&neighbours, (double)occupancy->cells[other].above[level] *
                                   occupancy->cells[cell].present /
                                   occupancy->cells[other].present);
  }
  return neighbours;
}

/* A sound cell has noise, so one that always reads the same is stuck. */
static void judge_cell(const Occupancy *occupancy, uint32_t id, Buffer *bad) {
  const Cell *cell = &occupancy->cells[id];
  const double events = cell->present;
  const bool stuck = cell->present >= MIN_STUCK_EVENTS && cell->lowest == cell->highest;
  for (int level = LEVELS - 1; level >= 0; level--) {
    const Neighbours neighbours = neighbours_of_cell(occupancy, id, level);
    const double fired = cell->above[level], expected = usual(&neighbours);
    const bool often =
        fired >= LEVEL_SHARE[level] * events && is_too_often(fired, expected, events);
    const bool hot = often || (level == 0 && stuck && abs(cell->lowest) > NOISE_ADC);
    const bool dead = level == 0 && fired == 0 && expected >= DEAD_IF_EXPECTED;
    if (!hot && !dead) continue;
    add_bad(bad, (BadChannel){MASKED_ECAL, id, .hot = hot}, often || !hot ? fired : events,
            expected, events);
    return;
  }
}

void find_bad_channels(const Occupancy *occupancy, Buffer *bad) {
  for (MaskedDetector detector = 0; detector < MASKED_MUON; detector++)
    judge_tracker(occupancy, detector, bad);
  judge_muon(occupancy, bad);
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++)
    if (occupancy->cells[cell].present) judge_cell(occupancy, cell, bad);
}

void find_dead_modules(const Occupancy *occupancy, const Buffer *bad, uint64_t *dead,
                       uint64_t *live) {
  const double dead_share = 0.02, live_share = 0.2, least_hits = 200; /* of a usual module's hits */
  const BadChannel *channels = (const BadChannel *)bad->data;
  double hits[VELO_MODULES];
  memcpy(hits, occupancy->module_hits, sizeof hits);
  for (size_t i = 0; i < bad->size / sizeof *channels; i++) {
    if (channels[i].detector != MASKED_VELO) continue;
    const uint32_t channel = channels[i].id & TRACKERS[MASKED_VELO].id_bits;
    hits[channel >> VELO_MODULE_SHIFT] -= occupancy->counts[MASKED_VELO][channel];
  }
  Neighbours modules = {0};
  for (int m = 0; m < VELO_MODULES; m++) add_neighbour(&modules, hits[m]);
  const double usual_hits = modules.fired[3 * VELO_MODULES / 4];
  *dead = *live = 0;
  for (int m = 0; usual_hits >= least_hits && m < VELO_MODULES; m++) {
    *dead |= (uint64_t)(hits[m] < dead_share * usual_hits) << m;
    *live |= (uint64_t)(hits[m] > live_share * usual_hits) << m;
  }
}
